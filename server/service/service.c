#include "server/service/service.h"

#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/service/folder.h"
#include "server/service/housekeeping.h"
#include "server/service/visits.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    // Enough for concurrent searches to share passes, and within OpenBLAS's limit on callers.
    QUICK_PLACES = 48,
    MAX_PHOTO_PLACES = 32,
};

static bool check_public_url(const char *url, FacedError *error) {
    return !url ||
           ((strncmp(url, "https://", 8) == 0 || strncmp(url, "http://", 7) == 0) &&
            !strpbrk(url, " ?#") && strlen(url) <= MAX_PUBLIC_URL) ||
           faced_fail(error, FACED_INVALID, "invalid_setting",
                      "public_url must be the address at which people's browsers reach this "
                      "server, such as https://faces.example.org.");
}

static bool open_parts(Service *service, FacedError *error) {
    const ServiceOptions *options = &service->options;
    const int threads = options->threads;
    if (!check_public_url(options->public_url, error) ||
        !(service->pool = faced_pool_new(threads, error)) ||
        !folder_lock(options->data, &service->folder_lock, error) ||
        !(service->store = store_open(options->data, options->database, error)) ||
        !(service->networks =
              faced_networks_new(options->models, NETWORKS_REMEDY, service->pool, error)) ||
        !(service->sandbox = sandbox_new(options->max_pixels, error)))
        return false;

    FacedIndexOptions search = {options->search_kernel, service->pool, &service->load.busy};
    service->cache = cache_new(service->store, service->networks, &search, error);
    if (!service->cache || !cache_sync(service->cache, error))
        return false;

    char stored[MAX_KEY_SIZE + 1]; // so that a longer key is refused, not cut
    const char *admin_key = options->admin_key ? options->admin_key : stored;
    if ((!options->admin_key && !folder_admin_key(options->data, stored, sizeof stored, error)) ||
        !(service->access = access_new(service->cache, admin_key, error)))
        return false;

    const int places[LANE_COUNT] = {[LANE_QUICK] = QUICK_PLACES,
                                    [LANE_PHOTO] = FACED_MIN(2 * threads, MAX_PHOTO_PLACES),
                                    [LANE_LARGE] = FACED_MIN(threads, MAX_PHOTO_PLACES),
                                    [LANE_SANDBOX] = FACED_MIN(2 * threads, MAX_PHOTO_PLACES)};
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (!(service->lanes[lane] = gate_new(places[lane], options->queue_length, error)))
            return false;

    if (store_is_shared(service->store)) {
        if (!options->admin_key)
            log_message(LOG_LEVEL_WARNING, "This replica's admin key is its own. Give all replicas "
                                           "the same one in FACED_ADMIN_KEY.");
        if (!(service->follower = follower_start(service->cache, error)))
            return false;
    }
    if (!(service->sightings = sightings_start(service->cache, error)) ||
        !(service->visits = visits_new(error)))
        return false;
    if (!(service->dispatcher = dispatcher_start(service->cache, error)))
        return false;
    service->jobs = jobs_start(service->cache, &service->load, options->erasure_seconds, error);
    return service->jobs && (service->housekeeping = housekeeping_start(service, error));
}

Service *service_open(const ServiceOptions *options, FacedError *error) {
    Service *service = faced_allocate(sizeof *service, error);
    if (!service)
        return NULL;
    *service = (Service){.options = *options, .folder_lock = -1, .load.cores = options->threads};
    if (open_parts(service, error))
        return service;
    service_close(service);
    return NULL;
}

void service_tick(Service *service) {
    visits_tick(service->visits);
    faced_networks_trim(service->networks);
}

void service_drain(Service *service) {
    service->stopping = true;
    runner_stop(jobs_runner(service->jobs));
    cache_rouse(service->cache);
}

void service_close(Service *service) {
    if (!service)
        return;
    if (service->jobs) {
        service_drain(service);
        housekeeping_free(service->housekeeping);
    }
    visits_free(service->visits);
    sightings_free(service->sightings);
    dispatcher_free(service->dispatcher);
    if (service->jobs) {
        jobs_free(service->jobs);
        // Leaves the database whole in one file. If that fails, the log keeps it whole.
        FacedError ignored;
        store_scrub(service->store, 0, &ignored);
    }
    for (int lane = 0; lane < LANE_COUNT; lane++)
        gate_free(service->lanes[lane]);
    follower_free(service->follower);
    access_free(service->access);
    cache_free(service->cache);
    sandbox_free(service->sandbox);
    faced_networks_free(service->networks);
    faced_pool_free(service->pool);
    store_close(service->store);
    if (service->folder_lock >= 0)
        close(service->folder_lock);
    free(service);
}

