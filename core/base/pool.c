// One parallel loop, a "round" here, may last only microseconds, which is less than it takes to
// wake a thread. So a thread that runs out of tasks spins for a moment before it sleeps. A caller
// never waits for a helper to arrive, only for the tasks that helpers have begun.
#include "core/base/pool.h"

#include "core/base/common.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

// A helper spins for a few hundred microseconds, and yields its core as it does. A caller spins for
// about sixty, and must not yield: on a busy machine that would cost a time slice in each round.
enum { HELPER_SPINS = 1000, CALLER_SPINS = 200000 };

static const size_t caller_sleeps = (size_t)1 << 31;

typedef struct {
    uint32_t first, end;
} Range;

struct FacedPool {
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
    pthread_t helpers[FACED_MAX_POOL_THREADS - 1];
    sem_t wake, finished;
    pthread_key_t alone;   // not NULL in a thread that wants no help
    pthread_key_t working; // not NULL in a helper, and in a caller until its outermost loop ends
};

// Takes half of a thread's share of what is left, so that takings are few and end together.
static Range take_tasks(FacedPool *pool, bool from_end) {
    Range left = pool->untaken;
    while (left.first < left.end) {
        const uint32_t count = FACED_MAX((left.end - left.first) / (2 * pool->helper_count + 2), 1);
        const uint32_t cut = from_end ? left.end - count : left.first + count;
        const Range lower = {left.first, cut}, upper = {cut, left.end};
        if (atomic_compare_exchange_weak(&pool->untaken, &left, from_end ? lower : upper))
            return from_end ? upper : lower;
    }
    return left;
}

// Runs tasks until none is left to take, and returns their number.
static size_t work(FacedPool *pool, bool from_end) {
    size_t done = 0;
    for (Range taken; taken = take_tasks(pool, from_end), taken.first < taken.end;)
        for (size_t i = taken.first; i < taken.end; i++, done++)
            pool->task(pool->context, i);
    return done;
}

static void wait_for(sem_t *signal) {
    while (sem_wait(signal) != 0) // interrupted
        ;
}

static void wake_sleepers(FacedPool *pool) {
    for (int asleep = atomic_exchange(&pool->sleepers, 0); asleep > 0; asleep--)
        sem_post(&pool->wake);
}

// Whether the callers leave cores for this many helpers.
static bool has_room(const FacedPool *pool, int helpers) {
    return !pool->stopping && pool->callers + helpers <= pool->cores;
}

static bool has_tasks(const FacedPool *pool) {
    const Range left = pool->untaken;
    return left.first < left.end;
}

static void *help(void *context) {
    FacedPool *pool = context;
    const int number = ++pool->numbered;
    pthread_setspecific(pool->working, pool);
    while (!pool->stopping) {
        pool->sleepers++;
        if (has_room(pool, number) && has_tasks(pool)) // a round began, and may not have seen us
            wake_sleepers(pool);
        wait_for(&pool->wake);
        for (int idle = 0; idle < HELPER_SPINS && has_room(pool, number); idle++) {
            const size_t done = work(pool, true);
            if (done && atomic_fetch_sub(&pool->unfinished, done) - done == caller_sleeps)
                sem_post(&pool->finished);
            idle = done ? 0 : idle;
            sched_yield();
        }
    }
    return NULL;
}

static bool create_keys(FacedPool *pool) {
    if (pthread_key_create(&pool->alone, NULL) != 0)
        return false;
    if (pthread_key_create(&pool->working, NULL) == 0)
        return true;
    pthread_key_delete(pool->alone);
    return false;
}

