#include "server/service/trainer.h"

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/service/schedule.h"
#include "server/service/training.h"

#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    WORKERS = 2, // automatic runs take at most one, which leaves one for requests
    MAX_REQUESTED = 32,
    MAX_CORES = 4, // of one run, each of which may hold one of the store's readers
    NICENESS = 10,
    RETRY_SECONDS = 10,
    SCRUB_SECONDS = 30,
};

static const double TICK_SECONDS = 0.2, QUIET_SECONDS = 0.05;

// A run stays in the list while it waits or runs, and after a failure until the next run of its
// collection, to tell of the failure.
typedef struct Run {
    struct Run *next;
    TrainingOrder order;
    enum { RUN_QUEUED, RUN_RUNNING, RUN_DONE, RUN_FAILED } state;
    int references; // the list's, and a waiting request's
    atomic_bool cancelled;
    _Atomic double progress;
    FacedError error;
    int64_t changes; // of the collection, when the run was ordered
    double ended_at;
} Run;

struct Trainer {
    Service *service;
    pthread_t workers[WORKERS];
    int worker_count;
    atomic_bool unscrubbed; // deleted data may still be in the files

    pthread_mutex_t lock; // guards the rest, and the runs
    pthread_cond_t changed;
    Run *runs; // oldest first
    bool stopped;
};

static void release(Run *run) {
    if (--run->references == 0)
        free(run);
}

static void remove_run(Trainer *trainer, Run *run) {
    Run **link = &trainer->runs;
    while (*link != run)
        link = &(*link)->next;
    *link = run->next;
    release(run);
}

static Run *find_run(Trainer *trainer, int64_t collection, unsigned state) {
    Run *run = trainer->runs;
    while (run && (run->order.collection != collection || run->state != state))
        run = run->next;
    return run;
}

static int count_active(Trainer *trainer, TrainingCause cause) {
    int count = 0;
    for (const Run *run = trainer->runs; run; run = run->next)
        count += run->order.cause == cause && run->state != RUN_FAILED;
    return count;
}

static Run *add_run(Trainer *trainer, const TrainingOrder *order, int64_t changes) {
    Run *run = malloc(sizeof *run), **link = &trainer->runs;
    if (!run)
        return NULL;
    *run = (Run){.order = *order, .references = 1, .changes = changes};
    while (*link)
        link = &(*link)->next;
    *link = run;
    pthread_cond_broadcast(&trainer->changed);
    return run;
}

static double delay_of(Trainer *trainer, const GalleryStatus *gallery) {
    double now = clock_seconds();
    double delay =
        schedule_delay(gallery, trainer->service->options.erasure_seconds, now, time(NULL));
    const Run *failed = find_run(trainer, gallery->record.id, RUN_FAILED);
    if (!failed || failed->order.cause == TRAINING_REQUESTED)
        return delay;
    // A gallery that does not suit its method will not until it changes.
    if (failed->error.kind == FACED_UNUSABLE && !gallery->tainted)
        return failed->changes == gallery->record.changes ? INFINITY : delay;
    return fmax(delay, failed->ended_at + RETRY_SECONDS - now);
}

static void schedule_most_overdue(Trainer *trainer) {
    TrainingOrder order = {.cause = TRAINING_AUTOMATIC, .actor = {"automatic"}};
    int64_t id = 0, changes = 0;
    double least = 0;
    for (Gallery *gallery; (gallery = mirror_gallery_after(trainer->service->mirror, id));) {
        id = gallery->id;
        GalleryStatus status = gallery_status(gallery);
        double delay = gallery->fault.code ? INFINITY : delay_of(trainer, &status);
        if (delay <= least && !find_run(trainer, id, RUN_RUNNING)) {
            least = delay;
            order.collection = id;
            order.model_sequence = status.record.model.sequence;
            changes = status.record.changes;
        }
        gallery_release(gallery);
    }
    if (order.collection)
        add_run(trainer, &order, changes);
}

static Run *next_queued(Trainer *trainer) {
    Run *run = trainer->runs;
    while (run &&
           (run->state != RUN_QUEUED || find_run(trainer, run->order.collection, RUN_RUNNING)))
        run = run->next;
    return run;
}

typedef struct {
    const Service *service;
    Run *run;
    FacedCrew *crew;
} Watch;

// Even at a low priority, a thread that shares a core with requests holds some up for a time slice.
static int cores_for_training(const Service *service) {
    bool quiet = clock_seconds() > service->entered_at + QUIET_SECONDS;
    return FACED_MIN(service->options.threads / (quiet ? 1 : 2), MAX_CORES);
}

