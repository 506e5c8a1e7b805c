#include "server/http/watch.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const double SWEEP_SECONDS = 0.25;
// A connection that has waited less than this is probably about to send its request.
static const double GRACE_SECONDS = 1;
// A client that only closes its sending side looks like one that has left, so quick work goes on.
static const double QUICK_WORK_SECONDS = 1;
enum { DRAIN_POLL_MICROSECONDS = 2000 };

struct Watch {
    pthread_mutex_t mutex;
    pthread_cond_t stopped;
    pthread_t sweeper;
    bool running;
    LIST_HEAD(, WatchMember) members;
    int capacity, open; // `open` leaves out the closed members, whose threads are ending
};

// Shutting the socket down wakes the connection's thread, which then ends in the usual way.
static bool close_if_due(Watch *watch, WatchMember *member, double now) {
    pthread_mutex_lock(&member->mutex);
    bool due =
        member->phase < PHASE_WORKING && (member->deadline <= now || member->share->recalled);
    if (due) {
        member->phase = PHASE_CLOSED;
        watch->open--;
        shutdown(member->socket, SHUT_RDWR);
    }
    pthread_mutex_unlock(&member->mutex);
    return due;
}

static void notice_departure(WatchMember *member, double now) {
    pthread_mutex_lock(&member->mutex);
    if (member->phase == PHASE_WORKING && now > member->since + QUICK_WORK_SECONDS &&
        poll(&(struct pollfd){.fd = member->socket, .events = POLLRDHUP}, 1, 0) > 0)
        member->share->abandoned = true;
    pthread_mutex_unlock(&member->mutex);
}

static void *sweep(void *context) {
    Watch *watch = context;
    pthread_mutex_lock(&watch->mutex);
    while (watch->running) {
        double now = clock_seconds();
        for (WatchMember *member = LIST_FIRST(&watch->members); member;
             member = LIST_NEXT(member, link)) {
            MetricCounter cause =
                member->share->recalled ? METRIC_CONNECTIONS_EVICTED : METRIC_CONNECTIONS_EXPIRED;
            if (close_if_due(watch, member, now))
                metrics_count(cause);
            notice_departure(member, now);
        }
        clock_wait(&watch->stopped, &watch->mutex, now + SWEEP_SECONDS);
    }
    pthread_mutex_unlock(&watch->mutex);
    return NULL;
}

Watch *watch_new(int capacity, FacedError *error) {
    Watch *watch = malloc(sizeof *watch);
    if (!watch) {
        faced_out_of_memory(error);
        return NULL;
    }
    *watch = (Watch){.mutex = PTHREAD_MUTEX_INITIALIZER,
                     .stopped = PTHREAD_COND_INITIALIZER,
                     .running = true,
                     .capacity = capacity};
    int status = pthread_create(&watch->sweeper, NULL, sweep, watch);
    if (status == 0)
        return watch;
    free(watch);
    faced_error_set(error, FACED_UNAVAILABLE, "no_thread", "Cannot start a thread: %s.",
                    strerror(status));
    return NULL;
}

void watch_free(Watch *watch) {
    if (!watch)
        return;
    pthread_mutex_lock(&watch->mutex);
    watch->running = false;
    pthread_cond_signal(&watch->stopped);
    pthread_mutex_unlock(&watch->mutex);
    pthread_join(watch->sweeper, NULL);
    free(watch);
}

// The highest goes first, and 0 never. Those that have shown no key go before any upload.
static double eviction_rank(WatchMember *member, double now) {
    pthread_mutex_lock(&member->mutex);
    double age = fmax(now - member->since, 1e-9);
    Phase phase = member->phase;
    pthread_mutex_unlock(&member->mutex);
    if (phase >= PHASE_WORKING)
        return 0;
    return phase == PHASE_WAITING && age > GRACE_SECONDS ? 1e6 + age : age;
}

static bool evict(Watch *watch, double now) {
    WatchMember *chosen = NULL;
    double highest = 0;
    for (WatchMember *member = LIST_FIRST(&watch->members); member;
         member = LIST_NEXT(member, link)) {
        double rank = eviction_rank(member, now);
        if (rank > highest) {
            highest = rank;
            chosen = member;
        }
    }
    if (chosen && close_if_due(watch, chosen, INFINITY))
        metrics_count(METRIC_CONNECTIONS_EVICTED);
    return chosen != NULL;
}

bool watch_join(Watch *watch, WatchMember *member, int socket, BudgetShare *share,
                double deadline) {
    double now = clock_seconds();
    *member = (WatchMember){.mutex = PTHREAD_MUTEX_INITIALIZER,
                            .socket = socket,
                            .share = share,
                            .since = now,
                            .deadline = deadline};
    pthread_mutex_lock(&watch->mutex);
    bool room = true;
    while (room && watch->open >= watch->capacity)
        room = evict(watch, now);
    LIST_INSERT_HEAD(&watch->members, member, link);
    watch->open++;
    pthread_mutex_unlock(&watch->mutex);
    metrics_adjust(METRIC_CONNECTIONS, 1);
    return room;
}

void watch_leave(Watch *watch, WatchMember *member) {
    pthread_mutex_lock(&watch->mutex);
    LIST_REMOVE(member, link);
    watch->open -= member->phase != PHASE_CLOSED;
    pthread_mutex_unlock(&watch->mutex);
    pthread_mutex_destroy(&member->mutex);
    metrics_adjust(METRIC_CONNECTIONS, -1);
}

bool watch_move(WatchMember *member, Phase phase, double now, double deadline) {
    pthread_mutex_lock(&member->mutex);
    bool open = member->phase != PHASE_CLOSED;
    if (open) {
        member->phase = phase;
        member->since = now;
        member->deadline = deadline;
    }
    pthread_mutex_unlock(&member->mutex);
    return open;
}

static bool is_busy(Watch *watch, double seconds, double *deadline) {
    double now = clock_seconds();
    bool busy = false;
    pthread_mutex_lock(&watch->mutex);
    for (WatchMember *member = LIST_FIRST(&watch->members); member;
         member = LIST_NEXT(member, link)) {
        pthread_mutex_lock(&member->mutex);
        if (member->phase == PHASE_WORKING)
            *deadline = now + seconds;
        busy |= member->phase == PHASE_WORKING || member->phase == PHASE_TRANSFERRING;
        pthread_mutex_unlock(&member->mutex);
    }
    pthread_mutex_unlock(&watch->mutex);
    return busy && now < *deadline;
}

void watch_drain(Watch *watch, double seconds) {
    for (double deadline = clock_seconds() + seconds; is_busy(watch, seconds, &deadline);)
        usleep(DRAIN_POLL_MICROSECONDS);
}
