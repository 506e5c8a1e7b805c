#include "server/cache/follower.h"

#include "server/base/clock.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_STAGED = 8,
    PAUSE_MILLISECONDS = 20,       // so that a stream of writes is taken in batches
    HEARTBEAT_MILLISECONDS = 1000, // notices a lost database, and its return, without a request
    UNCLAIMED_CHECKS = 4,          // give a replica that has just connected the time to claim
};

static const double CLAIM_SECONDS = 0.9; // so that every heartbeat renews the claims

struct Follower {
    Cache *cache;
    pthread_t thread;
    int stop;                    // an eventfd
    Gallery *staged[MAX_STAGED]; // NULL where a slot is free
};

// The slot that holds the model's gallery, or else a free one, or -1.
static int slot_for(const Follower *follower, int64_t model) {
    int free_slot = -1;
    for (int i = 0; i < MAX_STAGED; i++)
        if (!follower->staged[i])
            free_slot = i;
        else if (follower->staged[i]->model_id == model)
            return i;
    return free_slot;
}

// Fills a gallery for each pending model, and drops those whose models are pending no more.
static void stage_pending_models(Follower *follower) {
    Cache *cache = follower->cache;
    bool pending[MAX_STAGED] = {0};
    FacedError ignored;
    Db *db = store_read(cache_store(cache), &ignored);
    for (int64_t id = 0; db && (id = store_next_in_training(db, id));) {
        CollectionRecord record;
        int slot =
            store_collection(db, id, &record) ? slot_for(follower, record.pending_model) : -1;
        // A model that this replica is training has its gallery already.
        if (slot < 0 || cache_is_staged(cache, record.pending_model, follower->staged[slot]))
            continue;
        Gallery **staged = &follower->staged[slot];
        ModelRecord model;
        if (!*staged && store_model(db, record.pending_model, &model))
            *staged = cache_stage(cache, &record, &model, &ignored);
        pending[slot] = *staged && cache_fill(*staged, db);
    }
    // A model that is no longer pending may be serving, so let the cache take its gallery first.
    if (!store_end(db) || !cache_sync(cache, &ignored))
        return;
    for (int i = 0; i < MAX_STAGED; i++)
        if (follower->staged[i] && !pending[i]) {
            cache_unstage(cache, follower->staged[i]);
            follower->staged[i] = NULL;
        }
}

// The store names a claim by a network and its fingerprint. No network can have this name.
static ModelSpec claim_on_encoding(uint32_t version) {
    ModelSpec claim = {.network = "/encoding"};
    snprintf(claim.fingerprint, sizeof claim.fingerprint, "%u", version);
    return claim;
}

// Each replica claims the network files that it runs and the encoding of models that it reads. A
// collection that needs other files or a newer encoding is retrained here only when no replica
// claims those. Otherwise two replicas would take turns undoing each other's work.
static void renew_claims(Cache *cache) {
    FacedError ignored;
    Db *db = store_read(cache_store(cache), &ignored);
    ModelSpec spec = claim_on_encoding(cache_encoding(cache));
    if (db)
        store_claim_network(db, &spec);
    const FacedEmbedder *claimed = NULL; // most collections share one
    for (Gallery *gallery = NULL; (gallery = cache_next(cache, gallery));) {
        bool is_newer = gallery->encoding > cache_encoding(cache);
        spec = is_newer ? claim_on_encoding(gallery->encoding)
                        : gallery_status(gallery).record.model.spec;
        if (is_newer || gallery_has_fault(gallery, "network_changed")) {
            bool unclaimed = db && !store_network_is_claimed(db, &spec);
            gallery->unclaimed_checks = unclaimed ? gallery->unclaimed_checks + 1 : 0;
            gallery->mendable = gallery->unclaimed_checks >= UNCLAIMED_CHECKS;
        } else if (db && spec.recipe.descriptor == FACED_DESCRIPTOR_NETWORK &&
                   !gallery->fault.code && gallery->recipe.embedder != claimed) {
            store_claim_network(db, &spec);
            claimed = gallery->recipe.embedder;
        }
    }
    store_end(db);
}

static void *follow(void *context) {
    Follower *follower = context;
    struct pollfd events[] = {{follower->stop, POLLIN, 0}, {-1, POLLIN, 0}};
    for (double claimed_at = 0; !events[0].revents;) {
        events[1].fd = store_listen(cache_store(follower->cache));
        FacedError ignored;
        if (cache_sync(follower->cache, &ignored))
            stage_pending_models(follower);
        if (clock_seconds() > claimed_at + CLAIM_SECONDS) {
            renew_claims(follower->cache);
            claimed_at = clock_seconds();
        }
        poll(events, 1, PAUSE_MILLISECONDS);
        poll(events, 2, HEARTBEAT_MILLISECONDS);
    }
    return NULL;
}

Follower *follower_start(Cache *cache, FacedError *error) {
    Follower *follower = malloc(sizeof *follower);
    if (follower) {
        *follower = (Follower){.cache = cache, .stop = eventfd(0, EFD_CLOEXEC)};
        if (follower->stop >= 0 && pthread_create(&follower->thread, NULL, follow, follower) == 0)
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
    for (int i = 0; i < MAX_STAGED; i++)
        cache_unstage(follower->cache, follower->staged[i]);
    close(follower->stop);
    free(follower);
}
