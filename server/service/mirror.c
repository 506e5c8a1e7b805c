#include "server/service/mirror.h"

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/store/changes.h"

#include <math.h>
#include <nettle/memops.h>
#include <stdlib.h>
#include <string.h>

// On a shared store, a request waits this long for turns that other threads take.
static const double PATIENCE_SECONDS = 8;
// After a turn that took this long to fail, requests leave the next tries to the follower.
static const double STALL_SECONDS = 1;

struct Mirror {
    Store *store;
    FacedNetworks *networks;
    FacedIndexOptions search;

    pthread_mutex_t lock; // guards the next two, which only the thread that syncs changes
    Gallery *galleries[MAX_COLLECTIONS + 1]; // in the order of their ids, ended by NULL
    FacedBuffer keys;

    Offers offers;
    atomic_bool recovering; // some gallery is recoverable

    pthread_mutex_t turn_lock; // guards the next five
    pthread_cond_t turn_ended;
    uint64_t turns_started, turns_ended;
    FacedError last_error;
    atomic_bool behind; // the last turn failed
    bool stalled;       // and was slow to

    StoreState state; // as far as it has been followed; belongs to the thread whose turn it is
};

Mirror *mirror_new(Store *store, FacedNetworks *networks, const FacedIndexOptions *search,
                   FacedError *error) {
    // A kernel that cannot run should stop the start, not the first collection.
    FacedIndex *trial = faced_index_new(1, search, error);
    if (!trial)
        return NULL;
    faced_index_free(trial);
    Mirror *mirror = malloc(sizeof *mirror);
    if (!mirror) {
        faced_out_of_memory(error);
        return NULL;
    }
    *mirror = (Mirror){.store = store,
                       .networks = networks,
                       .search = *search,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .offers = OFFERS_INITIALIZER,
                       .turn_lock = PTHREAD_MUTEX_INITIALIZER,
                       .turn_ended = PTHREAD_COND_INITIALIZER};
    return mirror;
}

void mirror_free(Mirror *mirror) {
    if (!mirror)
        return;
    for (Gallery **slot = mirror->galleries; *slot; slot++)
        gallery_release(*slot);
    faced_buffer_free(&mirror->keys);
    free(mirror);
}

// The slot of the gallery with this id, or where it belongs.
static Gallery **slot_of(Mirror *mirror, int64_t id) {
    Gallery **slot = mirror->galleries;
    while (*slot && (*slot)->id < id)
        slot++;
    return slot;
}

static Gallery *retain_found(Gallery *gallery, FacedError *error) {
    if (gallery)
        return gallery_retain(gallery);
    faced_error_set(error, FACED_NOT_FOUND, "collection_not_found",
                    "There is no such collection. Create it with PUT /v1/collections/{name}.");
    return NULL;
}

Gallery *mirror_gallery(Mirror *mirror, const char *name, FacedError *error) {
    pthread_mutex_lock(&mirror->lock);
    Gallery **slot = mirror->galleries;
    while (*slot && strcmp((*slot)->name, name) != 0)
        slot++;
    Gallery *gallery = retain_found(*slot, error);
    pthread_mutex_unlock(&mirror->lock);
    return gallery;
}

Gallery *mirror_gallery_by_id(Mirror *mirror, int64_t id, FacedError *error) {
    pthread_mutex_lock(&mirror->lock);
    Gallery *gallery = *slot_of(mirror, id);
    gallery = retain_found(gallery && gallery->id == id ? gallery : NULL, error);
    pthread_mutex_unlock(&mirror->lock);
    return gallery;
}

Gallery *mirror_gallery_after(Mirror *mirror, int64_t id) {
    pthread_mutex_lock(&mirror->lock);
    Gallery *gallery = *slot_of(mirror, id + 1);
    if (gallery)
        gallery_retain(gallery);
    pthread_mutex_unlock(&mirror->lock);
    return gallery;
}

bool mirror_key(Mirror *mirror, const uint8_t hash[KEY_HASH_SIZE], Key *key) {
    bool found = false;
    pthread_mutex_lock(&mirror->lock);
    const Key *keys = (const Key *)mirror->keys.data;
    for (size_t i = 0; i < mirror->keys.size / sizeof *keys && !found; i++)
        if ((found = memeql_sec(keys[i].hash, hash, KEY_HASH_SIZE)))
            *key = keys[i];
    pthread_mutex_unlock(&mirror->lock);
    return found;
}

