// Runs background jobs on two workers of low priority. Safe on any thread.
//
// - A collection's jobs run one at a time: by priority, and then as they were submitted.
// - A job above normal priority gets a worker at once, unless one as urgent is running. If such
//   jobs could take both workers, they could shut the others out.
// - Otherwise collections take turns. The older running job goes on undisturbed, and the newer
//   gives way to a waiting one after a time slice.
// - A job that gives way starts again from the beginning later, and then gets a longer slice.
//
// To add a kind of job, define a JobKind in jobs.c and submit it, from a request or from the tick.
#pragma once

#include "server/base/budget.h"
#include "server/cache/cache.h"

typedef struct Runner Runner;
typedef struct Job Job;

typedef enum { JOB_NORMAL, JOB_URGENT } JobPriority;

typedef struct {
    const char *name; // in the plural, for messages
    JobPriority priority;
    int limit;         // on how many of them a collection may have; 0 for none
    size_t order_size; // of the struct that says what one job is to do
    // Works on a worker, without any lock. It must report progress often, and fail with the code
    // "cancelled" when the report says to stop. It may then be run again.
    bool (*run)(void *context, const Job *job, const FacedProgress *progress, FacedError *error);
} JobKind;

struct Job {
    // The submitter sets these four.
    const JobKind *kind;
    int64_t collection; // 0 for a job of the whole server; those too run one at a time
    double due;         // on clock_seconds(): it starts no sooner; 0 for now
    const void *order;  // the runner keeps a copy

    atomic_bool cancelled; // it is to stop for good
    atomic_bool yielding;  // it is to stop, and start again later
    _Atomic double progress;

    // The runner's lock guards the rest.
    Job *next;
    enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED } state;
    bool awaited;
    double since;   // when it was queued or started, or its collection last had a turn
    double longest; // of its tries that gave way
    FacedError error;
};

// How requests and jobs share the cores.
typedef struct {
    int cores;
    atomic_int busy;           // enrolments and jobs under way, whose cores searches leave alone
    _Atomic double request_at; // when a request last began work on a face
} Load;

typedef struct {
    Cache *cache; // a running job stops when its collection is gone from it
    Load *load;
    // Called five times a second on a thread of its own, also while both workers are busy.
    void (*tick)(void *context);
    void *context; // for the tick and the jobs
} RunnerOptions;

// Sets `*runner` before the first tick. The caller frees it in any case.
bool runner_start(const RunnerOptions *options, Runner **runner, FacedError *error);
// Cancels every job and refuses new ones.
void runner_stop(Runner *runner);
// Stops it and waits for its threads. Accepts NULL.
void runner_free(Runner *runner);
// Fails once it has been stopped.
bool runner_accepts(Runner *runner, FacedError *error);

// Queues a copy of the job. If `awaited` is not NULL, the caller must pass it to runner_wait().
bool runner_submit(Runner *runner, const Job *job, Job **awaited, FacedError *error);
// Gives the job's outcome, and frees it. With a `client`, it cancels the job if the client leaves.
bool runner_wait(Runner *runner, Job *job, const BudgetShare *client, FacedError *error);
// Cancels the jobs of one kind and collection, or all jobs for the kind NULL.
void runner_cancel(Runner *runner, const JobKind *kind, int64_t collection);

typedef struct {
    int count;    // of those that are queued or running, and not cancelled
    bool running; // one of them is, and has got so far:
    double progress;
} JobCount;

JobCount runner_count(Runner *runner, const JobKind *kind, int64_t collection);
