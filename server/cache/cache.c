// One thread syncs at a time: whichever needs it first. Others wait for the next sync to end, and
// share its outcome. Only the syncing thread changes the list of galleries, the keys and the
// serving galleries themselves, so it may read them without their locks.
#include "server/cache/cache.h"

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/store/changes.h"

#include <math.h>
#include <nettle/memops.h>
#include <stdlib.h>
#include <string.h>

// On a shared store, a request waits this long for other threads' syncs.
static const double PATIENCE_SECONDS = 8;
// After a sync that took this long to fail, requests leave the next tries to the follower.
static const double STALL_SECONDS = 1;

struct Cache {
    Store *store;
    FacedNetworks *networks;
    FacedIndexOptions search;
    uint32_t encoding;
    atomic_bool recovering; // some gallery is recoverable

    pthread_mutex_t lock;                    // guards this group
    Gallery *galleries[MAX_COLLECTIONS + 1]; // in the order of their ids, ended by NULL
    FacedBuffer keys;
    Gallery *staged; // a list, whose references are held by those who staged them

    pthread_mutex_t sync_lock; // guards this group
    pthread_cond_t sync_ended;
    uint64_t syncs_started, syncs_ended;
    FacedError last_error;
    atomic_bool behind; // the last sync failed
    bool stalled;       // and was slow to
    pthread_cond_t news_came;
    uint64_t news; // counts the syncs that found a write, and the rousings
    atomic_int_least64_t catalogue;

    // These belong to the syncing thread.
    StoreState state;    // how far it has followed
    FacedBuffer damaged; // the int64_t ids of the models that have a damaged row of features
};

// Any encoded recognizer begins with the version.
static bool find_encoding(uint32_t *version, FacedError *error) {
    FacedRecipe recipe = {
        .input = FACED_INPUT_MATRIX, .descriptor = FACED_DESCRIPTOR_MATRIX, .size = {1, 1}};
    FacedRecognizer *recognizer = faced_recognizer_untrained(&recipe, error);
    FacedBuffer encoded = {0};
    bool ok = recognizer && faced_recognizer_save(recognizer, &encoded, error);
    if (ok)
        memcpy(version, encoded.data, sizeof *version);
    faced_buffer_free(&encoded);
    faced_recognizer_free(recognizer);
    return ok;
}

Cache *cache_new(Store *store, FacedNetworks *networks, const FacedIndexOptions *search,
                 FacedError *error) {
    // A kernel that cannot run should stop the start, not the first collection.
    FacedIndex *trial = faced_index_new(1, search, error);
    uint32_t encoding;
    bool ok = trial && find_encoding(&encoding, error);
    faced_index_free(trial);
    Cache *cache = ok ? malloc(sizeof *cache) : NULL;
    if (cache)
        *cache = (Cache){.store = store,
                         .networks = networks,
                         .search = *search,
                         .encoding = encoding,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .sync_lock = PTHREAD_MUTEX_INITIALIZER,
                         .sync_ended = PTHREAD_COND_INITIALIZER,
                         .news_came = PTHREAD_COND_INITIALIZER};
    else if (ok)
        faced_out_of_memory(error);
    return cache;
}

void cache_free(Cache *cache) {
    if (!cache)
        return;
    for (Gallery **slot = cache->galleries; *slot; slot++)
        gallery_release(*slot);
    faced_buffer_free(&cache->keys);
    faced_buffer_free(&cache->damaged);
    free(cache);
}

Store *cache_store(const Cache *cache) {
    return cache->store;
}

FacedNetworks *cache_networks(const Cache *cache) {
    return cache->networks;
}

uint32_t cache_encoding(const Cache *cache) {
    return cache->encoding;
}

// The slot of the gallery with this id, or where it belongs.
static Gallery **slot_of(Cache *cache, int64_t id) {
    Gallery **slot = cache->galleries;
    while (*slot && (*slot)->id < id)
        slot++;
    return slot;
}

// By name, or else by id.
static Gallery *find_gallery(Cache *cache, const char *name, int64_t id, FacedError *error) {
    pthread_mutex_lock(&cache->lock);
    Gallery **slot = cache->galleries;
    while (*slot && (name ? strcmp((*slot)->name, name) != 0 : (*slot)->id != id))
        slot++;
    Gallery *gallery = gallery_retain(*slot);
    pthread_mutex_unlock(&cache->lock);
    if (!gallery)
        faced_error_set(error, FACED_NOT_FOUND, "collection_not_found",
                        "There is no such collection. Create it with PUT /v1/collections/{name}.");
    return gallery;
}