Gallery *mirror_prepare(Mirror *mirror, const CollectionRecord *collection,
                        const ModelRecord *model, FacedError *error) {
    Gallery *gallery = gallery_new(collection, model, mirror->networks, &mirror->search, error);
    // Among replicas, the follower first makes sure that no other still has the old files.
    if (gallery && !store_is_shared(mirror->store))
        gallery->mendable = gallery_has_fault(gallery, "network_changed");
    return gallery;
}

Offers *mirror_offers(Mirror *mirror) {
    return &mirror->offers;
}

static bool log_reaches(const Gallery *gallery, int64_t head) {
    return gallery->sequence >= head - CHANGES_KEPT;
}

static Gallery *load_gallery(Mirror *mirror, const CollectionRecord *record, int64_t head, Db *db) {
    Gallery *gallery = offers_take(&mirror->offers, record->model.id);
    if (!gallery || !log_reaches(gallery, head)) {
        gallery_release(gallery);
        gallery = mirror_prepare(mirror, record, &record->model, db_error(db));
    }
    if (db_check(db, gallery) && gallery_load(gallery, mirror->store, db))
        return gallery;
    gallery_release(gallery);
    return NULL;
}

static void follow_collection(Mirror *mirror, int64_t id, int64_t head, Db *db) {
    CollectionRecord record;
    if (!store_collection(db, id, &record))
        return;
    // Ids only grow, so a gallery that is not here yet belongs at the end.
    Gallery **slot = slot_of(mirror, id), *old = *slot;
    if (old) {
        old->sequence = FACED_MAX(old->sequence, mirror->state.head);
        if (old->model_id == record.model.id && log_reaches(old, head) && !old->recoverable) {
            gallery_follow(old, db);
            return;
        }
    } else if (slot == mirror->galleries + MAX_COLLECTIONS) {
        db_fail(db, FACED_INTERNAL, "internal", "The database holds too many collections.");
        return;
    }
    Gallery *gallery = load_gallery(mirror, &record, head, db);
    if (!gallery)
        return;
    pthread_mutex_lock(&mirror->lock);
    *slot = gallery;
    pthread_mutex_unlock(&mirror->lock);
    gallery_release(old);
}

static void follow_collections(Mirror *mirror, int64_t head, Db *db) {
    FacedBuffer ids = {0};
    store_collections_since(db, mirror->state.head, &ids);
    for (size_t i = 0; i < ids.size / sizeof(int64_t); i++)
        follow_collection(mirror, ((const int64_t *)ids.data)[i], head, db);
    faced_buffer_free(&ids);
}

static void reload_recoverable(Mirror *mirror, int64_t head, Db *db) {
    mirror->recovering = false;
    for (Gallery **slot = mirror->galleries; *slot; slot++)
        if ((*slot)->recoverable)
            follow_collection(mirror, (*slot)->id, head, db);
}

static void drop_gallery(Mirror *mirror, Gallery **slot) {
    Gallery *gallery = *slot;
    pthread_mutex_lock(&mirror->lock);
    memmove(slot, slot + 1, (mirror->galleries + MAX_COLLECTIONS - slot) * sizeof *slot);
    pthread_mutex_unlock(&mirror->lock);
    gallery_release(gallery);
}

static void drop_deleted_collections(Mirror *mirror, Db *db) {
    for (Gallery **slot = mirror->galleries; *slot;)
        if (store_find_collection(db, (*slot)->name) == (*slot)->id || !db_ok(db))
            slot++;
        else
            drop_gallery(mirror, slot);
}

static void reload_keys(Mirror *mirror, Db *db) {
    FacedBuffer keys = {0};
    store_list_keys(db, 0, 0, MAX_KEYS);
    for (Key key; store_next_key(db, &key);)
        db_check(db, faced_buffer_append(&keys, &key, sizeof key, db_error(db)));
    if (db_ok(db)) {
        pthread_mutex_lock(&mirror->lock);
        FacedBuffer old = mirror->keys;
        mirror->keys = keys;
        pthread_mutex_unlock(&mirror->lock);
        keys = old;
    }
    faced_buffer_free(&keys);
}

