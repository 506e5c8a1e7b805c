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
    WORKERS = 2,
    MAX_REQUESTED = 32, // for each collection
    MAX_CORES = 4,      // of one run, each of which may hold one of the store's readers
    NICENESS = 10,
    RETRY_SECONDS = 10,
    SCRUB_SECONDS = 30,
    SLICE_SECONDS = 2,
    RECOVERY_PAUSE = 20, // times as long as the last try, since a broken network is slow to fail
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
    atomic_bool yielding; // it is to stop, and start again later
    _Atomic double progress;
    FacedError error;
    int64_t changes; // of the collection, when the run was ordered
    double since;    // when it came to its state, or its collection last had a turn
    double longest;  // of its tries that gave way
} Run;

struct Trainer {
    Service *service;
    pthread_t threads[WORKERS + 1]; // the workers, and the one that watches the time
    int thread_count;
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

// Of the collection's runs that wait or run.
static int count_active(Trainer *trainer, int64_t collection, TrainingCause cause) {
    int count = 0;
    for (const Run *run = trainer->runs; run; run = run->next)
        count += run->order.collection == collection && run->order.cause == cause &&
                 run->state != RUN_FAILED;
    return count;
}

static Run *add_run(Trainer *trainer, const TrainingOrder *order, int64_t changes) {
    Run *run = malloc(sizeof *run), **link = &trainer->runs;
    if (!run)
        return NULL;
    *run = (Run){.order = *order, .references = 1, .changes = changes, .since = clock_seconds()};
    while (*link)
        link = &(*link)->next;
    *link = run;
    pthread_cond_broadcast(&trainer->changed);
    return run;
}

// The seconds until the collection is due for a run with this cause.
static double delay_of(Trainer *trainer, const GalleryStatus *gallery, TrainingCause cause) {
    double now = clock_seconds();
    double delay =
        cause == TRAINING_ERASURE
            ? schedule_erasure(gallery, trainer->service->options.erasure_seconds, now, time(NULL))
            : schedule_training(gallery, now);
    const Run *failed = find_run(trainer, gallery->record.id, RUN_FAILED);
    if (!failed || failed->order.cause == TRAINING_REQUESTED)
        return delay;
    // A gallery that does not suit its method will not until it changes.
    if (failed->error.kind == FACED_UNUSABLE && !gallery->tainted && !gallery->faulty)
        return failed->changes == gallery->record.changes ? INFINITY : delay;
    return fmax(delay, failed->since + RETRY_SECONDS - now);
}

static void schedule_collection(Trainer *trainer, const GalleryStatus *gallery) {
    int64_t id = gallery->record.id;
    TrainingOrder order = {id, .actor = {"automatic"},
                           .model_sequence = gallery->record.model.sequence};
    if (delay_of(trainer, gallery, TRAINING_ERASURE) <= 0 &&
        !count_active(trainer, id, TRAINING_ERASURE))
        order.cause = TRAINING_ERASURE;
    else if (delay_of(trainer, gallery, TRAINING_AUTOMATIC) <= 0 &&
             !find_run(trainer, id, RUN_RUNNING) && !find_run(trainer, id, RUN_QUEUED))
        order.cause = TRAINING_AUTOMATIC;
    else
        return;
    add_run(trainer, &order, gallery->record.changes);
}

static void schedule_due(Trainer *trainer) {
    int64_t id = 0;
    for (Gallery *gallery; (gallery = mirror_gallery_after(trainer->service->mirror, id));) {
        id = gallery->id;
        GalleryStatus status = gallery_status(gallery);
        gallery_release(gallery);
        schedule_collection(trainer, &status);
    }
}

static bool erases(const Run *run) {
    return run->order.cause == TRAINING_ERASURE;
}

// A collection's runs go one at a time: erasures first, and otherwise as they were ordered.
static bool is_ready(Trainer *trainer, const Run *run) {
    bool ready = run->state == RUN_QUEUED, earlier = true;
    for (const Run *other = trainer->runs; other && ready; other = other->next)
        if (other == run)
            earlier = false;
        else if (other->order.collection == run->order.collection && other->state != RUN_FAILED)
            ready = other->state == RUN_QUEUED &&
                    (erases(other) == erases(run) ? !earlier : erases(run));
    return ready;
}

// Erasures are sure of one worker. If they could take both, they could shut all training out.
static bool is_urgent(Trainer *trainer, const Run *run) {
    bool urgent = erases(run);
    for (const Run *other = trainer->runs; other && urgent; other = other->next)
        urgent = other->state != RUN_RUNNING || !erases(other);
    return urgent;
}

static Run *next_queued(Trainer *trainer) {
    Run *next = NULL;
    for (Run *run = trainer->runs; run; run = run->next) {
        if (!is_ready(trainer, run))
            continue;
        if (is_urgent(trainer, run))
            return run;
        if (!next || run->since < next->since)
            next = run;
    }
    return next;
}

// NULL if a worker is free.
static Run *newest_running(Trainer *trainer) {
    Run *newest = NULL;
    int count = 0;
    for (Run *run = trainer->runs; run; run = run->next)
        if (run->state == RUN_RUNNING && (count++ == 0 || run->since > newest->since))
            newest = run;
    return count == WORKERS ? newest : NULL;
}

// Runs that displace each other get ever longer slices, so each comes to its end.
static bool displaces(Trainer *trainer, const Run *waiting, const Run *running) {
    return is_urgent(trainer, waiting) ||
           ((erases(waiting) || !erases(running)) &&
            clock_seconds() > running->since + SLICE_SECONDS + 2 * waiting->longest);
}

static bool has_lost_collection(Trainer *trainer, const Run *run) {
    FacedError ignored;
    Gallery *gallery =
        mirror_gallery_by_id(trainer->service->mirror, run->order.collection, &ignored);
    gallery_release(gallery);
    return !gallery;
}

// Asks the runs that are in the way to yield.
static void make_way(Trainer *trainer) {
    Run *newest = newest_running(trainer);
    for (Run *run = trainer->runs; run; run = run->next)
        if (run->state == RUN_RUNNING) {
            if (has_lost_collection(trainer, run) ||
                (!erases(run) && count_active(trainer, run->order.collection, TRAINING_ERASURE)))
                run->yielding = true;
        } else if (newest && is_ready(trainer, run) && displaces(trainer, run, newest)) {
            newest->yielding = true;
        }
}

typedef struct {
    const Service *service;
    Run *run;
    FacedPool *pool;
} Watch;

// Even at a low priority, a thread that shares a core with requests holds some up for a time slice.
static int cores_for_training(const Service *service) {
    bool quiet = clock_seconds() > service->entered_at + QUIET_SECONDS;
    return FACED_MIN(service->options.threads / (quiet ? 1 : 2), MAX_CORES);
}

static bool report(void *context, double fraction) {
    const Watch *watch = context;
    faced_pool_set_cores(watch->pool, cores_for_training(watch->service));
    watch->run->progress = fraction;
    return !watch->run->cancelled && !watch->run->yielding;
}

static bool scrub(Trainer *trainer, double deadline, FacedError *error) {
    trainer->unscrubbed = false;
    bool ok = store_scrub(trainer->service->store, deadline, error);
    if (!ok)
        trainer->unscrubbed = true;
    return ok;
}

static bool was_stopped(const Run *run) {
    return strcmp(run->error.code, "cancelled") == 0;
}

static void conclude(Trainer *trainer, Run *run, bool ok) {
    Run *earlier_failure = find_run(trainer, run->order.collection, RUN_FAILED);
    if (earlier_failure)
        remove_run(trainer, earlier_failure);
    run->state = ok ? RUN_DONE : RUN_FAILED;
    if (ok || run->cancelled || run->error.kind == FACED_NOT_FOUND ||
        (run->order.cause == TRAINING_AUTOMATIC && was_stopped(run))) {
        remove_run(trainer, run);
    } else {
        metrics_count(METRIC_TRAININGS_FAILED);
        log_message(LOG_LEVEL_WARNING, "Training failed: %s", run->error.message);
    }
}

// The collection goes to the back of the queue, however many runs it has waiting.
static void end_turn(Trainer *trainer, Run *run, bool ok) {
    double now = clock_seconds();
    run->longest = fmax(run->longest, now - run->since);
    for (Run *other = trainer->runs; other; other = other->next)
        if (other->order.collection == run->order.collection)
            other->since = now;
    if (!ok && run->yielding && !run->cancelled && was_stopped(run)) {
        run->state = RUN_QUEUED;
        run->yielding = false;
        run->progress = 0;
    } else {
        conclude(trainer, run, ok);
    }
    pthread_cond_broadcast(&trainer->changed);
}

static void execute(Trainer *trainer, Run *run) {
    run->state = RUN_RUNNING;
    double started = run->since = clock_seconds();
    pthread_mutex_unlock(&trainer->lock);
    FacedError error;
    bool erased = false;
    Service *service = trainer->service;
    service->busy++;
    // Made here, its helpers have this thread's low priority.
    Watch watch = {service, run,
                   faced_pool_new(FACED_MIN(service->options.threads, MAX_CORES), &error)};
    bool ok =
        watch.pool && training_run(service, &run->order,
                                   &(FacedProgress){report, &watch, watch.pool}, &erased, &error);
    faced_pool_free(watch.pool);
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
    end_turn(trainer, run, ok);
    pthread_mutex_unlock(&trainer->lock);
    malloc_trim(0); // a run frees far more than requests will reuse
    pthread_mutex_lock(&trainer->lock);
}

static void *work(void *context) {
    Trainer *trainer = context;
    setpriority(PRIO_PROCESS, gettid(), NICENESS); // on Linux, of this thread alone
    pthread_mutex_lock(&trainer->lock);
    for (Run *run; (run = next_queued(trainer)) || !trainer->stopped;)
        if (run)
            execute(trainer, run);
        else
            pthread_cond_wait(&trainer->changed, &trainer->lock);
    pthread_mutex_unlock(&trainer->lock);
    return NULL;
}

// Finishes what a failure, or a crash before this start, left undone, and notices changed files.
static void tidy(Trainer *trainer, double *recover_at) {
    Service *service = trainer->service;
    FacedError ignored;
    store_check(service->store, &ignored);
    if (trainer->unscrubbed)
        scrub(trainer, 0, &ignored);
    if (!service->follower)
        mirror_refresh(service->mirror, &ignored);
    double started = clock_seconds();
    if (started >= *recover_at) {
        mirror_recover(service->mirror);
        *recover_at = started + RECOVERY_PAUSE * (clock_seconds() - started);
    }
}

// On a thread of its own, so that it goes on while every worker is busy.
static void *keep_time(void *context) {
    Trainer *trainer = context;
    double tick_at = clock_seconds() + TICK_SECONDS, recover_at = 0;
    pthread_mutex_lock(&trainer->lock);
    while (!trainer->stopped) {
        if (clock_seconds() < tick_at) {
            clock_wait(&trainer->changed, &trainer->lock, tick_at);
            continue;
        }
        schedule_due(trainer);
        make_way(trainer);
        pthread_mutex_unlock(&trainer->lock);
        tidy(trainer, &recover_at);
        tick_at = clock_seconds() + TICK_SECONDS;
        pthread_mutex_lock(&trainer->lock);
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
    while (trainer->thread_count <= WORKERS &&
           pthread_create(&trainer->threads[trainer->thread_count], NULL,
                          trainer->thread_count < WORKERS ? work : keep_time, trainer) == 0)
        trainer->thread_count++;
    if (trainer->thread_count > WORKERS)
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
    for (int i = 0; i < trainer->thread_count; i++)
        pthread_join(trainer->threads[i], NULL);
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
        count_active(trainer, order->collection, order->cause) >= MAX_REQUESTED) {
        faced_error_set(error, FACED_UNAVAILABLE, "overloaded",
                        "%d training runs of this collection are waiting already. Try again later.",
                        MAX_REQUESTED);
        return NULL;
    }
    for (Run *run = trainer->runs; run; run = run->next)
        if (run->order.collection == order->collection && run->order.cause == TRAINING_AUTOMATIC)
            run->cancelled = true;
    Run *run = add_run(trainer, order, 0);
    if (!run)
        faced_out_of_memory(error);
    make_way(trainer);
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
    TrainingOrder order = {gallery->id, TRAINING_REQUESTED, call->key->id, .change = *spec};
    FacedRecipe recipe;
    return spec_resolve(&order.change, call->service->networks, &recipe, call->error) &&
           (!*spec->options.method ||
            faced_train_options_check(&spec->options, faced_recipe_shape(&recipe), call->error)) &&
           submit(call, &order, wait);
}

bool trainer_change(const Call *call, const Gallery *gallery, const ModelSpec *spec,
                    const PolicyChange *policy) {
    TrainingOrder order = {gallery->id,     TRAINING_REQUESTED,    call->key->id,
                           .change = *spec, .keeps_options = true, .policy = *policy};
    FacedRecipe recipe;
    return spec_resolve(&order.change, call->service->networks, &recipe, call->error) &&
           submit(call, &order, true);
}

static bool replace_exposing_model(const Call *call, int64_t collection) {
    if (!mirror_refresh(call->service->mirror, call->error))
        return false;
    FacedError deleted;
    Gallery *gallery = mirror_gallery_by_id(call->service->mirror, collection, &deleted);
    bool exposing = gallery && gallery_status(gallery).exposing;
    bool can_train = exposing && (gallery->mendable || gallery_usable(gallery, call->error));
    gallery_release(gallery);
    TrainingOrder order = {collection, TRAINING_ERASURE, .actor = call->key->id};
    return !exposing || (can_train && submit(call, &order, true));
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
    else if (isfinite(delay_of(trainer, gallery, TRAINING_AUTOMATIC)) ||
             isfinite(delay_of(trainer, gallery, TRAINING_ERASURE)))
        status = (TrainingStatus){.state = "scheduled", .automatic = true};
    pthread_mutex_unlock(&trainer->lock);
    return status;
}