Gallery *cache_gallery(Cache *cache, const char *name, FacedError *error) {
    return find_gallery(cache, name, 0, error);
}

Gallery *cache_gallery_by_id(Cache *cache, int64_t id, FacedError *error) {
    return find_gallery(cache, NULL, id, error);
}

Gallery *cache_next(Cache *cache, Gallery *previous) {
    pthread_mutex_lock(&cache->lock);
    Gallery *next = gallery_retain(*slot_of(cache, previous ? previous->id + 1 : 0));
    pthread_mutex_unlock(&cache->lock);
    gallery_release(previous);
    return next;
}

bool cache_key(Cache *cache, const uint8_t hash[KEY_HASH_SIZE], Key *key) {
    bool found = false;
    pthread_mutex_lock(&cache->lock);
    const Key *keys = (const Key *)cache->keys.data;
    for (size_t i = 0; i < cache->keys.size / sizeof *keys && !found; i++)
        if ((found = memeql_sec(keys[i].hash, hash, KEY_HASH_SIZE)))
            *key = keys[i];
    pthread_mutex_unlock(&cache->lock);
    return found;
}

Gallery *cache_stage(Cache *cache, const CollectionRecord *collection, const ModelRecord *model,
                     FacedError *error) {
    Gallery *gallery = gallery_new(collection, model, cache->networks, &cache->search, error);
    if (!gallery)
        return NULL;
    pthread_mutex_lock(&cache->lock);
    gallery->next_staged = cache->staged;
    cache->staged = gallery;
    pthread_mutex_unlock(&cache->lock);
    return gallery;
}

bool cache_fill(Gallery *staged, Db *db) {
    pthread_mutex_lock(&staged->fill_lock);
    bool open = !staged->closed;
    if (open)
        gallery_follow(staged, NULL, db);
    pthread_mutex_unlock(&staged->fill_lock);
    return open;
}

void cache_unstage(Cache *cache, Gallery *staged) {
    pthread_mutex_lock(&cache->lock);
    Gallery **link = &cache->staged;
    while (*link && *link != staged)
        link = &(*link)->next_staged;
    if (*link)
        *link = (*link)->next_staged;
    pthread_mutex_unlock(&cache->lock);
    gallery_release(staged);
}

// Gives a reference, or NULL.
static Gallery *find_staged(Cache *cache, int64_t model, const Gallery *except) {
    pthread_mutex_lock(&cache->lock);
    Gallery *gallery = cache->staged;
    while (gallery && (gallery->model_id != model || gallery == except))
        gallery = gallery->next_staged;
    gallery_retain(gallery);
    pthread_mutex_unlock(&cache->lock);
    return gallery;
}

bool cache_is_staged(Cache *cache, int64_t model, const Gallery *own) {
    Gallery *gallery = find_staged(cache, model, own);
    bool found = gallery;
    gallery_release(gallery);
    return found;
}

static bool is_damaged(const Cache *cache, int64_t model) {
    for (size_t i = 0; i < cache->damaged.size / sizeof model; i++)
        if (((const int64_t *)cache->damaged.data)[i] == model)
            return true;
    return false;
}

// False if the gallery must be loaded anew instead.
static bool can_follow(const Cache *cache, const Gallery *gallery, int64_t model, int64_t head) {
    return gallery->model_id == model && gallery->sequence >= head - CHANGES_KEPT &&
           !gallery->recoverable && gallery->skips_features == is_damaged(cache, model);
}

// Damaged features fail this snapshot. The next one loads the collection without them.
static bool follow_gallery(Cache *cache, Gallery *gallery, Store *store, Db *db) {
    if (!gallery_follow(gallery, store, db) && gallery->found_damage) {
        log_message(LOG_LEVEL_WARNING, "The collection \"%s\" has damaged features.",
                    gallery->name);
        faced_buffer_append(&cache->damaged, &gallery->model_id, sizeof(int64_t), db_error(db));
    }
    return db_ok(db);
}