FacedPool *faced_pool_new(int cores, FacedError *error) {
    FacedPool *pool = aligned_alloc(_Alignof(FacedPool), sizeof *pool);
    if (pool)
        *pool = (FacedPool){.cores = cores};
    if (!pool || !create_keys(pool)) {
        free(pool);
        faced_out_of_memory(error);
        return NULL;
    }
    sem_init(&pool->wake, 0, 0);
    sem_init(&pool->finished, 0, 0);
    // A helper that cannot start costs only speed.
    while (pool->helper_count + 1 < FACED_MIN(cores, FACED_MAX_POOL_THREADS) &&
           pthread_create(&pool->helpers[pool->helper_count], NULL, help, pool) == 0)
        pool->helper_count++;
    return pool;
}

void faced_pool_free(FacedPool *pool) {
    if (!pool)
        return;
    pool->stopping = true;
    for (int i = 0; i < pool->helper_count; i++)
        sem_post(&pool->wake);
    for (int i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_key_delete(pool->alone);
    pthread_key_delete(pool->working);
    sem_destroy(&pool->wake);
    sem_destroy(&pool->finished);
    free(pool);
}

int faced_pool_cores(const FacedPool *pool) {
    return pool ? pool->cores : 1;
}

void faced_pool_set_cores(FacedPool *pool, int cores) {
    if (pool && pool->cores != cores)
        pool->cores = cores;
}

void faced_pool_set_alone(FacedPool *pool, bool alone) {
    if (pool)
        pthread_setspecific(pool->alone, alone ? pool : NULL);
}

int faced_pool_size(const FacedPool *pool) {
    if (!pool || pool->lent || pthread_getspecific(pool->alone))
        return 1;
    const int other_callers = pool->callers - (pthread_getspecific(pool->working) != NULL);
    return FACED_MAX(1, FACED_MIN(pool->cores - other_callers, pool->helper_count + 1));
}

int faced_pool_thread_index(const FacedPool *pool) {
    for (int i = 0; pool && i < pool->helper_count; i++)
        if (pthread_equal(pool->helpers[i], pthread_self()))
            return i + 1;
    return 0;
}

static bool borrow_helpers(FacedPool *pool) {
    return pool && pool->callers < pool->cores && !pthread_getspecific(pool->alone) &&
           !atomic_exchange(&pool->lent, true);
}

static void lead_round(FacedPool *pool, size_t count, FacedTask *task, void *context) {
    pool->task = task;
    pool->context = context;
    pool->unfinished = count;
    pool->untaken = (Range){0, (uint32_t)count};
    wake_sleepers(pool);
    pool->unfinished -= work(pool, false);
    for (int i = 0; i < CALLER_SPINS && pool->unfinished; i++)
        ;
    if (pool->unfinished && atomic_fetch_or(&pool->unfinished, caller_sleeps))
        wait_for(&pool->finished);
    pool->lent = false;
}

void faced_pool_run(FacedPool *pool, size_t count, FacedTask *task, void *context) {
    // A loop within a task fills no further core. Counting it would send the helpers to sleep.
    const bool outermost = pool && !pthread_getspecific(pool->working);
    if (outermost) {
        pthread_setspecific(pool->working, pool);
        pool->callers++;
    }
    if (count > 1 && borrow_helpers(pool))
        lead_round(pool, count, task, context);
    else
        for (size_t i = 0; i < count; i++)
            task(context, i);
    if (outermost) {
        pool->callers--;
        pthread_setspecific(pool->working, NULL);
    }
}

typedef struct {
    FacedFallibleTask *task;
    void *context;
    FacedError *error;
    atomic_bool failed;
} FallibleLoop;

static void try_task(void *context, size_t index) {
    FallibleLoop *loop = context;
    FacedError error;
    if (!loop->failed && !loop->task(loop->context, index, &error) &&
        !atomic_exchange(&loop->failed, true))
        *loop->error = error;
}

bool faced_pool_try(FacedPool *pool, size_t count, FacedFallibleTask *task, void *context,
                    FacedError *error) {
    FallibleLoop loop = {task, context, error, false};
    faced_pool_run(pool, count, try_task, &loop);
    return !loop.failed;
}
