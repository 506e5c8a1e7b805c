// An event is read just before it is sent, so that an erasure stops all but the one under way, and
// is deleted once the receiver has taken it. A crash in between sends it again.
//
// While a receiver is down its events wait in order. An event that it refuses waits alone, so that
// one which it will never take does not keep the door shut for the rest.
#include "server/events/courier.h"

#include "core/base/random.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/events/link.h"

#include <math.h>
#include <stdlib.h>

static const double IDLE_SECONDS = 1, TRIM_SECONDS = 10;
// Between two looks at an empty outbox, so that a stream of other writes costs little.
static const double LOOK_SECONDS = 0.02;
// The longest waits: of a receiver that is down, and of an event that it has refused.
static const double MAX_DOWN_SECONDS = 60, MAX_REFUSED_SECONDS = 600;
static const double AFTER_REFUSAL_SECONDS = 0.1;

struct Courier {
    Cache *cache;
    Receiver receiver;
    pthread_t thread;
    atomic_bool stopping;

    // These belong to the thread.
    Link link;
    FacedRandom random;
    LastVisitor published; // the last that this connection has
    int64_t outages;       // in a row
    bool failing;
    uint64_t news;
    double resume_at, trim_at; // on clock_seconds()
};

// From a second on, doubling. The jitter keeps retries from coming in step with their cause.
static double backoff(Courier *courier, int64_t failures, double most) {
    const double jitter = 1 - (double)(faced_random_next(&courier->random) % 1000) / 4000;
    return jitter * fmin(exp2((double)failures), most);
}

static void note_failure(Courier *courier, const FacedError *cause, bool down) {
    metrics_count(METRIC_EVENTS_FAILED);
    if (!courier->failing)
        log_message(LOG_LEVEL_WARNING, "Events do not reach the receiver %s. %s",
                    courier->receiver.uuid.text, cause->message);
    courier->failing = true;
    const double pause =
        down ? backoff(courier, courier->outages++, MAX_DOWN_SECONDS) : AFTER_REFUSAL_SECONDS;
    courier->resume_at =
        clock_seconds() + fmax(pause, fmin(courier->link.retry_after, MAX_REFUSED_SECONDS));
}

// `event` is NULL for an attempt without one.
static bool settle(Courier *courier, const Event *event, LinkOutcome outcome,
                   const FacedError *cause, FacedError *error) {
    const Receiver *receiver = &courier->receiver;
    const bool delivered = outcome == LINK_DELIVERED;
    if (!delivered && courier->stopping)
        return true;
    if (outcome == LINK_REFUSED || delivered)
        courier->outages = 0;
    if (delivered)
        courier->failing = false;
    else
        note_failure(courier, cause, outcome != LINK_REFUSED);
    Db *db = store_write(cache_store(courier->cache), error);
    if (!db)
        return false;
    store_note_attempt(db, receiver->id, delivered ? NULL : cause->message);
    if (outcome == LINK_GONE)
        store_disable_receiver(db, receiver);
    if (event && outcome == LINK_REFUSED)
        store_postpone_event(db, receiver->id, event->id,
                             clock_milliseconds() + llround(1000 * backoff(courier, event->refusals,
                                                                           MAX_REFUSED_SECONDS)));
    if (event && delivered) {
        store_delete_event(db, receiver->id, event->id);
        metrics_count(METRIC_EVENTS_DELIVERED);
    }
    return cache_commit(courier->cache, db);
}

static bool publish_visitor(Courier *courier, const LastVisitor *visitor, FacedError *error) {
    FacedError cause;
    if (!mqtt_retain(&courier->link, visitor, &cause))
        return settle(courier, NULL, LINK_DOWN, &cause, error);
    courier->published = *visitor;
    if (visitor->state != VISITOR_REMOVED)
        return true;
    Db *db = store_write(cache_store(courier->cache), error);
    if (db)
        store_delete_last_visitor(db, courier->receiver.id, visitor);
    return cache_commit(courier->cache, db);
}

