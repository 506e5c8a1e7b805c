#include "core/base/common.h"
#include "core/base/pool.h"
#include "core/base/random.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { MAX_TASKS = 100, ROUNDS = 3000, CALLERS = 3 };

static void count_run(void *context, size_t index) {
    ((int *)context)[index]++;
}

// Returns NULL unless every task of every round ran once.
static void *lead_rounds(void *pool) {
    FacedRandom random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        int runs[MAX_TASKS] = {0};
        const size_t count = faced_random_below(&random, MAX_TASKS);
        faced_pool_run(pool, count, count_run, runs);
        for (size_t i = 0; i < MAX_TASKS; i++)
            if (runs[i] != (i < count))
                return NULL;
    }
    return "all ran";
}

static void each_task_runs_once_whoever_else_calls(void **state) {
    (void)state;
    assert_non_null(lead_rounds(NULL));
    for (int cores = 1; cores < 20; cores *= 2) {
        FacedPool *pool = faced_pool_new(cores, &(FacedError){0});
        assert_int_equal(faced_pool_size(pool), FACED_MIN(cores, FACED_MAX_POOL_THREADS));
        pthread_t callers[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            assert_int_equal(pthread_create(&callers[i], NULL, lead_rounds, pool), 0);
        for (int i = 0; i < CALLERS; i++) {
            void *result;
            pthread_join(callers[i], &result);
            assert_non_null(result);
        }
        faced_pool_free(pool);
    }
}

typedef struct {
    FacedPool *pool;
    sem_t begun;
    bool finished;
} Relay;

// The first task cannot end before the second begins, which then outlasts the caller's patience.
static void relay(void *context, size_t index) {
    Relay *both = context;
    if (index == 0) {
        sem_wait(&both->begun);
        return;
    }
    sem_post(&both->begun);
    usleep(20000);
    both->finished = true;
}

static void a_helper_comes_and_its_long_task_is_waited_for(void **state) {
    (void)state;
    FacedPool *pool = faced_pool_new(2, &(FacedError){0});
    for (int round = 0; round < 5; round++) {
        Relay both = {0};
        sem_init(&both.begun, 0, 0);
        faced_pool_run(pool, 2, relay, &both);
        assert_true(both.finished);
        usleep(round * 1000);
    }
    faced_pool_free(pool);
}

static void begin_relay(void *context, size_t index) {
    (void)index;
    relay(context, 0);
}

static void relay_within_a_loop(void *context, size_t index) {
    Relay *both = context;
    if (index == 0)
        faced_pool_run(both->pool, 1, begin_relay, both);
    else
        relay(both, index);
}

static void run_relay(void *context, size_t index) {
    (void)index;
    Relay *both = context;
    assert_int_equal(faced_pool_size(both->pool), 2);
    faced_pool_run(both->pool, 2, relay, both);
}

static void a_loop_within_a_task_keeps_no_helper_away(void **state) {
    (void)state;
    FacedPool *pool = faced_pool_new(2, &(FacedError){0});
    for (int round = 0; round < 6; round++) {
        Relay both = {.pool = pool};
        sem_init(&both.begun, 0, 0);
        if (round % 2)
            faced_pool_run(pool, 1, run_relay, &both);
        else
            faced_pool_run(pool, 2, relay_within_a_loop, &both);
        assert_true(both.finished);
    }
    faced_pool_free(pool);
}

// Slow enough that a helper would have come.
static void check_for_helper(void *pool, size_t index) {
    (void)index;
    usleep(2000);
    assert_int_equal(faced_pool_thread_index(pool), 0);
}

static void a_thread_that_wants_no_help_gets_none(void **state) {
    (void)state;
    FacedPool *pool = faced_pool_new(2, &(FacedError){0});
    faced_pool_set_alone(pool, true);
    assert_int_equal(faced_pool_size(pool), 1);
    faced_pool_run(pool, 10, check_for_helper, pool);
    faced_pool_set_alone(pool, false);
    assert_int_equal(faced_pool_size(pool), 2);
    faced_pool_free(pool);
}

int main(void) {
    alarm(120); // a lost wake-up then fails the test instead of hanging it
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_whoever_else_calls),
        cmocka_unit_test(a_helper_comes_and_its_long_task_is_waited_for),
        cmocka_unit_test(a_loop_within_a_task_keeps_no_helper_away),
        cmocka_unit_test(a_thread_that_wants_no_help_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
