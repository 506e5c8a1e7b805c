#include "server/service/housekeeping.h"

#include "server/base/log.h"
#include "server/service/people.h"
#include "server/service/timeline.h"

#include <math.h>
#include <stdlib.h>

static const double PAUSE_SECONDS = 1, RETRY_SECONDS = 10;
static const double EXPIRY_SECONDS = 4; // for each collection in each round

struct Housekeeping {
    Service *service;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    atomic_bool stopping;
};

static bool erase_expired(const Call *call) {
    return gallery_status(call->gallery).record.policy.erase_expired_days < 0 ||
           people_delete_expired(call);
}

static bool expire_sightings(Call *call) {
    bool ok = true;
    for (int64_t id = 0;;) {
        Db *db = store_read(call->service->store, call->error);
        id = db ? store_next_with_sightings(db, id) : 0;
        if (!store_end(db))
            return false;
        if (!id)
            return ok;
        if (call_open_by_id(call, id))
            ok &= timeline_expire(call, clock_seconds() + EXPIRY_SECONDS);
        call_close(call);
    }
}

// It looks before it writes, since a write costs a sync of the disk.
static bool shorten_audit(const Housekeeping *housekeeping, FacedError *error) {
    Service *service = housekeeping->service;
    const double deadline = clock_seconds() + PAUSE_SECONDS;
    while (service->options.audit_days && !housekeeping->stopping && clock_seconds() < deadline) {
        const int64_t before = clock_days_ago(service->options.audit_days);
        Db *db = store_read(service->store, error);
        const bool due = db && store_has_audit_before(db, before);
        if (!store_end(db))
            return false;
        if (!due)
            break;
        if ((db = store_write(service->store, error)))
            store_delete_audit_before(db, before);
        if (!cache_commit(service->cache, db))
            return false;
    }
    return true;
}

static bool do_chores(const Housekeeping *housekeeping, FacedError *error) {
    Call call = {.service = housekeeping->service,
                 .key = {.id = {"automatic"}, .role = ROLE_ADMIN},
                 .deadline = INFINITY,
                 .error = error};
    bool ok = true;
    while ((call.gallery = cache_next(call.service->cache, call.gallery)))
        ok &= housekeeping->stopping || erase_expired(&call);
    ok &= sightings_close_abandoned(call.service->sightings, error);
    ok &= expire_sightings(&call);
    return shorten_audit(housekeeping, error) && ok;
}

static void *keep_house(void *context) {
    Housekeeping *housekeeping = context;
    while (!housekeeping->stopping) {
        FacedError error;
        const bool ok = do_chores(housekeeping, &error);
        if (!ok && !housekeeping->stopping)
            log_message(LOG_LEVEL_WARNING, "What has expired could not be deleted: %s",
                        error.message);
        const double next = clock_seconds() + (ok ? PAUSE_SECONDS : RETRY_SECONDS);
        pthread_mutex_lock(&housekeeping->lock);
        while (!housekeeping->stopping &&
               clock_wait(&housekeeping->stopped, &housekeeping->lock, next))
            continue;
        pthread_mutex_unlock(&housekeeping->lock);
    }
    return NULL;
}

Housekeeping *housekeeping_start(Service *service, FacedError *error) {
    Housekeeping *housekeeping = faced_allocate(sizeof *housekeeping, error);
    if (!housekeeping)
        return NULL;
    *housekeeping = (Housekeeping){
        .service = service, .lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&housekeeping->thread, NULL, keep_house, housekeeping) == 0)
        return housekeeping;
    free(housekeeping);
    faced_out_of_memory(error);
    return NULL;
}

void housekeeping_free(Housekeeping *housekeeping) {
    if (!housekeeping)
        return;
    pthread_mutex_lock(&housekeeping->lock);
    housekeeping->stopping = true;
    pthread_cond_signal(&housekeeping->stopped);
    pthread_mutex_unlock(&housekeeping->lock);
    pthread_join(housekeeping->thread, NULL);
    free(housekeeping);
}