// Takes over the staged gallery of the collection's serving model, or starts an empty one.
static Gallery *load_gallery(Cache *cache, const CollectionRecord *record, int64_t head, Db *db) {
    Gallery *gallery = find_staged(cache, record->model.id, NULL);
    if (gallery) {
        pthread_mutex_lock(&gallery->fill_lock);
        gallery->closed = true;
        pthread_mutex_unlock(&gallery->fill_lock);
    }
    if (!gallery || !can_follow(cache, gallery, record->model.id, head)) {
        gallery_release(gallery);
        gallery =
            gallery_new(record, &record->model, cache->networks, &cache->search, db_error(db));
        if (!gallery) {
            db_check(db, false);
            return NULL;
        }
        gallery->skips_features = is_damaged(cache, record->model.id);
    }
    if (!follow_gallery(cache, gallery, cache->store, db)) {
        gallery_release(gallery);
        return NULL;
    }
    // Another replica may have those network files, or read that encoding. The follower finds out.
    bool alone = !store_is_shared(cache->store);
    if (gallery_has_fault(gallery, "network_changed"))
        gallery->mendable = alone;
    else if (gallery_has_fault(gallery, "invalid_model"))
        gallery->mendable = alone || gallery->encoding <= cache->encoding;
    return gallery;
}

static void follow_collection(Cache *cache, int64_t id, int64_t head, Db *db) {
    CollectionRecord record;
    if (!store_collection(db, id, &record))
        return;
    // Ids only grow, so a gallery that is not here yet belongs at the end.
    Gallery **slot = slot_of(cache, id), *old = *slot;
    if (old) {
        old->sequence = FACED_MAX(old->sequence, cache->state.head);
        if (can_follow(cache, old, record.model.id, head)) {
            follow_gallery(cache, old, NULL, db);
            return;
        }
    } else if (slot == cache->galleries + MAX_COLLECTIONS) {
        db_fail(db, FACED_INTERNAL, "internal", "The database holds too many collections.");
        return;
    }
    Gallery *gallery = load_gallery(cache, &record, head, db);
    if (!gallery)
        return;
    pthread_mutex_lock(&cache->lock);
    *slot = gallery;
    pthread_mutex_unlock(&cache->lock);
    gallery_release(old);
}

static void drop_gallery(Cache *cache, Gallery **slot) {
    Gallery *gallery = *slot;
    pthread_mutex_lock(&cache->lock);
    memmove(slot, slot + 1, (cache->galleries + MAX_COLLECTIONS - slot) * sizeof *slot);
    pthread_mutex_unlock(&cache->lock);
    gallery_release(gallery);
}

// Drops the collections that have been deleted, and reloads the keys.
static void follow_catalogue(Cache *cache, Db *db) {
    for (Gallery **slot = cache->galleries; *slot;)
        if (store_find_collection(db, (*slot)->name) == (*slot)->id || !db_ok(db))
            slot++;
        else
            drop_gallery(cache, slot);

    FacedBuffer keys = {0};
    store_list_keys(db, 0, 0, MAX_KEYS);
    for (Key key; store_next_key(db, &key);)
        db_check(db, faced_buffer_append(&keys, &key, sizeof key, db_error(db)));
    if (db_ok(db)) {
        pthread_mutex_lock(&cache->lock);
        FacedBuffer old = cache->keys;
        cache->keys = keys;
        pthread_mutex_unlock(&cache->lock);
        keys = old;
    }
    faced_buffer_free(&keys);
}

// After a restore, the ids that the galleries hold may have come to mean other people.
static void start_over(Cache *cache, int64_t lineage) {
    if (cache->state.head)
        log_message(LOG_LEVEL_WARNING,
                    "The database has been restored or replaced. Loading it anew.");
    pthread_mutex_lock(&cache->lock);
    for (; cache->staged; cache->staged = cache->staged->next_staged)
        cache->staged->closed = true;
    pthread_mutex_unlock(&cache->lock);
    while (*cache->galleries)
        drop_gallery(cache, cache->galleries);
    cache->damaged.size = 0;
    cache->state = (StoreState){.catalogue = -1, .lineage = lineage};
}

static bool follow_snapshot(Cache *cache, FacedError *error) {
    Db *db = store_read(cache->store, error);
    if (!db)
        return false;
    StoreState state = store_state(db);
    if (db_ok(db) && (state.lineage != cache->state.lineage || state.head < cache->state.head))
        start_over(cache, state.lineage);
    if (state.catalogue != cache->state.catalogue)
        follow_catalogue(cache, db);

    FacedBuffer ids = {0};
    if (state.head != cache->state.head)
        store_collections_since(db, cache->state.head, &ids);
    for (size_t i = 0; i < ids.size / sizeof(int64_t); i++)
        follow_collection(cache, ((const int64_t *)ids.data)[i], state.head, db);
    faced_buffer_free(&ids);

    if (atomic_exchange(&cache->recovering, false))
        for (Gallery **slot = cache->galleries; *slot; slot++)
            if ((*slot)->recoverable)
                follow_collection(cache, (*slot)->id, state.head, db);
    if (!store_end(db))
        return false;
    cache->state = state;
    return true;
}

