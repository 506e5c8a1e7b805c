// What requests read of the store, kept in memory: the galleries and the keys. It changes only
// by following the store, so it cannot come to differ from it. Safe on any thread.
#pragma once

#include "server/service/offers.h"
#include "server/store/keys.h"

enum { MAX_COLLECTIONS = 1000, MAX_KEYS = 1000 };

typedef struct Mirror Mirror;

// Empty until the first sync. The store and the networks must outlive it.
Mirror *mirror_new(Store *store, FacedNetworks *networks, const FacedIndexOptions *search,
                   FacedError *error);
void mirror_free(Mirror *mirror);

// Takes in every write committed before the call. Callers that wait together share one read.
bool mirror_sync(Mirror *mirror, FacedError *error);
// Syncs if an acknowledged write could be missing: after a failed sync, or on a shared store.
// There it fails rather than wait long behind another caller.
bool mirror_refresh(Mirror *mirror, FacedError *error);

// Loads anew the galleries whose missing network files have come back.
void mirror_recover(Mirror *mirror);

// These give a reference, which the caller releases, or NULL.
Gallery *mirror_gallery(Mirror *mirror, const char *name, FacedError *error);
Gallery *mirror_gallery_by_id(Mirror *mirror, int64_t id, FacedError *error);
// The one with the lowest id above `id`.
Gallery *mirror_gallery_after(Mirror *mirror, int64_t id);

// An empty gallery for a pending model, to be filled by following.
Gallery *mirror_prepare(Mirror *mirror, const CollectionRecord *collection,
                        const ModelRecord *model, FacedError *error);
// Where such a gallery waits for the mirror to take it up.
Offers *mirror_offers(Mirror *mirror);

// Its time does not depend on how nearly the hash matches.
bool mirror_key(Mirror *mirror, const uint8_t hash[KEY_HASH_SIZE], Key *key);
