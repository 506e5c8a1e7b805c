// A thread pool for parallel loops. It lends idle cores to one caller at a time, and any other
// caller meanwhile runs its loop alone. Safe on any thread. A NULL pool is always allowed, and
// leaves all the work to its caller.
#pragma once

#include "core/base/error.h"

#include <stddef.h>

typedef struct FacedPool FacedPool;
typedef void FacedTask(void *context, size_t index);

enum { FACED_MAX_POOL_THREADS = 8 };

// Its helper threads take the priority of the calling thread. They sleep while the callers alone
// keep `cores` cores busy.
FacedPool *faced_pool_new(int cores, FacedError *error);
// No work may be under way.
void faced_pool_free(FacedPool *pool);

// How many cores its callers and helpers may fill.
int faced_pool_cores(const FacedPool *pool);
// Changes that. It never has more helpers than it began with.
void faced_pool_set_cores(FacedPool *pool, int cores);
// While this is set, the calling thread does its loops alone. That takes longer, but costs less
// processor time, since helpers spin between loops.
void faced_pool_set_alone(FacedPool *pool, bool alone);
// How many threads would share work that began now, the caller included: 1 to
// FACED_MAX_POOL_THREADS.
int faced_pool_size(const FacedPool *pool);
// Within a task: a number below FACED_MAX_POOL_THREADS that no other thread in the loop has. The
// caller's is 0.
int faced_pool_thread_index(const FacedPool *pool);
// Runs the tasks 0 to `count` - 1, each once and on any thread, and returns when all are done.
// The caller starts from the first and helpers from the last, which keeps neighbours in one cache.
// A task may run a loop of its own, which gets the helpers if the outer loop has not.
void faced_pool_run(FacedPool *pool, size_t count, FacedTask *task, void *context);

typedef bool FacedFallibleTask(void *context, size_t index, FacedError *error);
// The same, but gives the error of a task that fails, and then starts no more.
bool faced_pool_try(FacedPool *pool, size_t count, FacedFallibleTask *task, void *context,
                    FacedError *error);
