// Helper threads that lend idle cores to one caller at a time. Safe on any thread. A NULL crew is
// always allowed, and leaves the work to its caller.
#pragma once

#include "core/base/error.h"

#include <stddef.h>

typedef struct FacedCrew FacedCrew;
typedef void FacedTask(void *context, size_t index);

enum { FACED_MAX_CREW = 8 };

// Helpers take the priority of the calling thread, and rest while callers fill the `cores`.
FacedCrew *faced_crew_new(int cores, FacedError *error);
// No work may be under way.
void faced_crew_free(FacedCrew *crew);

// How many cores its callers and helpers may fill.
int faced_crew_cores(const FacedCrew *crew);
// Changes that. It never has more helpers than it began with.
void faced_crew_set_cores(FacedCrew *crew, int cores);
// How many threads would share work that began now, the caller included: 1 to FACED_MAX_CREW.
int faced_crew_size(const FacedCrew *crew);
// Within a task: a number below FACED_MAX_CREW that no other thread of the round has. The
// caller's is 0.
int faced_crew_seat(const FacedCrew *crew);
// Runs the tasks 0 to `count` - 1, each once and on any thread, and returns when all are done.
// The caller starts from the first and helpers from the last, which keeps neighbours in one cache.
void faced_crew_share(FacedCrew *crew, size_t count, FacedTask *task, void *context);

typedef bool FacedFallibleTask(void *context, size_t index, FacedError *error);
// The same, but gives the error of a task that fails, and then starts no more.
bool faced_crew_try(FacedCrew *crew, size_t count, FacedFallibleTask *task, void *context,
                    FacedError *error);
