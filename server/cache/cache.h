// What requests read of the store, kept in memory: the galleries and the keys. It changes only
// by following the store, so it cannot come to differ from it. Safe on any thread.
#pragma once

#include "server/cache/gallery.h"
#include "server/store/keys.h"

enum { MAX_COLLECTIONS = 1000, MAX_KEYS = 1000 };

typedef struct Cache Cache;

// Empty until the first sync. The store and the networks must outlive it.
Cache *cache_new(Store *store, FacedNetworks *networks, const FacedIndexOptions *search,
                 FacedError *error);
void cache_free(Cache *cache);
Store *cache_store(const Cache *cache);
FacedNetworks *cache_networks(const Cache *cache);
// The version of the models' encoding that this program reads and writes.
uint32_t cache_encoding(const Cache *cache);

// Takes in every write committed before the call. Callers that wait together share one read.
bool cache_sync(Cache *cache, FacedError *error);
// Syncs if an acknowledged write could be missing: after a failed sync, or on a shared store.
// There it fails rather than wait long behind another caller.
bool cache_refresh(Cache *cache, FacedError *error);
// Ends a write as store_end() does, and shows it to the next request.
bool cache_commit(Cache *cache, Db *db);
// Waits until it has followed a write of any daemon, or has been roused, since the call that last
// set `*news`, which starts at 0. It gives up at `deadline` on clock_seconds().
void cache_await(Cache *cache, uint64_t *news, double deadline);
void cache_rouse(Cache *cache);
// That of the StoreState, as far as it has followed.
int64_t cache_catalogue(const Cache *cache);
// Loads anew the galleries whose missing network files have come back.
void cache_recover(Cache *cache);

// These give a reference, which the caller releases, or NULL.
Gallery *cache_gallery(Cache *cache, const char *name, FacedError *error);
Gallery *cache_gallery_by_id(Cache *cache, int64_t id, FacedError *error);
// Steps through the galleries in the order of their ids, from NULL to NULL. Releases `previous`.
Gallery *cache_next(Cache *cache, Gallery *previous);
// Its time does not depend on how nearly the hash matches.
bool cache_key(Cache *cache, const uint8_t hash[KEY_HASH_SIZE], Key *key);

// A staged gallery is filled while its model is still pending. When the model comes to serve, the
// cache takes the gallery over, and requests wait only for the faces that it still lacks.
Gallery *cache_stage(Cache *cache, const CollectionRecord *collection, const ModelRecord *model,
                     FacedError *error);
// Follows a snapshot in which the model is pending. Does nothing, and is false, once the cache has
// taken the gallery over or has discarded it.
bool cache_fill(Gallery *staged, Db *db);
// Ends the staging, and releases the gallery. Accepts NULL.
void cache_unstage(Cache *cache, Gallery *staged);
// True if a gallery other than `own`, which may be NULL, is staged for the model.
bool cache_is_staged(Cache *cache, int64_t model, const Gallery *own);