static bool report(void *context, double fraction) {
    const Watch *watch = context;
    faced_crew_set_cores(watch->crew, cores_for_training(watch->service));
    watch->run->progress = fraction;
    return !watch->run->cancelled;
}

static bool scrub(Trainer *trainer, double deadline, FacedError *error) {
    trainer->unscrubbed = false;
    bool ok = store_scrub(trainer->service->store, deadline, error);
    if (!ok)
        trainer->unscrubbed = true;
    return ok;
}

static void conclude(Trainer *trainer, Run *run, bool ok) {
    Run *earlier_failure = find_run(trainer, run->order.collection, RUN_FAILED);
    if (earlier_failure)
        remove_run(trainer, earlier_failure);
    run->state = ok ? RUN_DONE : RUN_FAILED;
    run->ended_at = clock_seconds();
    if (ok || run->cancelled || run->error.kind == FACED_NOT_FOUND) {
        remove_run(trainer, run);
    } else {
        metrics_count(METRIC_TRAININGS_FAILED);
        log_message(LOG_LEVEL_WARNING, "Training failed: %s", run->error.message);
    }
    pthread_cond_broadcast(&trainer->changed);
}

static void execute(Trainer *trainer, Run *run) {
    run->state = RUN_RUNNING;
    pthread_mutex_unlock(&trainer->lock);
    double started = clock_seconds();
    FacedError error;
    bool erased = false;
    Service *service = trainer->service;
    service->busy++;
    // Made here, its helpers have this thread's low priority.
    Watch watch = {service, run,
                   faced_crew_new(FACED_MIN(service->options.threads, MAX_CORES), &error)};
    bool ok =
        watch.crew && training_run(service, &run->order,
                                   &(FacedProgress){report, &watch, watch.crew}, &erased, &error);
    faced_crew_free(watch.crew);
    service->busy--;
    if (erased)
        trainer->unscrubbed = true;
    if (ok) {
        metrics_stage(METRIC_STAGE_TRAIN, started);
        metrics_count(METRIC_TRAININGS_DONE);
    }
    pthread_mutex_lock(&trainer->lock);
    if (!ok)
        run->error = error;
    conclude(trainer, run, ok);
    pthread_mutex_unlock(&trainer->lock);
    malloc_trim(0); // a run frees far more than requests will reuse
    pthread_mutex_lock(&trainer->lock);
}

// Finishes what a failure, or a crash before this start, left undone.
static void tidy(Trainer *trainer) {
    pthread_mutex_unlock(&trainer->lock);
    FacedError ignored;
    if (trainer->unscrubbed)
        scrub(trainer, 0, &ignored);
    // Where there is a follower, requests should not wait on this thread's low priority.
    if (!trainer->service->follower)
        mirror_refresh(trainer->service->mirror, &ignored);
    pthread_mutex_lock(&trainer->lock);
}

static void *work(void *context) {
    Trainer *trainer = context;
    setpriority(PRIO_PROCESS, gettid(), NICENESS); // on Linux, of this thread alone
    pthread_mutex_lock(&trainer->lock);
    while (!trainer->stopped || next_queued(trainer)) {
        if (!next_queued(trainer) && count_active(trainer, TRAINING_AUTOMATIC) == 0)
            schedule_most_overdue(trainer);
        Run *run = next_queued(trainer);
        if (run)
            execute(trainer, run);
        else if (!clock_wait(&trainer->changed, &trainer->lock, clock_seconds() + TICK_SECONDS))
            tidy(trainer);
    }
    pthread_mutex_unlock(&trainer->lock);
    return NULL;
}

