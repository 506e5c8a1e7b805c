// What is due follows from the galleries' state at each tick, so no schedule has to be stored, and
// work that a crash interrupted is found again.
#include "server/jobs/jobs.h"

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    // Up to this size any change is worth a run. Beyond it, runs are a constant factor apart in
    // size, so their total cost is linear in the gallery.
    SMALL_GALLERY = 400,
    FACES_PER_CHANGE = 4,
    QUIET_SECONDS = 1,     // after the last change, so that a burst of them costs one run
    PATIENCE_SECONDS = 30, // if the changes never pause
    RETRY_SECONDS = 10,
    MAX_WAITING = 32,    // of each collection's requests for one kind of job
    SCRUB_SECONDS = 30,  // for which a deletion waits for readers to leave the files
    RECOVERY_PAUSE = 20, // times as long as the last try, since a broken network is slow to fail
};

// A collection's last run, if it failed.
typedef struct Failure {
    struct Failure *next;
    TrainingOrder order;
    FacedError error;
    double at;
} Failure;

struct Jobs {
    Cache *cache;
    Runner *runner;
    int erasure_seconds;
    atomic_bool unscrubbed; // deleted data may still be in the files
    double recover_at;      // belongs to the tick

    // Guards the failures. It is also held from deciding on a run to submitting it.
    pthread_mutex_t lock;
    Failure *failures;
};

// The link that holds the collection's failure, or the one that ends the list.
static Failure **find_failure(Jobs *jobs, int64_t collection) {
    Failure **link = &jobs->failures;
    while (*link && (*link)->order.collection != collection)
        link = &(*link)->next;
    return link;
}

static bool run_training(void *context, const Job *job, const FacedProgress *progress,
                         FacedError *error) {
    Jobs *jobs = context;
    const TrainingOrder *order = job->order;
    double started = clock_seconds();
    bool erased = false;
    bool ok = training_run(jobs->cache, order, jobs->erasure_seconds, progress, &erased, error);
    if (erased)
        jobs->unscrubbed = true;
    bool stopped = !ok && strcmp(error->code, "cancelled") == 0;
    if (stopped && job->yielding)
        return false;

    bool failed = !ok && !job->cancelled && error->kind != FACED_NOT_FOUND &&
                  !(stopped && order->cause == TRAINING_AUTOMATIC);
    if (ok) {
        metrics_stage(METRIC_STAGE_TRAIN, started);
        metrics_count(METRIC_TRAININGS_DONE);
    } else if (failed) {
        metrics_count(METRIC_TRAININGS_FAILED);
        log_message(LOG_LEVEL_WARNING, "Training failed: %s", error->message);
    }
    pthread_mutex_lock(&jobs->lock);
    Failure **link = find_failure(jobs, order->collection), *earlier = *link;
    Failure *rest = earlier ? earlier->next : NULL,
            *failure = failed ? malloc(sizeof *failure) : NULL;
    if (failure)
        *failure = (Failure){rest, *order, *error, clock_seconds()};
    *link = failure ? failure : rest;
    free(earlier);
    pthread_mutex_unlock(&jobs->lock);
    return ok;
}

static bool run_preview(void *context, const Job *job, const FacedProgress *progress,
                        FacedError *error) {
    const Jobs *jobs = context;
    return preview_run(jobs->cache, job->order, progress, error);
}

// By their TrainingCause.
static const JobKind TRAINING[] = {
    [TRAINING_AUTOMATIC] = {"automatic runs", JOB_NORMAL, 0, sizeof(TrainingOrder), run_training},
    [TRAINING_ERASURE] = {"erasures", JOB_URGENT, 0, sizeof(TrainingOrder), run_training},
    [TRAINING_REQUESTED] = {"training runs", JOB_NORMAL, MAX_WAITING, sizeof(TrainingOrder),
                            run_training},
};
static const JobKind PREVIEW = {"previews", JOB_NORMAL, MAX_WAITING, sizeof(PreviewOrder),
                                run_preview};

