#include "server/http/roster.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const double SWEEP_SECONDS = 0.25;
// A connection that has waited less than this is probably about to send its request.
static const double GRACE_SECONDS = 1;
enum { DRAIN_POLL_MICROSECONDS = 2000 };

struct Roster {
    pthread_mutex_t mutex;
    pthread_cond_t stopped;
    pthread_t sweeper;
    bool running;
    LIST_HEAD(, RosterMember) members;
    int capacity, open; // `open` leaves out the closed members, whose threads are ending
};

// Shutting the socket down wakes the connection's thread, which then ends in the usual way.
static bool close_if_due(Roster *roster, RosterMember *member, double now) {
    pthread_mutex_lock(&member->mutex);
    bool due = member->phase < PHASE_WORKING && member->deadline <= now;
    if (due) {
        member->phase = PHASE_CLOSED;
        roster->open--;
        shutdown(member->socket, SHUT_RDWR);
    }
    pthread_mutex_unlock(&member->mutex);
    return due;
}

static void *sweep(void *context) {
    Roster *roster = context;
    pthread_mutex_lock(&roster->mutex);
    while (roster->running) {
        double now = clock_seconds();
        for (RosterMember *member = LIST_FIRST(&roster->members); member;
             member = LIST_NEXT(member, link))
            if (close_if_due(roster, member, now))
                metrics_count(METRIC_CONNECTIONS_EXPIRED);
        clock_wait(&roster->stopped, &roster->mutex, now + SWEEP_SECONDS);
    }
    pthread_mutex_unlock(&roster->mutex);
    return NULL;
}

Roster *roster_new(int capacity, FacedError *error) {
    Roster *roster = malloc(sizeof *roster);
    if (!roster) {
        faced_out_of_memory(error);
        return NULL;
    }
    *roster = (Roster){.mutex = PTHREAD_MUTEX_INITIALIZER,
                       .stopped = PTHREAD_COND_INITIALIZER,
                       .running = true,
                       .capacity = capacity};
    int status = pthread_create(&roster->sweeper, NULL, sweep, roster);
    if (status == 0)
        return roster;
    free(roster);
    faced_error_set(error, FACED_UNAVAILABLE, "no_thread", "Cannot start a thread: %s.",
                    strerror(status));
    return NULL;
}

void roster_free(Roster *roster) {
    if (!roster)
        return;
    pthread_mutex_lock(&roster->mutex);
    roster->running = false;
    pthread_cond_signal(&roster->stopped);
    pthread_mutex_unlock(&roster->mutex);
    pthread_join(roster->sweeper, NULL);
    free(roster);
}

// The highest goes first, and 0 never. Those that have shown no key go before any upload.
static double eviction_rank(RosterMember *member, double now) {
    pthread_mutex_lock(&member->mutex);
    double age = fmax(now - member->since, 1e-9);
    Phase phase = member->phase;
    pthread_mutex_unlock(&member->mutex);
    if (phase >= PHASE_WORKING)
        return 0;
    return phase == PHASE_WAITING && age > GRACE_SECONDS ? 1e6 + age : age;
}

static bool evict(Roster *roster, double now) {
    RosterMember *chosen = NULL;
    double highest = 0;
    for (RosterMember *member = LIST_FIRST(&roster->members); member;
         member = LIST_NEXT(member, link)) {
        double rank = eviction_rank(member, now);
        if (rank > highest) {
            highest = rank;
            chosen = member;
        }
    }
    if (chosen && close_if_due(roster, chosen, INFINITY))
        metrics_count(METRIC_CONNECTIONS_EVICTED);
    return chosen != NULL;
}

bool roster_join(Roster *roster, RosterMember *member, int socket, double deadline) {
    double now = clock_seconds();
    *member = (RosterMember){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .socket = socket, .since = now, .deadline = deadline};
    pthread_mutex_lock(&roster->mutex);
    bool room = true;
    while (room && roster->open >= roster->capacity)
        room = evict(roster, now);
    LIST_INSERT_HEAD(&roster->members, member, link);
    roster->open++;
    pthread_mutex_unlock(&roster->mutex);
    metrics_adjust(METRIC_CONNECTIONS, 1);
    return room;
}

void roster_leave(Roster *roster, RosterMember *member) {
    pthread_mutex_lock(&roster->mutex);
    LIST_REMOVE(member, link);
    roster->open -= member->phase != PHASE_CLOSED;
    pthread_mutex_unlock(&roster->mutex);
    pthread_mutex_destroy(&member->mutex);
    metrics_adjust(METRIC_CONNECTIONS, -1);
}

bool roster_move(RosterMember *member, Phase phase, double now, double deadline) {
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

static bool is_busy(Roster *roster, double seconds, double *deadline) {
    double now = clock_seconds();
    bool busy = false;
    pthread_mutex_lock(&roster->mutex);
    for (RosterMember *member = LIST_FIRST(&roster->members); member;
         member = LIST_NEXT(member, link)) {
        pthread_mutex_lock(&member->mutex);
        if (member->phase == PHASE_WORKING)
            *deadline = now + seconds;
        busy |= member->phase == PHASE_WORKING || member->phase == PHASE_TRANSFERRING;
        pthread_mutex_unlock(&member->mutex);
    }
    pthread_mutex_unlock(&roster->mutex);
    return busy && now < *deadline;
}

void roster_drain(Roster *roster, double seconds) {
    for (double deadline = clock_seconds() + seconds; is_busy(roster, seconds, &deadline);)
        usleep(DRAIN_POLL_MICROSECONDS);
}
