// The order of jobs that are due at a time, which no kind of job in the daemon sets.
#include "server/base/clock.h"
#include "server/jobs/runner.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static bool note_time(void *context, const Job *job, const FacedProgress *progress,
                      FacedError *error) {
    (void)progress, (void)error;
    ((double *)context)[*(const int *)job->order] = clock_seconds();
    return true;
}

static void do_nothing(void *context) {
    (void)context;
}

static void a_job_waits_until_it_is_due_and_holds_up_no_other(void **state) {
    (void)state;
    static const JobKind urgent = {"urgent jobs", JOB_URGENT, 0, sizeof(int), note_time};
    static const JobKind normal = {"normal jobs", JOB_NORMAL, 0, sizeof(int), note_time};
    FacedError error;
    Cache *cache = cache_new(NULL, NULL, &(FacedIndexOptions){0}, &error);
    Load load = {.cores = 1};
    double ran_at[2] = {0}, due = clock_seconds() + 1;
    Runner *runner;
    assert_true(runner_start(&(RunnerOptions){cache, &load, do_nothing, ran_at}, &runner, &error));
    Job *later, *sooner;
    assert_true(runner_submit(runner, &(Job){.kind = &urgent, .due = due, .order = &(int){0}},
                              &later, &error));
    assert_true(
        runner_submit(runner, &(Job){.kind = &normal, .order = &(int){1}}, &sooner, &error));
    assert_true(runner_wait(runner, later, NULL, &error));
    assert_true(runner_wait(runner, sooner, NULL, &error));
    assert_true(ran_at[0] >= due && ran_at[1] < ran_at[0]);
    runner_free(runner);
    cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_waits_until_it_is_due_and_holds_up_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
