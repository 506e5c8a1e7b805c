// A thread that is running already may take a free place ahead of sleeping waiters, which saves two
// context switches on a job of microseconds. Once the first waiter has run out of patience, places
// go strictly in turn.
//
// The queue is in the order of rounds, and an owner has at most one waiter in each. So its end
// belongs to whoever has most waiters, and that is where a full queue is cut.
#include "server/base/gate.h"

#include "server/base/clock.h"

#include <math.h>
#include <stdlib.h>

static const double PATIENCE_SECONDS = 0.005;
// How often a waiter looks whether its request should end.
static const double CHECK_SECONDS = 0.25;

typedef struct Waiter {
    TAILQ_ENTRY(Waiter) link;
    pthread_cond_t called;
    BudgetShare *share;
    size_t memory;
    double since, deadline;
    uint64_t round;
    bool queued;
} Waiter;

struct Gate {
    pthread_mutex_t mutex;
    TAILQ_HEAD(Queue, Waiter) queue;
    int places, inside, waiting, queue_length;
    uint64_t round; // of the last waiter who entered
};

Gate *gate_new(int places, int queue_length, FacedError *error) {
    Gate *gate = malloc(sizeof *gate);
    if (!gate) {
        faced_out_of_memory(error);
        return NULL;
    }
    *gate =
        (Gate){.mutex = PTHREAD_MUTEX_INITIALIZER, .places = places, .queue_length = queue_length};
    TAILQ_INIT(&gate->queue);
    return gate;
}

void gate_free(Gate *gate) {
    free(gate);
}

static void call_next(Gate *gate) {
    if (gate->inside < gate->places && gate->waiting)
        pthread_cond_signal(&TAILQ_FIRST(&gate->queue)->called);
}

static bool may_go_ahead(const Gate *gate) {
    return !gate->waiting || clock_seconds() < TAILQ_FIRST(&gate->queue)->since + PATIENCE_SECONDS;
}

static bool take_place(Gate *gate, BudgetShare *share, size_t memory) {
    bool taken = gate->inside < gate->places && budget_borrow(share, memory, gate->inside == 0);
    gate->inside += taken;
    return taken;
}

// The queue is only walked forwards, since TAILQ_LAST and TAILQ_PREV break the rules of aliasing.
static void enqueue(Gate *gate, Waiter *waiter) {
    Waiter *own = NULL;
    for (Waiter *each = TAILQ_FIRST(&gate->queue); each; each = TAILQ_NEXT(each, link))
        if (each->share->owner == waiter->share->owner)
            own = each;
    waiter->round = (own && own->round > gate->round ? own->round : gate->round) + 1;
    Waiter *later = own ? own : TAILQ_FIRST(&gate->queue);
    while (later && later->round <= waiter->round)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, waiter, link);
    else
        TAILQ_INSERT_TAIL(&gate->queue, waiter, link);
    waiter->queued = true;
    gate->waiting++;
}

static void dequeue(Gate *gate, Waiter *waiter) {
    TAILQ_REMOVE(&gate->queue, waiter, link);
    waiter->queued = false;
    gate->waiting--;
}

// The newcomer goes only if it is last. So waiters who cannot be turned away keep no one else out.
static void turn_last_away(Gate *gate, Waiter *newcomer) {
    Waiter *next = TAILQ_NEXT(newcomer, link), *last = NULL;
    for (Waiter *each = next ? next : newcomer; each; each = TAILQ_NEXT(each, link))
        if (!isinf(each->deadline))
            last = each;
    if (last) {
        dequeue(gate, last);
        pthread_cond_signal(&last->called);
    }
}

static bool wait_for_turn(Gate *gate, Waiter *waiter, FacedError *error) {
    while (budget_check(waiter->share, error)) {
        if (TAILQ_FIRST(&gate->queue) == waiter &&
            take_place(gate, waiter->share, waiter->memory)) {
            gate->round = waiter->round;
            return true;
        }
        double now = clock_seconds();
        if (!waiter->queued || now >= waiter->deadline)
            return faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                              "The server is busy, with %d requests waiting. Try again shortly.",
                              gate->waiting - waiter->queued);
        clock_wait(&waiter->called, &gate->mutex, fmin(now + CHECK_SECONDS, waiter->deadline));
    }
    return false;
}

static bool queue_up(Gate *gate, BudgetShare *share, size_t memory, double deadline,
                     FacedError *error) {
    Waiter waiter = {.called = PTHREAD_COND_INITIALIZER,
                     .share = share,
                     .memory = memory,
                     .since = clock_seconds(),
                     .deadline = deadline};
    enqueue(gate, &waiter);
    if (gate->waiting > gate->queue_length)
        turn_last_away(gate, &waiter);
    bool entered = wait_for_turn(gate, &waiter, error);
    if (waiter.queued)
        dequeue(gate, &waiter);
    pthread_cond_destroy(&waiter.called);
    return entered;
}

bool gate_enter_with(Gate *gate, BudgetShare *share, size_t memory, double deadline,
                     FacedError *error) {
    if (!budget_check(share, error))
        return false;
    pthread_mutex_lock(&gate->mutex);
    bool entered = (may_go_ahead(gate) && take_place(gate, share, memory)) ||
                   queue_up(gate, share, memory, deadline, error);
    call_next(gate);
    pthread_mutex_unlock(&gate->mutex);
    return entered;
}

bool gate_enter(Gate *gate, double deadline, FacedError *error) {
    return gate_enter_with(gate, &(BudgetShare){0}, 0, deadline, error);
}

void gate_leave(Gate *gate) {
    pthread_mutex_lock(&gate->mutex);
    gate->inside--;
    call_next(gate);
    pthread_mutex_unlock(&gate->mutex);
}

int gate_waiting(Gate *gate) {
    pthread_mutex_lock(&gate->mutex);
    int waiting = gate->waiting;
    pthread_mutex_unlock(&gate->mutex);
    return waiting;
}