// Ids that the galleries hold may have come to mean other people.
static void start_over(Mirror *mirror, int64_t lineage) {
    if (mirror->state.head)
        log_message(LOG_LEVEL_WARNING,
                    "The database has been restored or replaced. Loading it anew.");
    offers_void(&mirror->offers);
    while (*mirror->galleries)
        drop_gallery(mirror, mirror->galleries);
    mirror->state = (StoreState){.catalogue = -1, .lineage = lineage};
}

static bool follow_store(Mirror *mirror, FacedError *error) {
    Db *db = store_read(mirror->store, error);
    if (!db)
        return false;
    StoreState state = store_state(db);
    if (db_ok(db) && (state.lineage != mirror->state.lineage || state.head < mirror->state.head))
        start_over(mirror, state.lineage);
    if (state.catalogue != mirror->state.catalogue) {
        drop_deleted_collections(mirror, db);
        reload_keys(mirror, db);
    }
    if (state.head != mirror->state.head)
        follow_collections(mirror, state.head, db);
    if (mirror->recovering)
        reload_recoverable(mirror, state.head, db);
    if (!store_end(db))
        return false;
    mirror->state = state;
    return true;
}

static bool catch_up(Mirror *mirror, FacedError *error) {
    if (!store_is_shared(mirror->store) || mirror->recovering)
        return follow_store(mirror, error);
    StoreState state;
    return store_peek(mirror->store, &state, error) &&
           ((state.head == mirror->state.head && state.lineage == mirror->state.lineage) ||
            follow_store(mirror, error));
}

static void take_turn(Mirror *mirror) {
    mirror->turns_started++;
    pthread_mutex_unlock(&mirror->turn_lock);
    FacedError error;
    double started = clock_seconds();
    bool ok = catch_up(mirror, &error);
    pthread_mutex_lock(&mirror->turn_lock);
    if (!ok)
        mirror->last_error = error;
    mirror->behind = !ok;
    mirror->stalled = !ok && clock_seconds() - started > STALL_SECONDS;
    mirror->turns_ended++;
    pthread_cond_broadcast(&mirror->turn_ended);
}

// False if the deadline came first. A caller with a deadline does not wait on a stalled store.
static bool await_turn(Mirror *mirror, double deadline) {
    // A turn that is under way may have taken its snapshot too early.
    uint64_t needed = mirror->turns_started + 1;
    while (mirror->turns_ended < needed && (isinf(deadline) || !mirror->stalled))
        if (mirror->turns_started == mirror->turns_ended)
            take_turn(mirror);
        else if (isinf(deadline))
            pthread_cond_wait(&mirror->turn_ended, &mirror->turn_lock);
        else if (!clock_wait(&mirror->turn_ended, &mirror->turn_lock, deadline))
            return false;
    return true;
}

static bool sync_by(Mirror *mirror, double deadline, FacedError *error) {
    pthread_mutex_lock(&mirror->turn_lock);
    bool ok =
        await_turn(mirror, deadline) ||
        faced_fail(error, FACED_UNAVAILABLE, "replica_behind",
                   "The server is waiting for its database. Try again, or try another replica.");
    if (ok && mirror->behind) {
        *error = mirror->last_error;
        ok = false;
    }
    pthread_mutex_unlock(&mirror->turn_lock);
    return ok;
}

bool mirror_sync(Mirror *mirror, FacedError *error) {
    return sync_by(mirror, INFINITY, error);
}

bool mirror_refresh(Mirror *mirror, FacedError *error) {
    if (store_is_shared(mirror->store))
        return sync_by(mirror, clock_seconds() + PATIENCE_SECONDS, error);
    return !mirror->behind || mirror_sync(mirror, error);
}

// The networks are loaded here, outside the turn that requests wait for.
void mirror_recover(Mirror *mirror) {
    FacedError ignored;
    int64_t id = 0;
    for (Gallery *gallery; (gallery = mirror_gallery_after(mirror, id));) {
        id = gallery->id;
        if (gallery_has_fault(gallery, "photos_unavailable")) {
            ModelSpec spec = gallery_status(gallery).record.model.spec;
            if (faced_networks_get(mirror->networks, spec.network, &ignored))
                mirror->recovering = gallery->recoverable = true;
        }
        gallery_release(gallery);
    }
    if (mirror->recovering)
        mirror_sync(mirror, &ignored);
}
