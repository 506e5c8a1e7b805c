#include "server/service/follower.h"

#include "server/base/clock.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_PRELOADS = MAX_OFFERS / 2, // the rest are for this daemon's own training
    PAUSE_MILLISECONDS = 20,       // so that a stream of writes is taken in batches
    HEARTBEAT_MILLISECONDS = 1000, // notices a lost database, and its return, without a request
    UNCLAIMED_CHECKS = 4,          // give a replica that has just connected the time to claim
};

static const double CLAIM_SECONDS = 0.9; // so that every heartbeat renews the claims

typedef struct {
    Gallery *gallery;
    bool wanted; // its model was pending in the last snapshot
} Preload;

struct Follower {
    Store *store;
    Mirror *mirror;
    pthread_t thread;
    int stop; // an eventfd
    Preload preloads[MAX_PRELOADS];
    double claimed_at;
};

// The one for this model, or else an empty one, or NULL.
static Preload *find_preload(Follower *follower, int64_t model) {
    Preload *empty = NULL;
    for (Preload *preload = follower->preloads; preload < follower->preloads + MAX_PRELOADS;
         preload++)
        if (!preload->gallery)
            empty = preload;
        else if (preload->gallery->model_id == model)
            return preload;
    return empty;
}

static void preload_collection(Follower *follower, const CollectionRecord *record, Db *db) {
    Offers *offers = mirror_offers(follower->mirror);
    Preload *preload = find_preload(follower, record->pending_model);
    // Another offer is that of this daemon's own trainer.
    if (!preload || offers_count(offers, record->pending_model) > (preload->gallery != NULL))
        return;
    ModelRecord model;
    if (!preload->gallery && store_model(db, record->pending_model, &model)) {
        preload->gallery = mirror_prepare(follower->mirror, record, &model, db_error(db));
        db_check(db, preload->gallery && offers_add(offers, preload->gallery, db_error(db)));
    }
    preload->wanted = db_ok(db) && offers_fill(offers, preload->gallery, db);
}

static bool preload_pending_models(Follower *follower) {
    FacedError ignored;
    Db *db = store_read(follower->store, &ignored);
    CollectionRecord record;
    for (int64_t id = 0; db && (id = store_next_in_training(db, id));)
        if (store_collection(db, id, &record))
            preload_collection(follower, &record, db);
    return store_end(db);
}

static void drop_unwanted(Follower *follower) {
    for (size_t i = 0; i < MAX_PRELOADS; i++) {
        Preload *preload = &follower->preloads[i];
        if (preload->gallery && !preload->wanted) {
            offers_withdraw(mirror_offers(follower->mirror), preload->gallery);
            gallery_release(preload->gallery);
            preload->gallery = NULL;
        }
        preload->wanted = false;
    }
}

// A model that is no longer pending may be serving, so the mirror gets its turn before the drop.
static void follow(Follower *follower) {
    FacedError ignored;
    if (mirror_sync(follower->mirror, &ignored) && preload_pending_models(follower) &&
        mirror_sync(follower->mirror, &ignored))
        drop_unwanted(follower);
}

// A collection moves to this replica's network files only when no replica has those that made its
// features. Otherwise two replicas would take turns undoing each other's work.
static void check_claim(Gallery *gallery, const ModelSpec *spec, Db *db) {
    bool unclaimed = db && !store_network_is_claimed(db, spec);
    gallery->unclaimed_checks = unclaimed ? gallery->unclaimed_checks + 1 : 0;
    gallery->mendable = gallery->unclaimed_checks >= UNCLAIMED_CHECKS;
}

static void renew_claims(Follower *follower) {
    FacedError ignored;
    Db *db = store_read(follower->store, &ignored);
    const FacedNetwork *claimed = NULL; // most collections share one
    int64_t id = 0;
    for (Gallery *gallery; (gallery = mirror_gallery_after(follower->mirror, id));) {
        id = gallery->id;
        ModelSpec spec = gallery_status(gallery).record.model.spec;
        if (gallery_has_fault(gallery, "network_changed")) {
            check_claim(gallery, &spec, db);
        } else if (db && spec.recipe.descriptor == FACED_DESCRIPTOR_NETWORK &&
                   !gallery->fault.code && gallery->recipe.network != claimed) {
            store_claim_network(db, &spec);
            claimed = gallery->recipe.network;
        }
        gallery_release(gallery);
    }
    store_end(db);
    follower->claimed_at = clock_seconds();
}

static void *work(void *context) {
    Follower *follower = context;
    struct pollfd events[] = {{follower->stop, POLLIN, 0}, {-1, POLLIN, 0}};
    while (!events[0].revents) {
        events[1].fd = store_listen(follower->store);
        follow(follower);
        if (clock_seconds() > follower->claimed_at + CLAIM_SECONDS)
            renew_claims(follower);
        poll(events, 1, PAUSE_MILLISECONDS);
        poll(events, 2, HEARTBEAT_MILLISECONDS);
    }
    return NULL;
}

Follower *follower_start(Store *store, Mirror *mirror, FacedError *error) {
    Follower *follower = malloc(sizeof *follower);
    if (follower) {
        *follower = (Follower){.store = store, .mirror = mirror, .stop = eventfd(0, EFD_CLOEXEC)};
        if (follower->stop >= 0 && pthread_create(&follower->thread, NULL, work, follower) == 0)
            return follower;
        close(follower->stop);
    }
    free(follower);
    faced_out_of_memory(error);
    return NULL;
}

void follower_free(Follower *follower) {
    if (!follower)
        return;
    eventfd_write(follower->stop, 1);
    pthread_join(follower->thread, NULL);
    for (size_t i = 0; i < MAX_PRELOADS; i++)
        follower->preloads[i].wanted = false;
    drop_unwanted(follower);
    close(follower->stop);
    free(follower);
}
