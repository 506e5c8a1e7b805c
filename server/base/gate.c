// The queue is a round robin among owners: an owner's first waiter joins the next round, its second
// the round after that, and the queue is sorted by round. So its end belongs to the owner with most
// waiters, and that is who is turned away when it is full.
//
// A thread that has just arrived may take a free place ahead of sleeping waiters, which saves two
// context switches on work of microseconds. Once the first waiter has waited PATIENCE_SECONDS,
// places go strictly in turn.
#include "server/base/gate.h"

#include "server/base/clock.h"

#include <math.h>
#include <stdlib.h>

static const double PATIENCE_SECONDS = 0.005;
// How often a waiter checks whether its request should end.
static const double CHECK_SECONDS = 0.25;

typedef struct Waiter {
    TAILQ_ENTRY(Waiter) link;
    pthread_cond_t called;
    int64_t owner;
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
    Gate *gate = faced_allocate(sizeof *gate, error);
    if (!gate)
        return NULL;
    *gate =
        (Gate){.mutex = PTHREAD_MUTEX_INITIALIZER, .places = places, .queue_length = queue_length};
    TAILQ_INIT(&gate->queue);
    return gate;
}

void gate_free(Gate *gate) {
    free(gate);
}

static void call_next(Gate *gate) {
    if (gate->inside < gate->places && !TAILQ_EMPTY(&gate->queue))
        pthread_cond_signal(&TAILQ_FIRST(&gate->queue)->called);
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
        if (each->owner == waiter->owner)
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

// Turns away the last waiter behind the newcomer, or the newcomer if it is last itself. Waiters
// without a deadline are never turned away, and do not cost a newcomer ahead of them its place.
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

static bool wait_for_turn(Gate *gate, BudgetShare *share, size_t memory, double deadline,
                          FacedError *error) {
    Waiter waiter = {.called = PTHREAD_COND_INITIALIZER,
                     .owner = share->owner,
                     .since = clock_seconds(),
                     .deadline = deadline};
    enqueue(gate, &waiter);
    if (gate->waiting > gate->queue_length)
        turn_last_away(gate, &waiter);
    bool entered = false;
    while (budget_check(share, error)) {
        entered = TAILQ_FIRST(&gate->queue) == &waiter && take_place(gate, share, memory);
        if (entered) {
            gate->round = waiter.round;
            break;
        }
        double now = clock_seconds();
        if (!waiter.queued || now >= deadline) {
            faced_error_set(error, FACED_UNAVAILABLE, "overloaded",
                            "The server is busy, with %d requests waiting. Try again shortly.",
                            gate->waiting - waiter.queued);
            break;
        }
        clock_wait(&waiter.called, &gate->mutex, fmin(now + CHECK_SECONDS, deadline));
    }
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
    const Waiter *first = TAILQ_FIRST(&gate->queue);
    bool may_go_ahead = !first || clock_seconds() < first->since + PATIENCE_SECONDS;
    bool entered = (may_go_ahead && take_place(gate, share, memory)) ||
                   wait_for_turn(gate, share, memory, deadline, error);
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
