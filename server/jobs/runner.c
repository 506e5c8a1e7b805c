#include "server/jobs/runner.h"

#include "server/base/clock.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WORKERS = 2,
    MAX_CORES = 4, // of one job, each of which may hold one of the store's readers
    NICENESS = 10,
    SLICE_SECONDS = 2,
};

static const double TICK_SECONDS = 0.2;
// Requests count as arriving until this long after the last.
static const double QUIET_SECONDS = 0.05;

struct Runner {
    RunnerOptions options;
    pthread_t threads[WORKERS + 1]; // the workers, and the one that ticks
    int thread_count;

    pthread_mutex_t lock; // guards the rest; the static functions here need it
    pthread_cond_t changed;
    Job *jobs; // those that are queued or running, oldest first
    bool stopped;
};

static bool is_due(const Job *job) {
    return job->state == JOB_QUEUED && (!job->due || job->due <= clock_seconds());
}

// True if it is the next job of its collection, and none of that collection's is running.
static bool is_ready(const Runner *runner, const Job *job) {
    bool ready = is_due(job), older = true;
    for (const Job *other = runner->jobs; other && ready; other = other->next) {
        older &= other != job;
        if (other->collection != job->collection)
            continue;
        JobPriority own = job->kind->priority, theirs = other->kind->priority;
        bool goes_first = is_due(other) && (theirs == own ? older : theirs > own);
        ready = other->state != JOB_RUNNING && !goes_first;
    }
    return ready;
}

static bool jumps_queue(const Runner *runner, const Job *job) {
    for (const Job *other = runner->jobs; other; other = other->next)
        if (other->state == JOB_RUNNING && other->kind->priority >= job->kind->priority)
            return false;
    return job->kind->priority > JOB_NORMAL;
}

static Job *next_job(const Runner *runner) {
    Job *next = NULL;
    for (Job *job = runner->jobs; job; job = job->next) {
        if (!is_ready(runner, job))
            continue;
        if (jumps_queue(runner, job))
            return job;
        if (!next || job->since < next->since)
            next = job;
    }
    return next;
}

// Asks the running jobs that are in the way to yield.
static void make_way(const Runner *runner) {
    Job *newest = NULL;
    int running = 0;
    for (Job *job = runner->jobs; job; job = job->next) {
        if (job->state != JOB_RUNNING)
            continue;
        running++;
        if (!newest || job->since > newest->since)
            newest = job;
        // When it starts again, it fails with the proper error.
        Gallery *gallery =
            cache_gallery_by_id(runner->options.cache, job->collection, &(FacedError){0});
        if (job->collection && !gallery)
            job->yielding = true;
        gallery_release(gallery);
        for (const Job *other = runner->jobs; other; other = other->next)
            if (other->collection == job->collection && is_due(other) &&
                other->kind->priority > job->kind->priority)
                job->yielding = true;
    }
    for (const Job *job = runner->jobs; job && running == WORKERS; job = job->next) {
        // Jobs that displace each other get ever longer slices, so each comes to its end.
        bool slice_is_over = job->kind->priority >= newest->kind->priority &&
                             clock_seconds() > newest->since + SLICE_SECONDS + 2 * job->longest;
        if (is_ready(runner, job) && (slice_is_over || jumps_queue(runner, job)))
            newest->yielding = true;
    }
}

// The caller then frees the job, unless it is awaited.
static void finish(Runner *runner, Job *job, bool ok) {
    Job **link = &runner->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    job->state = ok ? JOB_DONE : JOB_FAILED;
    pthread_cond_broadcast(&runner->changed);
}

static void cancel(Runner *runner, Job *job) {
    job->cancelled = true;
    if (job->state == JOB_QUEUED)
        finish(runner, job,
               faced_fail(&job->error, FACED_UNAVAILABLE, "cancelled", "The job was cancelled."));
}

typedef struct {
    Job *job;
    const Load *load;
    FacedPool *pool;
} Execution;