// Sends the next message, if there is one. Only the database makes it fail.
static bool send_next(Courier *courier, bool *idle, FacedError *error) {
    const Receiver *receiver = &courier->receiver;
    FacedError cause;
    if (receiver->kind == RECEIVER_MQTT) {
        // A broker that has been restarted may have forgotten what it retained.
        if (!courier->link.broker)
            courier->published = (LastVisitor){0};
        else
            courier->outages = 0;
        if ((receiver->enabled || courier->link.broker) && !mqtt_tend(&courier->link, &cause))
            return settle(courier, NULL, LINK_DOWN, &cause, error);
    }
    LastVisitor visitor = courier->published;
    Event event;
    Db *db = store_read(cache_store(courier->cache), error);
    // After a change, this may be an address that must get no more.
    const bool current = db && store_is_current_receiver(db, receiver);
    // A broker that is disabled is still told to forget.
    const bool has_visitor = current && receiver->kind == RECEIVER_MQTT &&
                             store_next_last_visitor(db, receiver->id, receiver->enabled, &visitor);
    const bool has_event =
        current && !has_visitor && receiver->enabled && store_next_event(db, receiver->id, &event);
    if (!store_end(db))
        return false;
    *idle = !has_visitor && !has_event;
    if (has_visitor)
        return publish_visitor(courier, &visitor, error);
    return !has_event ||
           settle(courier, &event, link_send(&courier->link, &event, &cause), &cause, error);
}

static bool trim(Courier *courier, FacedError *error) {
    Store *store = cache_store(courier->cache);
    const int64_t id = courier->receiver.id;
    while (!courier->stopping) {
        Db *db = store_read(store, error);
        const int64_t last = db ? store_find_surplus(db, id, MAX_WAITING_EVENTS,
                                                     1000 * clock_days_ago(MAX_WAITING_DAYS))
                                : 0;
        const bool ok = store_end(db);
        if (!ok || !last)
            return ok;
        db = store_write(store, error);
        const int64_t dropped = db ? store_drop_events(db, id, last) : 0;
        if (!cache_commit(courier->cache, db))
            return false;
        for (int64_t i = 0; i < dropped; i++)
            metrics_count(METRIC_EVENTS_DROPPED);
    }
    return true;
}

// Waits for the next thing to do, and does it.
static bool take_step(Courier *courier, FacedError *error) {
    const double now = clock_seconds();
    if (now < courier->resume_at) {
        cache_await(courier->cache, &courier->news, courier->resume_at);
        return true;
    }
    if (now >= courier->trim_at) {
        courier->trim_at = now + TRIM_SECONDS;
        return trim(courier, error);
    }
    bool idle = false;
    if (!send_next(courier, &idle, error))
        return false;
    if (idle) {
        cache_await(courier->cache, &courier->news, now + IDLE_SECONDS);
        courier->resume_at = now + LOOK_SECONDS;
    }
    return true;
}

static void *deliver(void *context) {
    Courier *courier = context;
    for (double quiet_until = 0; !courier->stopping;) {
        FacedError error;
        if (take_step(courier, &error))
            continue;
        const double now = clock_seconds();
        courier->resume_at = fmax(courier->resume_at, now + IDLE_SECONDS);
        if (now >= quiet_until) {
            log_message(LOG_LEVEL_WARNING, "Events must wait for the database: %s", error.message);
            quiet_until = now + MAX_DOWN_SECONDS;
        }
    }
    link_close(&courier->link);
    return NULL;
}

Courier *courier_start(Cache *cache, const Receiver *receiver, FacedError *error) {
    Courier *courier = faced_allocate(sizeof *courier, error);
    if (!courier)
        return NULL;
    *courier = (Courier){.cache = cache,
                         .receiver = *receiver,
                         .link = {.receiver = &courier->receiver, .stopping = &courier->stopping},
                         .random = {(uint64_t)(clock_milliseconds() + receiver->id)}};
    if (pthread_create(&courier->thread, NULL, deliver, courier) == 0)
        return courier;
    free(courier);
    faced_out_of_memory(error);
    return NULL;
}

int64_t courier_revision(const Courier *courier) {
    return courier->receiver.revision;
}

void courier_stop(Courier *courier) {
    if (!courier)
        return;
    courier->stopping = true;
    cache_rouse(courier->cache);
}

void courier_free(Courier *courier) {
    courier_stop(courier);
    if (courier)
        pthread_join(courier->thread, NULL);
    free(courier);
}
