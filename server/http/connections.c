#include "server/http/connections.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const double TIMER_SECONDS = 0.25;
// A connection that has waited less than this is probably about to send its request.
static const double GRACE_SECONDS = 1;
// A client that only closes its sending side looks like one that has left, so quick work goes on.
static const double QUICK_WORK_SECONDS = 1;
enum { DRAIN_POLL_MICROSECONDS = 2000 };

struct Connections {
    pthread_mutex_t mutex;
    pthread_cond_t stopped;
    pthread_t timer;
    bool running;
    LIST_HEAD(, Connection) all;
    int capacity, open; // `open` leaves out the closed ones, whose threads are ending
};

// Needs both locks. Shutting the socket down wakes the connection's thread, which then ends.
static void shut(Connections *table, Connection *connection, MetricCounter cause) {
    connection->phase = PHASE_CLOSED;
    table->open--;
    shutdown(connection->socket, SHUT_RDWR);
    metrics_count(cause);
}

static void *run_timer(void *context) {
    Connections *table = context;
    pthread_mutex_lock(&table->mutex);
    while (table->running) {
        double now = clock_seconds();
        for (Connection *each = LIST_FIRST(&table->all); each; each = LIST_NEXT(each, link)) {
            pthread_mutex_lock(&each->mutex);
            if (each->phase < PHASE_WORKING && each->memory.recalled)
                shut(table, each, METRIC_CONNECTIONS_EVICTED);
            else if (each->phase < PHASE_WORKING && each->deadline <= now)
                shut(table, each, METRIC_CONNECTIONS_EXPIRED);
            else if (each->phase == PHASE_WORKING && now > each->since + QUICK_WORK_SECONDS &&
                     poll(&(struct pollfd){.fd = each->socket, .events = POLLRDHUP}, 1, 0) > 0)
                each->memory.abandoned = true;
            pthread_mutex_unlock(&each->mutex);
        }
        clock_wait(&table->stopped, &table->mutex, now + TIMER_SECONDS);
    }
    pthread_mutex_unlock(&table->mutex);
    return NULL;
}

Connections *connections_new(int capacity, FacedError *error) {
    Connections *table = faced_allocate(sizeof *table, error);
    if (!table)
        return NULL;
    *table = (Connections){.mutex = PTHREAD_MUTEX_INITIALIZER,
                           .stopped = PTHREAD_COND_INITIALIZER,
                           .running = true,
                           .capacity = capacity};
    int status = pthread_create(&table->timer, NULL, run_timer, table);
    if (status == 0)
        return table;
    free(table);
    faced_error_set(error, FACED_UNAVAILABLE, "no_thread", "Cannot start a thread: %s.",
                    strerror(status));
    return NULL;
}

void connections_free(Connections *table) {
    if (!table)
        return;
    pthread_mutex_lock(&table->mutex);
    table->running = false;
    pthread_cond_signal(&table->stopped);
    pthread_mutex_unlock(&table->mutex);
    pthread_join(table->timer, NULL);
    free(table);
}

// Closes the connection that has been longest in its phase. Idle ones, which have shown no key, go
// before any transfer. False if all are working.
static bool evict(Connections *table, double now) {
    Connection *chosen = NULL;
    double highest = -INFINITY;
    for (Connection *each = LIST_FIRST(&table->all); each; each = LIST_NEXT(each, link)) {
        pthread_mutex_lock(&each->mutex);
        double age = now - each->since;
        double rank = each->phase == PHASE_WAITING && age > GRACE_SECONDS ? 1e6 + age : age;
        if (each->phase < PHASE_WORKING && rank > highest) {
            highest = rank;
            chosen = each;
        }
        pthread_mutex_unlock(&each->mutex);
    }
    if (!chosen)
        return false;
    pthread_mutex_lock(&chosen->mutex);
    if (chosen->phase < PHASE_WORKING) // it may have begun to work meanwhile
        shut(table, chosen, METRIC_CONNECTIONS_EVICTED);
    pthread_mutex_unlock(&chosen->mutex);
    return true;
}

bool connections_add(Connections *table, Connection *connection, int socket, double deadline) {
    double now = clock_seconds();
    *connection = (Connection){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .socket = socket, .since = now, .deadline = deadline};
    pthread_mutex_lock(&table->mutex);
    bool room = true;
    while (room && table->open >= table->capacity)
        room = evict(table, now);
    LIST_INSERT_HEAD(&table->all, connection, link);
    table->open++;
    pthread_mutex_unlock(&table->mutex);
    metrics_adjust(METRIC_CONNECTIONS, 1);
    return room;
}

void connections_remove(Connections *table, Connection *connection) {
    pthread_mutex_lock(&table->mutex);
    LIST_REMOVE(connection, link);
    table->open -= connection->phase != PHASE_CLOSED;
    pthread_mutex_unlock(&table->mutex);
    pthread_mutex_destroy(&connection->mutex);
    metrics_adjust(METRIC_CONNECTIONS, -1);
}

bool connection_set_phase(Connection *connection, Phase phase, double now, double deadline) {
    pthread_mutex_lock(&connection->mutex);
    bool open = connection->phase != PHASE_CLOSED;
    if (open) {
        connection->phase = phase;
        connection->since = now;
        connection->deadline = deadline;
    }
    pthread_mutex_unlock(&connection->mutex);
    return open;
}

void connections_drain(Connections *table, double seconds) {
    for (double deadline = clock_seconds() + seconds;; usleep(DRAIN_POLL_MICROSECONDS)) {
        double now = clock_seconds();
        bool busy = false;
        pthread_mutex_lock(&table->mutex);
        for (Connection *each = LIST_FIRST(&table->all); each; each = LIST_NEXT(each, link)) {
            pthread_mutex_lock(&each->mutex);
            if (each->phase == PHASE_WORKING)
                deadline = now + seconds;
            busy |= each->phase == PHASE_WORKING || each->phase == PHASE_TRANSFERRING;
            pthread_mutex_unlock(&each->mutex);
        }
        pthread_mutex_unlock(&table->mutex);
        if (!busy || now >= deadline)
            return;
    }
}