static bool report(void *context, double fraction) {
    const Execution *execution = context;
    // Even at a low priority, a thread that shares a core with requests holds some of them up.
    bool quiet = clock_seconds() > execution->load->request_at + QUIET_SECONDS;
    int cores = execution->load->cores / (quiet ? 1 : 2);
    faced_pool_set_cores(execution->pool, FACED_MIN(cores, MAX_CORES));
    execution->job->progress = fraction;
    return !execution->job->cancelled && !execution->job->yielding;
}

// Lets go of the lock while the job runs.
static void execute(Runner *runner, Job *job) {
    job->state = JOB_RUNNING;
    job->since = clock_seconds();
    pthread_mutex_unlock(&runner->lock);
    Load *load = runner->options.load;
    load->busy++;
    // Made here, the pool's threads have this one's low priority.
    FacedError error = {0};
    FacedPool *pool = faced_pool_new(FACED_MIN(load->cores, MAX_CORES), &error);
    FacedProgress progress = {report, &(Execution){job, load, pool}, pool};
    bool ok = pool && job->kind->run(runner->options.context, job, &progress, &error);
    faced_pool_free(pool);
    load->busy--;
    pthread_mutex_lock(&runner->lock);

    // The collection goes to the back of the queue, however many jobs it has waiting.
    double now = clock_seconds();
    job->longest = fmax(job->longest, now - job->since);
    for (Job *other = runner->jobs; other; other = other->next)
        if (other->collection == job->collection)
            other->since = now;
    job->error = error;
    if (!ok && job->yielding && !job->cancelled && strcmp(error.code, "cancelled") == 0) {
        job->state = JOB_QUEUED;
        job->yielding = false;
        job->progress = 0;
        pthread_cond_broadcast(&runner->changed);
    } else {
        finish(runner, job, ok);
        if (!job->awaited)
            free(job);
    }
    pthread_mutex_unlock(&runner->lock);
    malloc_trim(0); // a job frees far more than requests will reuse
    pthread_mutex_lock(&runner->lock);
}

static void *work(void *context) {
    Runner *runner = context;
    setpriority(PRIO_PROCESS, gettid(), NICENESS); // on Linux, of this thread alone
    pthread_mutex_lock(&runner->lock);
    while (!runner->stopped) {
        Job *job = next_job(runner);
        if (job)
            execute(runner, job);
        else
            pthread_cond_wait(&runner->changed, &runner->lock);
    }
    pthread_mutex_unlock(&runner->lock);
    return NULL;
}

static void *keep_time(void *context) {
    Runner *runner = context;
    pthread_mutex_lock(&runner->lock);
    for (double tick_at = clock_seconds() + TICK_SECONDS; !runner->stopped;) {
        if (clock_seconds() < tick_at) {
            clock_wait(&runner->changed, &runner->lock, tick_at);
            continue;
        }
        make_way(runner);
        // Wakes the workers for jobs that have fallen due, and waiters to check on their clients.
        if (runner->jobs)
            pthread_cond_broadcast(&runner->changed);
        pthread_mutex_unlock(&runner->lock);
        runner->options.tick(runner->options.context);
        tick_at = clock_seconds() + TICK_SECONDS;
        pthread_mutex_lock(&runner->lock);
    }
    pthread_mutex_unlock(&runner->lock);
    return NULL;
}

bool runner_start(const RunnerOptions *options, Runner **runner, FacedError *error) {
    Runner *new = *runner = malloc(sizeof *new);
    if (!new)
        return faced_out_of_memory(error);
    *new = (Runner){.options = *options,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER};
    for (; new->thread_count <= WORKERS; new->thread_count++)
        if (pthread_create(&new->threads[new->thread_count], NULL,
                           new->thread_count < WORKERS ? work : keep_time, new) != 0)
            return faced_out_of_memory(error);
    return true;
}