// The seconds until the collection is due for an automatic run or an erasure. Infinite if nothing
// calls for one, or this daemon cannot do it. Needs the lock.
static double seconds_until(Jobs *jobs, const GalleryStatus *gallery, TrainingCause cause) {
    const CollectionRecord *record = &gallery->record;
    const bool faulty = gallery->fault.code;
    if (faulty && !gallery->mendable)
        return INFINITY;
    double now = clock_seconds(), due = INFINITY;
    double settled =
        fmin(gallery->changed_at + QUIET_SECONDS, gallery->unsettled_at + PATIENCE_SECONDS);
    if (cause == TRAINING_AUTOMATIC) {
        int64_t enough = FACED_MAX(1, (record->model.faces - SMALL_GALLERY) / FACES_PER_CHANGE);
        if (faulty)
            due = now;
        else if (policy_allows_training(&record->policy) &&
                 record->changes - record->model.changes >= enough)
            due = settled;
    } else if (gallery->tainted) {
        // The second half of the period is for the run itself.
        due = now + (double)(record->erased_at - time(NULL)) + jobs->erasure_seconds / 2.0;
        // The deleting request replaces such a model, but it may have failed or run elsewhere.
        if (gallery->exposing)
            due = fmin(due, settled);
    }

    const Failure *failure = *find_failure(jobs, record->id);
    if (!failure || failure->order.cause == TRAINING_REQUESTED)
        return due - now;
    // A gallery that does not suit its method will not until it changes.
    if (failure->error.kind == FACED_UNUSABLE && !gallery->tainted && !faulty)
        return failure->order.changes == record->changes ? INFINITY : due - now;
    return fmax(due, failure->at + RETRY_SECONDS) - now;
}

static Job job_for(const TrainingOrder *order) {
    return (Job){.kind = &TRAINING[order->cause], .collection = order->collection, .order = order};
}

static void schedule_training(Jobs *jobs, int64_t id) {
    pthread_mutex_lock(&jobs->lock);
    int counts[FACED_COUNT(TRAINING)], total = 0;
    for (size_t cause = 0; cause < FACED_COUNT(TRAINING); cause++)
        total += counts[cause] = runner_count(jobs->runner, &TRAINING[cause], id).count;
    // Looked up after the count, so that it shows the work of a run that has just ended.
    FacedError ignored;
    Gallery *gallery = cache_gallery_by_id(jobs->cache, id, &ignored);
    if (gallery) {
        GalleryStatus status = gallery_status(gallery);
        bool erase =
            !counts[TRAINING_ERASURE] && seconds_until(jobs, &status, TRAINING_ERASURE) <= 0;
        TrainingOrder order = {.collection = id,
                               .cause = erase ? TRAINING_ERASURE : TRAINING_AUTOMATIC,
                               .actor = {"automatic"},
                               .model_sequence = status.record.model.sequence,
                               .changes = status.record.changes};
        Job job = job_for(&order);
        if (erase || (!total && seconds_until(jobs, &status, TRAINING_AUTOMATIC) <= 0))
            runner_submit(jobs->runner, &job, NULL, &ignored);
    }
    pthread_mutex_unlock(&jobs->lock);
    gallery_release(gallery);
}

static bool scrub(Jobs *jobs, double deadline, FacedError *error) {
    jobs->unscrubbed = false;
    bool ok = store_scrub(cache_store(jobs->cache), deadline, error);
    if (!ok)
        jobs->unscrubbed = true;
    return ok;
}

static void tick(void *context) {
    Jobs *jobs = context;
    Cache *cache = jobs->cache;
    for (Gallery *gallery = NULL; (gallery = cache_next(cache, gallery));)
        schedule_training(jobs, gallery->id);

    // Finishes what a failure or an earlier crash left undone, and notices changed files.
    FacedError ignored;
    store_check(cache_store(cache), &ignored);
    if (jobs->unscrubbed)
        scrub(jobs, 0, &ignored);
    if (!store_is_shared(cache_store(cache)))
        cache_refresh(cache, &ignored);
    double started = clock_seconds();
    if (started >= jobs->recover_at) {
        cache_recover(cache);
        jobs->recover_at = started + RECOVERY_PAUSE * (clock_seconds() - started);
    }
}