bool call_authenticate(Call *call, const char *secret, const char *client) {
    return access_authenticate(call->service->access, secret, client, &call->key, call->error);
}

bool call_refresh(const Call *call) {
    return cache_refresh(call->service->cache, call->error);
}

bool call_open(Call *call, const char *collection) {
    // By id, a confined key cannot reach a new collection that has taken the name of its own.
    const int64_t id = call->key.collection_id;
    call->group = call->key.group;
    return id ? call_open_by_id(call, id)
              : (call->gallery = cache_gallery(call->service->cache, collection, call->error)) !=
                    NULL;
}

bool call_open_by_id(Call *call, int64_t collection) {
    return (call->gallery = cache_gallery_by_id(call->service->cache, collection, call->error));
}

bool call_confine(Call *call, const GroupName *group) {
    const char *own = call->key.group.text;
    if (*own && strcmp(own, group->text) != 0)
        return faced_fail(call->error, FACED_FORBIDDEN, "forbidden",
                          "This key is confined to the group \"%s\".", own);
    call->group = *group;
    return true;
}

bool call_reopen(Call *call) {
    Gallery *serving = call_refresh(call) ? cache_gallery_by_id(call->service->cache,
                                                                call->gallery->id, call->error)
                                          : NULL;
    if (serving) {
        gallery_release(call->gallery);
        call->gallery = serving;
    }
    return serving;
}

void call_close(Call *call) {
    gallery_release(call->gallery);
    call->gallery = NULL;
}

void call_audit(const Call *call, Db *db, AuditEvent event) {
    event.actor = call->key.id.text;
    if (call->gallery)
        event.collection_id = call->gallery->id;
    store_audit(db, &event);
}

bool page_takes(Page *page, int64_t id) {
    if ((page->more = page->taken == page->limit))
        return false;
    page->taken++;
    page->id = id;
    return true;
}

const char *service_public_url(const Call *call) {
    return call->service->options.public_url;
}

bool service_accepts(const Call *call) {
    return runner_accepts(jobs_runner(call->service->jobs), call->error);
}

void service_await(const Call *call, uint64_t *news, double deadline) {
    if (!call->service->stopping)
        cache_await(call->service->cache, news, deadline);
}

bool service_ready(const Call *call) {
    return service_accepts(call) && store_check(call->service->store, call->error) &&
           call_refresh(call);
}

bool service_metrics(const Call *call, FacedBuffer *text) {
    static const char *const lanes[LANE_COUNT] = {"quick", "photo", "large", "sandbox"};
    static const struct {
        const char *name, *help;
    } queue = {"faced_queue_length", "Requests that wait for their turn."},
      gauges[] = {{"faced_gallery_faces", "Enrolled faces."},
                  {"faced_gallery_identities", "Enrolled people."},
                  {"faced_model_version", "The number of the serving model."},
                  {"faced_training_running", "1 while the collection trains."}};
    Service *service = call->service;
    FacedError *error = call->error;
    bool ok =
        metrics_write(text, error) && metrics_write_gauge(text, queue.name, queue.help, error);
    for (int lane = 0; ok && lane < LANE_COUNT; lane++)
        ok = metrics_write_value(text, queue.name, "lane", lanes[lane],
                                 gate_waiting(service->lanes[lane]), error);
    for (size_t i = 0; ok && i < FACED_COUNT(gauges); i++) {
        ok = metrics_write_gauge(text, gauges[i].name, gauges[i].help, error);
        for (Gallery *gallery = NULL; (gallery = cache_next(service->cache, gallery));) {
            GalleryStatus status = gallery_status(gallery);
            const int64_t values[] = {
                (int64_t)status.faces, (int64_t)status.people, status.record.model.version,
                strcmp(jobs_training_status(service->jobs, &status).state, "running") == 0};
            ok = ok && metrics_write_value(text, gauges[i].name, "collection", gallery->name,
                                           (double)values[i], error);
        }
    }
    return ok;
}

bool service_backup(const Call *call, int *file) {
    return store_backup(call->service->store, file, call->error);
}

bool service_list_audit(const Call *call, AuditQuery query, Page *page,
                        void (*visit)(void *context, const AuditEvent *event), void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    if (call->key.collection_id)
        query.collection = call->key.collection_id;
    store_list_audit(db, &query, page->id, page->limit + 1);
    for (AuditEvent event; store_next_audit(db, &event) && page_takes(page, event.id);)
        visit(context, &event);
    return store_end(db);
}