void runner_cancel(Runner *runner, const JobKind *kind, int64_t collection) {
    pthread_mutex_lock(&runner->lock);
    for (Job *job = runner->jobs, *next; job; job = next) {
        next = job->next;
        if (kind && (job->kind != kind || job->collection != collection))
            continue;
        cancel(runner, job);
        if (job->state == JOB_FAILED && !job->awaited)
            free(job);
    }
    pthread_mutex_unlock(&runner->lock);
}

void runner_stop(Runner *runner) {
    pthread_mutex_lock(&runner->lock);
    runner->stopped = true;
    pthread_cond_broadcast(&runner->changed);
    pthread_mutex_unlock(&runner->lock);
    runner_cancel(runner, NULL, 0);
}

void runner_free(Runner *runner) {
    if (!runner)
        return;
    runner_stop(runner);
    for (int i = 0; i < runner->thread_count; i++)
        pthread_join(runner->threads[i], NULL);
    free(runner);
}

static bool accepts(const Runner *runner, FacedError *error) {
    return !runner->stopped || faced_fail(error, FACED_UNAVAILABLE, "shutting_down",
                                          "The server is stopping. Try again when it is back.");
}

bool runner_accepts(Runner *runner, FacedError *error) {
    pthread_mutex_lock(&runner->lock);
    bool ok = accepts(runner, error);
    pthread_mutex_unlock(&runner->lock);
    return ok;
}

static JobCount count_jobs(const Runner *runner, const JobKind *kind, int64_t collection) {
    JobCount found = {0};
    for (const Job *job = runner->jobs; job; job = job->next) {
        if (job->kind != kind || job->collection != collection || job->cancelled)
            continue;
        found.count++;
        if (job->state == JOB_RUNNING)
            found = (JobCount){found.count, true, job->progress};
    }
    return found;
}

JobCount runner_count(Runner *runner, const JobKind *kind, int64_t collection) {
    pthread_mutex_lock(&runner->lock);
    JobCount found = count_jobs(runner, kind, collection);
    pthread_mutex_unlock(&runner->lock);
    return found;
}

bool runner_submit(Runner *runner, const Job *job, Job **awaited, FacedError *error) {
    const JobKind *kind = job->kind;
    Job *copy = malloc(sizeof *copy + kind->order_size);
    if (!copy)
        return faced_out_of_memory(error);
    *copy = (Job){.kind = kind,
                  .collection = job->collection,
                  .due = job->due,
                  .order = memcpy(copy + 1, job->order, kind->order_size),
                  .awaited = awaited,
                  .since = fmax(clock_seconds(), job->due)};
    pthread_mutex_lock(&runner->lock);
    bool ok = accepts(runner, error);
    if (ok && kind->limit && count_jobs(runner, kind, job->collection).count >= kind->limit)
        ok = faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                        "%d %s of this collection are waiting already. Try again later.",
                        kind->limit, kind->name);
    if (ok) {
        Job **link = &runner->jobs;
        while (*link)
            link = &(*link)->next;
        *link = copy;
        if (awaited)
            *awaited = copy;
        make_way(runner);
        pthread_cond_broadcast(&runner->changed);
    } else {
        free(copy);
    }
    pthread_mutex_unlock(&runner->lock);
    return ok;
}

bool runner_wait(Runner *runner, Job *job, const BudgetShare *client, FacedError *error) {
    pthread_mutex_lock(&runner->lock);
    while (job->state == JOB_QUEUED || job->state == JOB_RUNNING)
        if (client && !job->cancelled && !budget_check(client, error))
            cancel(runner, job);
        else
            pthread_cond_wait(&runner->changed, &runner->lock);
    bool ok = job->state == JOB_DONE;
    if (!ok && accepts(runner, error) && (!client || budget_check(client, error)))
        *error = job->error;
    pthread_mutex_unlock(&runner->lock);
    free(job);
    return ok;
}
