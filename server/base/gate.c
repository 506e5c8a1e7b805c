// A thread that is running already may take a free place ahead of sleeping waiters, which saves two
// context switches on a job of microseconds. Once the first waiter has run out of patience, places
// go strictly in turn.
#include "server/base/gate.h"

#include "server/base/clock.h"

#include <stdlib.h>
#include <sys/queue.h>

static const double PATIENCE_SECONDS = 0.005;

typedef struct Waiter {
    TAILQ_ENTRY(Waiter) link;
    pthread_cond_t called;
    double since;
} Waiter;

struct Gate {
    pthread_mutex_t mutex;
    TAILQ_HEAD(, Waiter) queue;
    int free_places, waiting, queue_length;
};

Gate *gate_new(int places, int queue_length, FacedError *error) {
    Gate *gate = malloc(sizeof *gate);
    if (!gate) {
        faced_out_of_memory(error);
        return NULL;
    }
    *gate = (Gate){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .free_places = places, .queue_length = queue_length};
    TAILQ_INIT(&gate->queue);
    return gate;
}

void gate_free(Gate *gate) {
    free(gate);
}

static void call_next(Gate *gate) {
    if (gate->free_places && gate->waiting)
        pthread_cond_signal(&TAILQ_FIRST(&gate->queue)->called);
}

static bool may_go_ahead(const Gate *gate) {
    return gate->free_places &&
           (!gate->waiting ||
            clock_seconds() < TAILQ_FIRST(&gate->queue)->since + PATIENCE_SECONDS);
}

static bool is_turn(const Gate *gate, const Waiter *waiter) {
    return gate->free_places && TAILQ_FIRST(&gate->queue) == waiter;
}

static bool wait_for_turn(Gate *gate, double deadline) {
    Waiter waiter = {.called = PTHREAD_COND_INITIALIZER, .since = clock_seconds()};
    TAILQ_INSERT_TAIL(&gate->queue, &waiter, link);
    gate->waiting++;
    for (bool in_time = true; in_time && !is_turn(gate, &waiter);)
        in_time = clock_wait(&waiter.called, &gate->mutex, deadline);
    bool entered = is_turn(gate, &waiter);
    TAILQ_REMOVE(&gate->queue, &waiter, link);
    gate->waiting--;
    pthread_cond_destroy(&waiter.called);
    return entered;
}

bool gate_enter(Gate *gate, double deadline, FacedError *error) {
    pthread_mutex_lock(&gate->mutex);
    bool entered =
        may_go_ahead(gate) || (gate->waiting < gate->queue_length && wait_for_turn(gate, deadline));
    gate->free_places -= entered;
    int waiting = gate->waiting;
    call_next(gate);
    pthread_mutex_unlock(&gate->mutex);
    return entered ||
           faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                      "The server is busy, with %d requests waiting. Try again shortly.", waiting);
}

void gate_leave(Gate *gate) {
    pthread_mutex_lock(&gate->mutex);
    gate->free_places++;
    call_next(gate);
    pthread_mutex_unlock(&gate->mutex);
}

int gate_waiting(Gate *gate) {
    pthread_mutex_lock(&gate->mutex);
    int waiting = gate->waiting;
    pthread_mutex_unlock(&gate->mutex);
    return waiting;
}
