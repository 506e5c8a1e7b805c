#include "server/base/clock.h"
#include "server/base/gate.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum { THREADS = 6, PLACES = 2, ROUNDS = 2000, FOR_EVER = 600, MIB = 1 << 20 };

typedef struct {
    Gate *gate;
    atomic_int inside, crowded, passed;
} Room;

typedef struct {
    Room *room;
    pthread_t thread;
    int rounds, last_turn;
    BudgetShare share;
    size_t memory;
    bool begun; // its wait has no deadline
} Visitor;

static void *visit(void *context) {
    Visitor *visitor = context;
    Room *room = visitor->room;
    FacedError error;
    for (int i = 0; i < visitor->rounds; i++)
        if (gate_enter_with(room->gate, &visitor->share, visitor->memory,
                            visitor->begun ? INFINITY : clock_seconds() + FOR_EVER, &error)) {
            room->crowded += ++room->inside > PLACES;
            visitor->last_turn = room->passed++;
            sched_yield();
            room->inside--;
            budget_repay(&visitor->share);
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

// Returns once it waits.
static void line_up(Visitor *visitor, Room *room) {
    int waiting = gate_waiting(room->gate);
    visitor->room = room;
    visitor->rounds = 1;
    visitor->last_turn = -1;
    assert_int_equal(pthread_create(&visitor->thread, NULL, visit, visitor), 0);
    while (gate_waiting(room->gate) == waiting)
        sched_yield();
}

static int turn_of(Visitor *visitor) {
    pthread_join(visitor->thread, NULL);
    return visitor->last_turn;
}

static void test_owners_take_turns_and_the_greediest_loses_its_place(void **state) {
    (void)state;
    FacedError error;
    Room room = {.gate = gate_new(1, 4, &error)};
    assert_true(gate_enter(room.gate, 0, &error));
    Visitor greedy[4] = {0}, modest;
    for (int i = 0; i < 4; i++) {
        greedy[i].share.owner = 1;
        line_up(&greedy[i], &room);
    }
    start(&modest, &room, 1);
    assert_int_equal(turn_of(&greedy[3]), -1);
    gate_leave(room.gate);
    assert_int_equal(turn_of(&greedy[0]), 0);
    assert_int_equal(turn_of(&modest), 1);
    assert_int_equal(turn_of(&greedy[1]), 2);
    assert_int_equal(turn_of(&greedy[2]), 3);
    gate_free(room.gate);
}

static void test_begun_work_is_not_turned_away_and_keeps_no_one_out(void **state) {
    (void)state;
    FacedError error;
    Room room = {.gate = gate_new(1, 1, &error)};
    assert_true(gate_enter(room.gate, 0, &error));
    Visitor visitors[] = {{.begun = true}, {.begun = true}, {.share.owner = 1}};
    for (int i = 0; i < 3; i++)
        line_up(&visitors[i], &room);
    assert_false(gate_enter(room.gate, clock_seconds() + FOR_EVER, &error));
    gate_leave(room.gate);
    assert_int_equal(turn_of(&visitors[0]), 0);
    assert_int_equal(turn_of(&visitors[2]), 1);
    assert_int_equal(turn_of(&visitors[1]), 2);
    gate_free(room.gate);
}

static void test_a_waiter_whose_client_has_left_gives_up(void **state) {
    (void)state;
    FacedError error;
    Room room = {.gate = gate_new(1, 1, &error)};
    assert_true(gate_enter(room.gate, 0, &error));
    Visitor visitor = {.begun = true};
    line_up(&visitor, &room);
    visitor.share.abandoned = true;
    assert_int_equal(turn_of(&visitor), -1);
    assert_int_equal(gate_waiting(room.gate), 0);
    gate_free(room.gate);
}

static void test_a_loan_that_does_not_fit_waits_for_an_empty_gate(void **state) {
    (void)state;
    FacedError error;
    Budget budget = BUDGET_INITIALIZER(8 * MIB);
    Room room = {.gate = gate_new(THREADS, THREADS, &error)};
    BudgetShare first = {.budget = &budget}, second = {.budget = &budget};
    assert_true(gate_enter_with(room.gate, &first, 2 * MIB, 0, &error));
    assert_false(gate_enter_with(room.gate, &second, 3 * MIB, 0, &error));
    assert_true(gate_enter_with(room.gate, &second, 2 * MIB, 0, &error));
    Visitor huge = {.share.budget = &budget, .memory = 100 * MIB};
    line_up(&huge, &room);
    budget_repay(&first);
    gate_leave(room.gate);
    assert_int_equal(gate_waiting(room.gate), 1);
    budget_repay(&second);
    gate_leave(room.gate);
    assert_int_equal(turn_of(&huge), 0);
    assert_int_equal(budget.used, 0);
    gate_free(room.gate);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_pass_and_never_more_than_the_places),
        cmocka_unit_test(test_waiters_pass_in_turn_and_a_full_queue_refuses),
        cmocka_unit_test(test_a_waiter_gives_up_at_its_deadline),
        cmocka_unit_test(test_owners_take_turns_and_the_greediest_loses_its_place),
        cmocka_unit_test(test_begun_work_is_not_turned_away_and_keeps_no_one_out),
        cmocka_unit_test(test_a_waiter_whose_client_has_left_gives_up),
        cmocka_unit_test(test_a_loan_that_does_not_fit_waits_for_an_empty_gate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
