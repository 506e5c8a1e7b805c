#include "server/service/offers.h"

// MAX_OFFERS if it is not there. Needs the lock.
static size_t position_of(const Offers *offers, const Gallery *gallery) {
    size_t i = 0;
    while (i < MAX_OFFERS && offers->slots[i].gallery != gallery)
        i++;
    return i;
}

static bool replace(Offers *offers, const Gallery *old, Gallery *new) {
    pthread_mutex_lock(&offers->lock);
    size_t i = position_of(offers, old);
    if (i < MAX_OFFERS) {
        offers->slots[i].gallery = new;
        offers->slots[i].state = OFFER_OPEN;
    }
    pthread_mutex_unlock(&offers->lock);
    return i < MAX_OFFERS;
}

bool offers_add(Offers *offers, Gallery *gallery, FacedError *error) {
    return replace(offers, NULL, gallery) ||
           faced_fail(error, FACED_INTERNAL, "internal", "Too many models are being swapped in.");
}

void offers_withdraw(Offers *offers, Gallery *gallery) {
    replace(offers, gallery, NULL);
}

static bool is_for(const Offers *offers, size_t i, int64_t model) {
    const Gallery *gallery = offers->slots[i].gallery;
    return gallery && gallery->model_id == model && offers->slots[i].state != OFFER_VOID;
}

int offers_count(Offers *offers, int64_t model) {
    int count = 0;
    pthread_mutex_lock(&offers->lock);
    for (size_t i = 0; i < MAX_OFFERS; i++)
        count += is_for(offers, i, model);
    pthread_mutex_unlock(&offers->lock);
    return count;
}

bool offers_fill(Offers *offers, Gallery *gallery, Db *db) {
    pthread_mutex_lock(&offers->filling);
    pthread_mutex_lock(&offers->lock);
    size_t i = position_of(offers, gallery);
    bool open = i < MAX_OFFERS && offers->slots[i].state == OFFER_OPEN;
    pthread_mutex_unlock(&offers->lock);
    if (open)
        gallery_follow(gallery, db);
    pthread_mutex_unlock(&offers->filling);
    return open;
}

Gallery *offers_take(Offers *offers, int64_t model) {
    Gallery *taken = NULL;
    pthread_mutex_lock(&offers->lock);
    for (size_t i = 0; i < MAX_OFFERS && !taken; i++)
        if (is_for(offers, i, model)) {
            offers->slots[i].state = OFFER_TAKEN;
            taken = gallery_retain(offers->slots[i].gallery);
        }
    pthread_mutex_unlock(&offers->lock);
    if (taken) { // waits out a filling that began before
        pthread_mutex_lock(&offers->filling);
        pthread_mutex_unlock(&offers->filling);
    }
    return taken;
}

void offers_void(Offers *offers) {
    pthread_mutex_lock(&offers->lock);
    for (size_t i = 0; i < MAX_OFFERS; i++)
        offers->slots[i].state = OFFER_VOID;
    pthread_mutex_unlock(&offers->lock);
}
