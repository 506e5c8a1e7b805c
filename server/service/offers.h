// Galleries that are being filled for pending models. When a model comes to serve, the mirror takes
// up its gallery from here, and requests wait only for the faces that it still lacks. Safe on any
// thread.
#pragma once

#include "server/service/gallery.h"

enum { MAX_OFFERS = 16 };

typedef struct {
    pthread_mutex_t filling; // held in offers_fill(), and taken before the lock
    pthread_mutex_t lock;
    struct {
        Gallery *gallery;
        enum { OFFER_OPEN, OFFER_TAKEN, OFFER_VOID } state;
    } slots[MAX_OFFERS];
} Offers;

#define OFFERS_INITIALIZER                                                                         \
    { .filling = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER }

// Lends the gallery until it is withdrawn.
bool offers_add(Offers *offers, Gallery *gallery, FacedError *error);
void offers_withdraw(Offers *offers, Gallery *gallery);
// How many are on offer for the model.
int offers_count(Offers *offers, int64_t model);
// Follows a snapshot in which the model is still pending, for a lender that does not decide when
// it comes to serve. False if the offer is no longer open.
bool offers_fill(Offers *offers, Gallery *gallery, Db *db);

// A reference to a gallery that its lender will not follow any more, or NULL.
Gallery *offers_take(Offers *offers, int64_t model);
// Keeps the present offers from ever being taken.
void offers_void(Offers *offers);