Trainer *trainer_start(Service *service, FacedError *error) {
    Trainer *trainer = malloc(sizeof *trainer);
    if (!trainer) {
        faced_out_of_memory(error);
        return NULL;
    }
    *trainer = (Trainer){.service = service,
                         .unscrubbed = true,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    while (trainer->worker_count < WORKERS &&
           pthread_create(&trainer->workers[trainer->worker_count], NULL, work, trainer) == 0)
        trainer->worker_count++;
    if (trainer->worker_count == WORKERS)
        return trainer;
    trainer_free(trainer);
    faced_out_of_memory(error);
    return NULL;
}

void trainer_stop(Trainer *trainer) {
    pthread_mutex_lock(&trainer->lock);
    trainer->stopped = true;
    for (Run *run = trainer->runs; run; run = run->next)
        run->cancelled = true;
    pthread_cond_broadcast(&trainer->changed);
    pthread_mutex_unlock(&trainer->lock);
}

void trainer_free(Trainer *trainer) {
    if (!trainer)
        return;
    trainer_stop(trainer);
    for (int i = 0; i < trainer->worker_count; i++)
        pthread_join(trainer->workers[i], NULL);
    while (trainer->runs)
        remove_run(trainer, trainer->runs);
    free(trainer);
}

static bool accepts(const Trainer *trainer, FacedError *error) {
    return !trainer->stopped || faced_fail(error, FACED_UNAVAILABLE, "shutting_down",
                                           "The server is stopping. Try again when it is back.");
}

bool trainer_accepts(Trainer *trainer, FacedError *error) {
    pthread_mutex_lock(&trainer->lock);
    bool ok = accepts(trainer, error);
    pthread_mutex_unlock(&trainer->lock);
    return ok;
}

static Run *enqueue(Trainer *trainer, const TrainingOrder *order, FacedError *error) {
    if (!accepts(trainer, error))
        return NULL;
    if (order->cause == TRAINING_REQUESTED &&
        count_active(trainer, order->cause) >= MAX_REQUESTED) {
        faced_error_set(error, FACED_UNAVAILABLE, "overloaded",
                        "%d training runs are waiting already. Try again later.", MAX_REQUESTED);
        return NULL;
    }
    for (Run *run = trainer->runs; run; run = run->next)
        if (run->order.collection == order->collection && run->order.cause == TRAINING_AUTOMATIC)
            run->cancelled = true;
    Run *run = add_run(trainer, order, 0);
    if (!run)
        faced_out_of_memory(error);
    return run;
}

static bool await(Trainer *trainer, Run *run, FacedError *error) {
    run->references++;
    while (run->state == RUN_QUEUED || run->state == RUN_RUNNING)
        pthread_cond_wait(&trainer->changed, &trainer->lock);
    bool ok = run->state == RUN_DONE;
    if (!ok && accepts(trainer, error))
        *error = run->error;
    release(run);
    return ok;
}

static bool submit(const Call *call, const TrainingOrder *order, bool wait) {
    Trainer *trainer = call->service->trainer;
    pthread_mutex_lock(&trainer->lock);
    Run *run = enqueue(trainer, order, call->error);
    bool ok = run && (!wait || await(trainer, run, call->error));
    pthread_mutex_unlock(&trainer->lock);
    return ok;
}

bool trainer_request(const Call *call, const Gallery *gallery, const ModelSpec *spec, bool wait) {
    TrainingOrder order = {gallery->id, TRAINING_REQUESTED, *spec, .actor = call->key->id};
    FacedRecipe recipe;
    return spec_resolve(&order.spec, call->service->networks, &recipe, call->error) &&
           (!*spec->options.method ||
            faced_train_options_check(&spec->options, faced_recipe_shape(&recipe), call->error)) &&
           submit(call, &order, wait);
}

static bool replace_exposing_model(const Call *call, int64_t collection) {
    if (!mirror_refresh(call->service->mirror, call->error))
        return false;
    FacedError deleted;
    Gallery *gallery = mirror_gallery_by_id(call->service->mirror, collection, &deleted);
    bool exposing = gallery && gallery_status(gallery).exposing;
    gallery_release(gallery);
    TrainingOrder order = {collection, TRAINING_ERASURE, .actor = call->key->id};
    return !exposing || submit(call, &order, true);
}

bool trainer_erase(const Call *call, int64_t collection) {
    Trainer *trainer = call->service->trainer;
    if (replace_exposing_model(call, collection) &&
        scrub(trainer, clock_seconds() + SCRUB_SECONDS, call->error))
        return true;
    trainer->unscrubbed = true;
    FacedError cause = *call->error;
    return faced_fail(call->error, FACED_UNAVAILABLE, "erasure_pending",
                      "The deletion took effect, but its traces are not erased yet; the server "
                      "keeps trying. %.280s",
                      cause.message);
}

TrainingStatus trainer_status(Trainer *trainer, const GalleryStatus *gallery) {
    int64_t id = gallery->record.id;
    pthread_mutex_lock(&trainer->lock);
    const Run *running = find_run(trainer, id, RUN_RUNNING);
    const Run *active =
        running && !running->cancelled ? running : find_run(trainer, id, RUN_QUEUED);
    const Run *failed = find_run(trainer, id, RUN_FAILED);
    TrainingStatus status = {.state = "idle"};
    if (active)
        status = (TrainingStatus){.state = active == running ? "running" : "queued",
                                  .automatic = active->order.cause != TRAINING_REQUESTED,
                                  .progress = active->progress};
    else if (failed)
        status = (TrainingStatus){"failed", failed->order.cause != TRAINING_REQUESTED,
                                  .error = failed->error};
    else if (isfinite(delay_of(trainer, gallery)))
        status = (TrainingStatus){.state = "scheduled", .automatic = true};
    pthread_mutex_unlock(&trainer->lock);
    return status;
}
