// Splits a long call's progress among its stages.
#pragma once

#include "core/base/common.h"
#include "core/base/error.h"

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
