// A round of work may last only microseconds, less than it takes to wake a thread. So a thread that
// runs out of tasks watches for a moment before it sleeps.
// A caller never waits for a helper to arrive, only for the tasks that helpers have begun.
#include "core/base/crew.h"

#include "core/base/common.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

// A helper watches for a few hundred microseconds, and yields its core as it does. A caller watches
// for about sixty, and must not yield: on a busy machine that would cost a time slice in each
// round.
enum { HELPER_WATCHES = 1000, CALLER_WATCHES = 200000 };

static const size_t caller_sleeps = (size_t)1 << 31;

typedef struct {
    uint32_t first, end;
} Range;

struct FacedCrew {
    // What changes in each round has a cache line to itself, since cores are slow to pass one on.
    struct {
        _Alignas(64) atomic_int callers;
        atomic_int sleepers;
        atomic_bool lent;
        _Atomic Range untaken;
        atomic_size_t unfinished; // with a bit set while the caller sleeps
        // Whoever has taken a task of the round may read these.
        FacedTask *task;
        void *context;
    };
    atomic_int cores, numbered;
    int helper_count;
    atomic_bool stopping;
    pthread_t helpers[FACED_MAX_CREW - 1];
    sem_t wake, finished;
};

// Takes half of a thread's share of what is left, so that takings are few and end together.
static Range take_tasks(FacedCrew *crew, bool from_end) {
    Range left = crew->untaken;
    while (left.first < left.end) {
        const uint32_t count = FACED_MAX((left.end - left.first) / (2 * crew->helper_count + 2), 1);
        const uint32_t cut = from_end ? left.end - count : left.first + count;
        const Range lower = {left.first, cut}, upper = {cut, left.end};
        if (atomic_compare_exchange_weak(&crew->untaken, &left, from_end ? lower : upper))
            return from_end ? upper : lower;
    }
    return left;
}

// Runs tasks until none is left to take, and returns their number.
static size_t work(FacedCrew *crew, bool from_end) {
    size_t done = 0;
    for (Range taken; taken = take_tasks(crew, from_end), taken.first < taken.end;)
        for (size_t i = taken.first; i < taken.end; i++, done++)
            crew->task(crew->context, i);
    return done;
}

static void wait_for(sem_t *signal) {
    while (sem_wait(signal) != 0) // interrupted
        ;
}

static void wake_sleepers(FacedCrew *crew) {
    for (int asleep = atomic_exchange(&crew->sleepers, 0); asleep > 0; asleep--)
        sem_post(&crew->wake);
}

// For this many helpers.
static bool has_room(const FacedCrew *crew, int helpers) {
    return !crew->stopping && crew->callers + helpers <= crew->cores;
}

static bool has_tasks(const FacedCrew *crew) {
    const Range left = crew->untaken;
    return left.first < left.end;
}

static void *help(void *context) {
    FacedCrew *crew = context;
    const int number = ++crew->numbered;
    while (!crew->stopping) {
        crew->sleepers++;
        if (has_room(crew, number) && has_tasks(crew)) // a round began, and may not have seen us
            wake_sleepers(crew);
        wait_for(&crew->wake);
        for (int idle = 0; idle < HELPER_WATCHES && has_room(crew, number); idle++) {
            const size_t done = work(crew, true);
            if (done && atomic_fetch_sub(&crew->unfinished, done) - done == caller_sleeps)
                sem_post(&crew->finished);
            idle = done ? 0 : idle;
            sched_yield();
        }
    }
    return NULL;
}

FacedCrew *faced_crew_new(int cores, FacedError *error) {
    FacedCrew *crew = aligned_alloc(_Alignof(FacedCrew), sizeof *crew);
    if (!crew) {
        faced_out_of_memory(error);
        return NULL;
    }
    *crew = (FacedCrew){.cores = cores};
    sem_init(&crew->wake, 0, 0);
    sem_init(&crew->finished, 0, 0);
    // A helper that cannot start costs only speed.
    while (crew->helper_count + 1 < FACED_MIN(cores, FACED_MAX_CREW) &&
           pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew) == 0)
        crew->helper_count++;
    return crew;
}

void faced_crew_free(FacedCrew *crew) {
    if (!crew)
        return;
    crew->stopping = true;
    for (int i = 0; i < crew->helper_count; i++)
        sem_post(&crew->wake);
    for (int i = 0; i < crew->helper_count; i++)
        pthread_join(crew->helpers[i], NULL);
    sem_destroy(&crew->wake);
    sem_destroy(&crew->finished);
    free(crew);
}

int faced_crew_cores(const FacedCrew *crew) {
    return crew ? crew->cores : 1;
}

void faced_crew_set_cores(FacedCrew *crew, int cores) {
    if (crew && crew->cores != cores)
        crew->cores = cores;
}

int faced_crew_size(const FacedCrew *crew) {
    if (!crew || crew->lent)
        return 1;
    const int idle_cores = crew->cores - crew->callers;
    return FACED_MAX(1, FACED_MIN(idle_cores, crew->helper_count + 1));
}

int faced_crew_seat(const FacedCrew *crew) {
    for (int i = 0; crew && i < crew->helper_count; i++)
        if (pthread_equal(crew->helpers[i], pthread_self()))
            return i + 1;
    return 0;
}

static void wait_for_helpers(FacedCrew *crew) {
    for (int i = 0; i < CALLER_WATCHES && crew->unfinished; i++)
        ;
    if (crew->unfinished && atomic_fetch_or(&crew->unfinished, caller_sleeps))
        wait_for(&crew->finished);
}

static void lead_round(FacedCrew *crew, size_t count, FacedTask *task, void *context) {
    crew->task = task;
    crew->context = context;
    crew->unfinished = count;
    crew->untaken = (Range){0, (uint32_t)count};
    wake_sleepers(crew);
    crew->unfinished -= work(crew, false);
    wait_for_helpers(crew);
}

void faced_crew_share(FacedCrew *crew, size_t count, FacedTask *task, void *context) {
    const bool core_is_idle = crew && ++crew->callers < crew->cores;
    if (core_is_idle && count > 1 && !atomic_exchange(&crew->lent, true)) {
        lead_round(crew, count, task, context);
        crew->lent = false;
    } else {
        for (size_t i = 0; i < count; i++)
            task(context, i);
    }
    if (crew)
        crew->callers--;
}

typedef struct {
    FacedFallibleTask *task;
    void *context;
    FacedError *error;
    atomic_bool failed;
} Trial;

static void try_task(void *context, size_t index) {
    Trial *trial = context;
    FacedError error;
    if (!trial->failed && !trial->task(trial->context, index, &error) &&
        !atomic_exchange(&trial->failed, true))
        *trial->error = error;
}

bool faced_crew_try(FacedCrew *crew, size_t count, FacedFallibleTask *task, void *context,
                    FacedError *error) {
    Trial trial = {task, context, error, false};
    faced_crew_share(crew, count, try_task, &trial);
    return !trial.failed;
}