Jobs *jobs_start(Cache *cache, Load *load, int erasure_seconds, FacedError *error) {
    Jobs *jobs = faced_allocate(sizeof *jobs, error);
    if (!jobs)
        return NULL;
    *jobs = (Jobs){.cache = cache,
                   .erasure_seconds = erasure_seconds,
                   .unscrubbed = true,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    if (runner_start(&(RunnerOptions){cache, load, tick, jobs}, &jobs->runner, error))
        return jobs;
    jobs_free(jobs);
    return NULL;
}

void jobs_free(Jobs *jobs) {
    if (!jobs)
        return;
    runner_free(jobs->runner);
    for (Failure *next; jobs->failures; jobs->failures = next) {
        next = jobs->failures->next;
        free(jobs->failures);
    }
    free(jobs);
}

Runner *jobs_runner(const Jobs *jobs) {
    return jobs->runner;
}

bool jobs_train(Jobs *jobs, const TrainingOrder *order, bool wait, FacedError *error) {
    Job job = job_for(order), *awaited = NULL;
    pthread_mutex_lock(&jobs->lock);
    runner_cancel(jobs->runner, &TRAINING[TRAINING_AUTOMATIC], order->collection);
    bool ok = runner_submit(jobs->runner, &job, wait ? &awaited : NULL, error);
    pthread_mutex_unlock(&jobs->lock);
    return ok && (!wait || runner_wait(jobs->runner, awaited, NULL, error));
}

bool jobs_preview(Jobs *jobs, const PreviewOrder *order, const BudgetShare *client,
                  FacedError *error) {
    Job job = {.kind = &PREVIEW, .collection = order->collection, .order = order}, *awaited;
    return runner_submit(jobs->runner, &job, &awaited, error) &&
           runner_wait(jobs->runner, awaited, client, error);
}

bool jobs_erase(Jobs *jobs, int64_t collection, IdText actor, FacedError *error) {
    FacedError cause, deleted;
    bool ok = cache_refresh(jobs->cache, &cause);
    Gallery *gallery = ok ? cache_gallery_by_id(jobs->cache, collection, &deleted) : NULL;
    bool exposing = gallery && gallery_status(gallery).exposing;
    if (exposing)
        ok = gallery->mendable || gallery_usable(gallery, &cause);
    gallery_release(gallery);
    TrainingOrder order = {.collection = collection, .cause = TRAINING_ERASURE, .actor = actor};
    if (ok && exposing)
        ok = jobs_train(jobs, &order, true, &cause);
    if (ok && scrub(jobs, clock_seconds() + SCRUB_SECONDS, &cause))
        return true;
    jobs->unscrubbed = true;
    return faced_fail(error, FACED_UNAVAILABLE, "erasure_pending",
                      "The deletion took effect, but its traces are not erased yet; the server "
                      "keeps trying. %.280s",
                      cause.message);
}

TrainingStatus jobs_training_status(Jobs *jobs, const GalleryStatus *gallery) {
    TrainingStatus status = {0};
    pthread_mutex_lock(&jobs->lock);
    for (size_t cause = 0; cause < FACED_COUNT(TRAINING); cause++) {
        JobCount active = runner_count(jobs->runner, &TRAINING[cause], gallery->record.id);
        if (active.running || (active.count && !status.state))
            status = (TrainingStatus){.state = active.running ? "running" : "queued",
                                      .automatic = cause != TRAINING_REQUESTED,
                                      .progress = active.progress};
    }
    const Failure *failure = *find_failure(jobs, gallery->record.id);
    if (!status.state && failure) {
        status = (TrainingStatus){"failed", failure->order.cause != TRAINING_REQUESTED, 0,
                                  failure->error};
    } else if (!status.state) {
        status.automatic = isfinite(seconds_until(jobs, gallery, TRAINING_AUTOMATIC)) ||
                           isfinite(seconds_until(jobs, gallery, TRAINING_ERASURE));
        status.state = status.automatic ? "scheduled" : "idle";
    }
    pthread_mutex_unlock(&jobs->lock);
    return status;
}
