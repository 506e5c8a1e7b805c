// One trained model on one split: enrol the gallery, identify every probe, and keep count.
#pragma once

#include "core/eval/split.h"
#include "core/recognizer/recognizer.h"

// All borrowed.
typedef struct {
    const FacedModel *model;
    FacedMetric metric;
    const FacedRecognizer *recognizer; // gives the threshold; NULL where there are no strangers
    double false_match_rate;
} FacedTrial;

// Adds the split's rates and probe time to `sums`, and the square of its accuracy to `deviation`.
bool faced_trial_run(const FacedTrial *trial, const FacedSplit *split, FacedResult *sums,
                     FacedError *error);
// The processor time of the calling thread, which other work on the machine does not disturb.
double faced_thread_seconds(void);
