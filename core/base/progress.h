// How a long call reports its progress, is cancelled, and gets more threads.
#pragma once

#include "core/base/common.h"
#include "core/base/pool.h"

// Long calls report how far they are, from 0 to 1, on the calling thread. When `report` returns
// false they stop and fail with the code "cancelled". A NULL FacedProgress is always allowed.
typedef struct {
    bool (*report)(void *context, double fraction);
    void *context;
    FacedPool *pool; // shares the work, which gives the same result without it; may be NULL
} FacedProgress;

static inline FacedPool *faced_progress_pool(const FacedProgress *progress) {
    return progress ? progress->pool : NULL;
}

typedef struct {
    FacedProgress progress;
    const FacedProgress *whole;
    double from, until;
} FacedStage;

// A progress whose 0 to 1 is `from` to `until` of the whole. It lives in `stage`.
const FacedProgress *faced_stage(FacedStage *stage, const FacedProgress *whole, double from,
                                 double until);
// False, with the code "cancelled", once the call should stop.
bool faced_progress_report(const FacedProgress *progress, double fraction, FacedError *error);
