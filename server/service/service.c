#include "server/service/service.h"

#include "server/base/log.h"
#include "server/service/folder.h"
#include "server/service/trainer.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    // Enough for concurrent searches to share passes, and within OpenBLAS's limit on callers.
    QUICK_PLACES = 48,
    MAX_PHOTO_PLACES = 32,
};

static bool open_lanes(Service *service, FacedError *error) {
    int threads = service->options.threads;
    const int places[LANE_COUNT] = {[LANE_QUICK] = QUICK_PLACES,
                                    [LANE_PHOTO] = FACED_MIN(2 * threads, MAX_PHOTO_PLACES),
                                    [LANE_LARGE] = FACED_MIN(threads, MAX_PHOTO_PLACES),
                                    [LANE_SANDBOX] = FACED_MIN(2 * threads, MAX_PHOTO_PLACES)};
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (!(service->lanes[lane] = gate_new(places[lane], service->options.queue_length, error)))
            return false;
    return true;
}

static bool open_access(Service *service, FacedError *error) {
    char stored[MAX_KEY_SIZE + 1]; // so that a longer key is refused, not cut
    const char *key = service->options.admin_key;
    if (!key && !folder_admin_key(service->options.data, stored, sizeof stored, error))
        return false;
    return (service->access = access_new(service->mirror, key ? key : stored, error));
}

static bool open_follower(Service *service, FacedError *error) {
    if (!store_is_shared(service->store))
        return true;
    if (!service->options.admin_key)
        log_message(LOG_LEVEL_WARNING, "This replica's admin key is its own. Give all replicas the "
                                       "same one in FACED_ADMIN_KEY.");
    return (service->follower = follower_start(service->store, service->mirror, error));
}

static bool open_parts(Service *service, FacedError *error) {
    const ServiceOptions *options = &service->options;
    if (!(service->pool = faced_pool_new(options->threads, error)))
        return false;
    FacedIndexOptions search = {options->search_kernel, service->pool, &service->busy};
    return folder_lock(options->data, &service->folder_lock, error) &&
           (service->store = store_open(options->data, options->database, error)) &&
           (service->networks = faced_networks_new(options->models, service->pool, error)) &&
           (service->sandbox = sandbox_new(options->max_pixels, error)) &&
           (service->mirror = mirror_new(service->store, service->networks, &search, error)) &&
           mirror_sync(service->mirror, error) && open_access(service, error) &&
           open_lanes(service, error) && open_follower(service, error) &&
           (service->trainer = trainer_start(service, error));
}

Service *service_open(const ServiceOptions *options, FacedError *error) {
    Service *service = malloc(sizeof *service);
    if (!service) {
        faced_out_of_memory(error);
        return NULL;
    }
    *service = (Service){.options = *options, .folder_lock = -1};
    if (open_parts(service, error))
        return service;
    service_close(service);
    return NULL;
}

void service_drain(Service *service) {
    trainer_stop(service->trainer);
}

void service_close(Service *service) {
    if (!service)
        return;
    if (service->trainer) {
        trainer_free(service->trainer);
        // Leaves the database whole in one file. If that fails, the log keeps it whole.
        FacedError ignored;
        store_scrub(service->store, 0, &ignored);
    }
    for (int lane = 0; lane < LANE_COUNT; lane++)
        gate_free(service->lanes[lane]);
    follower_free(service->follower);
    access_free(service->access);
    mirror_free(service->mirror);
    sandbox_free(service->sandbox);
    faced_networks_free(service->networks);
    faced_pool_free(service->pool);
    store_close(service->store);
    if (service->folder_lock >= 0)
        close(service->folder_lock);
    free(service);
}

bool service_ready(Service *service, FacedError *error) {
    return trainer_accepts(service->trainer, error) && store_check(service->store, error) &&
           mirror_refresh(service->mirror, error);
}

bool service_commit(Service *service, Db *db) {
    bool committed = store_end(db);
    // A mirror that fails here is tried again before any request is answered from it. It follows
    // failed writes too, since a refusal may rest on a write that it has yet to see.
    FacedError ignored;
    mirror_sync(service->mirror, &ignored);
    return committed;
}