static bool catch_up(Cache *cache, FacedError *error) {
    // On a shared store every request syncs, and one round trip usually shows nothing new.
    if (store_is_shared(cache->store) && !cache->recovering) {
        StoreState state;
        if (!store_peek(cache->store, &state, error))
            return false;
        if (state.head == cache->state.head && state.lineage == cache->state.lineage)
            return true;
    }
    for (size_t known = cache->damaged.size; !follow_snapshot(cache, error);
         known = cache->damaged.size)
        if (cache->damaged.size == known)
            return false;
    return true;
}

// Needs the sync_lock.
static void tell_news(Cache *cache) {
    cache->news++;
    pthread_cond_broadcast(&cache->news_came);
}

void cache_rouse(Cache *cache) {
    pthread_mutex_lock(&cache->sync_lock);
    tell_news(cache);
    pthread_mutex_unlock(&cache->sync_lock);
}

void cache_await(Cache *cache, uint64_t *news, double deadline) {
    pthread_mutex_lock(&cache->sync_lock);
    while (*news == cache->news && clock_wait(&cache->news_came, &cache->sync_lock, deadline))
        continue;
    *news = cache->news;
    pthread_mutex_unlock(&cache->sync_lock);
}

int64_t cache_catalogue(const Cache *cache) {
    return cache->catalogue;
}

// A caller with a finite deadline does not wait on a stalled store either.
static bool sync_by(Cache *cache, double deadline, FacedError *error) {
    bool in_time = true;
    pthread_mutex_lock(&cache->sync_lock);
    // A sync that is under way may have taken its snapshot too early.
    uint64_t needed = cache->syncs_started + 1;
    while (in_time && cache->syncs_ended < needed && (isinf(deadline) || !cache->stalled)) {
        if (cache->syncs_started == cache->syncs_ended) {
            cache->syncs_started++;
            pthread_mutex_unlock(&cache->sync_lock);
            double started = clock_seconds();
            const int64_t head = cache->state.head;
            FacedError failure;
            bool ok = catch_up(cache, &failure);
            pthread_mutex_lock(&cache->sync_lock);
            if (!ok)
                cache->last_error = failure;
            cache->behind = !ok;
            cache->stalled = !ok && clock_seconds() - started > STALL_SECONDS;
            cache->catalogue = cache->state.catalogue;
            if (cache->state.head != head)
                tell_news(cache);
            cache->syncs_ended++;
            pthread_cond_broadcast(&cache->sync_ended);
        } else if (isinf(deadline)) {
            pthread_cond_wait(&cache->sync_ended, &cache->sync_lock);
        } else {
            in_time = clock_wait(&cache->sync_ended, &cache->sync_lock, deadline);
        }
    }
    bool ok = in_time && !cache->behind;
    if (!in_time)
        faced_error_set(
            error, FACED_UNAVAILABLE, "replica_behind",
            "The server is waiting for its database. Try again, or try another replica.");
    else if (!ok)
        *error = cache->last_error;
    pthread_mutex_unlock(&cache->sync_lock);
    return ok;
}

bool cache_sync(Cache *cache, FacedError *error) {
    return sync_by(cache, INFINITY, error);
}

bool cache_refresh(Cache *cache, FacedError *error) {
    if (store_is_shared(cache->store))
        return sync_by(cache, clock_seconds() + PATIENCE_SECONDS, error);
    return !cache->behind || cache_sync(cache, error);
}

bool cache_commit(Cache *cache, Db *db) {
    if (!db)
        return false;
    bool committed = store_end(db);
    // A sync that fails here is tried again before any request is answered. Failed writes sync too,
    // since a refusal may rest on a write that the cache has yet to see.
    FacedError ignored;
    cache_sync(cache, &ignored);
    return committed;
}

// The networks are loaded here, and not in the sync, which requests may be waiting for.
void cache_recover(Cache *cache) {
    FacedError ignored;
    for (Gallery *gallery = NULL; (gallery = cache_next(cache, gallery));) {
        if (!gallery_has_fault(gallery, "photos_unavailable"))
            continue;
        ModelSpec spec = gallery_status(gallery).record.model.spec;
        if (faced_networks_embedder(cache->networks, spec.network, &ignored))
            cache->recovering = gallery->recoverable = true;
    }
    if (cache->recovering)
        cache_sync(cache, &ignored);
}
