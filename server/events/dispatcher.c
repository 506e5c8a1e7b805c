#include "server/events/dispatcher.h"

#include "server/events/courier.h"

#include <stdlib.h>

// Training locks the ids of collections, which are positive.
enum { DELIVERY_LOCK = -1 };

static const double CHECK_SECONDS = 1, LOCK_PAUSE_SECONDS = 0.5;

struct Dispatcher {
    Cache *cache;
    pthread_t thread;
    atomic_bool stopping;

    // These belong to the thread.
    uint64_t news;
    StoreLock *lock; // held while there are receivers
    Courier *couriers[MAX_RECEIVERS];
    Receiver receivers[MAX_RECEIVERS];
    size_t count;
};

static void dismiss_all(Dispatcher *dispatcher) {
    for (size_t i = 0; i < MAX_RECEIVERS; i++)
        courier_stop(dispatcher->couriers[i]);
    for (size_t i = 0; i < MAX_RECEIVERS; i++) {
        courier_free(dispatcher->couriers[i]);
        dispatcher->couriers[i] = NULL;
    }
    store_unlock(dispatcher->lock);
    dispatcher->lock = NULL;
}

static bool read_receivers(Dispatcher *dispatcher, FacedError *error) {
    Db *db = store_read(cache_store(dispatcher->cache), error);
    Receiver *receivers = dispatcher->receivers;
    size_t count = 0;
    while (db && count < MAX_RECEIVERS &&
           store_next_receiver(db, count ? receivers[count - 1].id : 0, &receivers[count]))
        count++;
    dispatcher->count = count;
    return store_end(db);
}

// A receiver that has changed gets a new courier, which starts without any backoff.
static bool appoint(Dispatcher *dispatcher, FacedError *error) {
    Courier *kept[MAX_RECEIVERS] = {0};
    for (size_t i = 0; i < MAX_RECEIVERS; i++) {
        Courier *courier = dispatcher->couriers[i];
        size_t place = 0;
        while (courier && place < dispatcher->count &&
               dispatcher->receivers[place].revision != courier_revision(courier))
            place++;
        if (courier && place < dispatcher->count)
            kept[place] = courier;
        else
            courier_free(courier);
    }
    bool ok = true;
    for (size_t i = 0; i < MAX_RECEIVERS; i++) {
        if (!kept[i] && i < dispatcher->count)
            ok &= (kept[i] = courier_start(dispatcher->cache, &dispatcher->receivers[i], error)) !=
                  NULL;
        dispatcher->couriers[i] = kept[i];
    }
    return ok;
}

static void pause_until(Dispatcher *dispatcher, double deadline) {
    while (!dispatcher->stopping && clock_seconds() < deadline)
        cache_await(dispatcher->cache, &dispatcher->news, deadline);
}

// Between two tries for the lock, so that a replica that stands by asks only now and then.
static bool stand_by(void *context, double fraction) {
    (void)fraction;
    Dispatcher *dispatcher = context;
    if (store_is_shared(cache_store(dispatcher->cache)))
        pause_until(dispatcher, clock_seconds() + LOCK_PAUSE_SECONDS);
    return !dispatcher->stopping;
}

static bool follow_receivers(Dispatcher *dispatcher, FacedError *error) {
    if (!read_receivers(dispatcher, error))
        return false;
    if (!dispatcher->count) {
        dismiss_all(dispatcher);
        return true;
    }
    if (dispatcher->lock)
        return appoint(dispatcher, error);
    const FacedProgress progress = {.report = stand_by, .context = dispatcher};
    dispatcher->lock = store_lock(cache_store(dispatcher->cache), DELIVERY_LOCK, &progress, error);
    return dispatcher->lock && read_receivers(dispatcher, error) && appoint(dispatcher, error);
}

static void *dispatch(void *context) {
    Dispatcher *dispatcher = context;
    int64_t followed = -1; // the catalogue as of which the couriers are right
    for (double check_at = 0; !dispatcher->stopping;) {
        FacedError ignored;
        const int64_t catalogue = cache_catalogue(dispatcher->cache);
        if (clock_seconds() >= check_at) {
            check_at = clock_seconds() + CHECK_SECONDS;
            if (dispatcher->lock && !store_check_lock(dispatcher->lock, &ignored)) {
                dismiss_all(dispatcher);
                followed = -1;
            }
        }
        if (catalogue != followed) {
            followed = follow_receivers(dispatcher, &ignored) ? catalogue : -1;
            if (followed < 0)
                pause_until(dispatcher, clock_seconds() + CHECK_SECONDS);
        } else {
            cache_await(dispatcher->cache, &dispatcher->news, check_at);
        }
    }
    dismiss_all(dispatcher);
    return NULL;
}

Dispatcher *dispatcher_start(Cache *cache, FacedError *error) {
    Dispatcher *dispatcher = faced_allocate(sizeof *dispatcher, error);
    if (!dispatcher)
        return NULL;
    dispatcher->cache = cache;
    if (pthread_create(&dispatcher->thread, NULL, dispatch, dispatcher) == 0)
        return dispatcher;
    free(dispatcher);
    faced_out_of_memory(error);
    return NULL;
}

void dispatcher_free(Dispatcher *dispatcher) {
    if (!dispatcher)
        return;
    dispatcher->stopping = true;
    cache_rouse(dispatcher->cache);
    pthread_join(dispatcher->thread, NULL);
    free(dispatcher);
}
