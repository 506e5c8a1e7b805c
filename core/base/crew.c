// A round of work may last only microseconds, less than it takes to wake a thread. So a thread that
// runs out of tasks watches for a moment before it sleeps, and yields its core as it does.
// A caller never waits for a helper to arrive, only for the tasks that helpers have begun.
#include "core/base/crew.h"

#include "core/base/common.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { WATCHES = 1000 }; // a few hundred microseconds

typedef struct {
    uint32_t first, end;
} Range;

struct FacedCrew {
    int cores, helper_count;
    pthread_t helpers[FACED_MAX_CREW - 1];
    atomic_int callers, numbered, sleepers;
    atomic_bool lent, stopping;
    sem_t wake, finished;
    // The round. Whoever has taken one of its tasks may read the last two.
    _Atomic Range untaken;
    atomic_size_t unfinished;
    FacedTask *task;
    void *context;
};

// Runs one task if any is left. Sets `last` if that ended the round.
static bool take_task(FacedCrew *crew, bool from_end, bool *last) {
    Range range = crew->untaken, rest;
    do {
        if (range.first == range.end)
            return false;
        rest = (Range){range.first + !from_end, range.end - from_end};
    } while (!atomic_compare_exchange_weak(&crew->untaken, &range, rest));
    crew->task(crew->context, from_end ? rest.end : range.first);
    *last = --crew->unfinished == 0;
    return true;
}

static void wait_for(sem_t *signal) {
    while (sem_wait(signal) != 0) // interrupted
        ;
}

static void *help(void *context) {
    FacedCrew *crew = context;
    const int number = ++crew->numbered;
    while (!crew->stopping) {
        crew->sleepers++;
        wait_for(&crew->wake);
        for (int idle = 0; idle < WATCHES && crew->callers + number <= crew->cores; idle++) {
            bool last = false;
            if (take_task(crew, true, &last))
                idle = 0;
            else
                sched_yield();
            if (last)
                sem_post(&crew->finished);
        }
    }
    return NULL;
}

FacedCrew *faced_crew_new(int cores, FacedError *error) {
    FacedCrew *crew = calloc(1, sizeof *crew);
    if (!crew) {
        faced_out_of_memory(error);
        return NULL;
    }
    crew->cores = cores;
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

int faced_crew_size(const FacedCrew *crew) {
    if (!crew || crew->lent)
        return 1;
    const int idle_cores = crew->cores - crew->callers;
    return FACED_MAX(1, FACED_MIN(idle_cores, crew->helper_count + 1));
}

static void wait_for_helpers(FacedCrew *crew) {
    for (int i = 0; i < WATCHES && crew->unfinished; i++)
        sched_yield();
    wait_for(&crew->finished);
}

static void lead_round(FacedCrew *crew, size_t count, FacedTask *task, void *context) {
    crew->task = task;
    crew->context = context;
    crew->unfinished = count;
    crew->untaken = (Range){0, (uint32_t)count};
    for (int asleep = atomic_exchange(&crew->sleepers, 0); asleep > 0; asleep--)
        sem_post(&crew->wake);
    bool last = false;
    while (take_task(crew, false, &last))
        ;
    if (!last)
        wait_for_helpers(crew);
}

void faced_crew_share(FacedCrew *crew, size_t count, FacedTask *task, void *context) {
    const bool has_room = crew && ++crew->callers < crew->cores;
    if (has_room && count > 1 && !atomic_exchange(&crew->lent, true)) {
        lead_round(crew, count, task, context);
        crew->lent = false;
    } else {
        for (size_t i = 0; i < count; i++)
            task(context, i);
    }
    if (crew)
        crew->callers--;
}
