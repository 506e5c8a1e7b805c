#include "core/base/progress.h"

static bool report_stage(void *context, double fraction) {
    const FacedStage *stage = context;
    return stage->whole->report(stage->whole->context,
                                stage->from * (1 - fraction) + stage->until * fraction);
}

const FacedProgress *faced_stage(FacedStage *stage, const FacedProgress *whole, double from,
                                 double until) {
    *stage = (FacedStage){{report_stage, stage, faced_progress_pool(whole)}, whole, from, until};
    return whole ? &stage->progress : NULL;
}

bool faced_progress_report(const FacedProgress *progress, double fraction, FacedError *error) {
    return !progress || progress->report(progress->context, fraction) ||
           faced_fail(error, FACED_UNAVAILABLE, "cancelled", "Training was cancelled.");
}
