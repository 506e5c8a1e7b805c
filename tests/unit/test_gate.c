#include "server/base/clock.h"
#include "server/base/gate.h"

#include <sched.h>
#include <stdatomic.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum { THREADS = 6, PLACES = 2, ROUNDS = 2000, FOR_EVER = 600 };

typedef struct {
    Gate *gate;
    atomic_int inside, crowded, passed;
} Room;

typedef struct {
    Room *room;
    pthread_t thread;
    int rounds, last_turn;
} Visitor;

static void *visit(void *context) {
    Visitor *visitor = context;
    Room *room = visitor->room;
    FacedError error;
    for (int i = 0; i < visitor->rounds; i++)
        if (gate_enter(room->gate, clock_seconds() + FOR_EVER, &error)) {
            room->crowded += ++room->inside > PLACES;
            visitor->last_turn = room->passed++;
            sched_yield();
            room->inside--;
            gate_leave(room->gate);
        }
    return NULL;
}

static void start(Visitor *visitor, Room *room, int rounds) {
    *visitor = (Visitor){.room = room, .rounds = rounds};
    assert_int_equal(pthread_create(&visitor->thread, NULL, visit, visitor), 0);
}

static void test_all_pass_and_never_more_than_the_places(void **state) {
    (void)state;
    FacedError error;
    Room room = {.gate = gate_new(PLACES, THREADS, &error)};
    Visitor visitors[THREADS];
    for (int i = 0; i < THREADS; i++)
        start(&visitors[i], &room, ROUNDS);
    for (int i = 0; i < THREADS; i++)
        pthread_join(visitors[i].thread, NULL);
    assert_int_equal(room.crowded, 0);
    assert_int_equal(room.passed, THREADS * ROUNDS);
    gate_free(room.gate);
}

static void test_waiters_pass_in_turn_and_a_full_queue_refuses(void **state) {
    (void)state;
    FacedError error;
    Room room = {.gate = gate_new(1, THREADS, &error)};
    assert_true(gate_enter(room.gate, 0, &error));
    Visitor visitors[THREADS];
    for (int i = 0; i < THREADS; i++) {
        start(&visitors[i], &room, 1);
        while (gate_waiting(room.gate) == i)
            sched_yield();
    }
    assert_false(gate_enter(room.gate, clock_seconds() + FOR_EVER, &error));
    assert_string_equal(error.code, "overloaded");
    gate_leave(room.gate);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(visitors[i].thread, NULL);
        assert_int_equal(visitors[i].last_turn, i);
    }
    gate_free(room.gate);
}

static void test_a_waiter_gives_up_at_its_deadline(void **state) {
    (void)state;
    FacedError error;
    Gate *gate = gate_new(1, 1, &error);
    assert_true(gate_enter(gate, 0, &error));
    double deadline = clock_seconds() + 0.01;
    assert_false(gate_enter(gate, deadline, &error));
    assert_true(clock_seconds() >= deadline - 1e-6);
    assert_int_equal(gate_waiting(gate), 0);
    gate_leave(gate);
    assert_true(gate_enter(gate, 0, &error));
    gate_free(gate);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_pass_and_never_more_than_the_places),
        cmocka_unit_test(test_waiters_pass_in_turn_and_a_full_queue_refuses),
        cmocka_unit_test(test_a_waiter_gives_up_at_its_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
