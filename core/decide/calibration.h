// Measures, at training time, how near strangers will come under a model. Safe on any thread.
#pragma once

#include "core/decide/strangers.h"

// With fewer, a survey is too unsteady to set a threshold by itself.
enum { FACED_CALIBRATION_PEOPLE = 8 };

// All zeros is no calibration.
typedef struct {
    FacedStrangers strangers; // from the people whom the model learned from
    float newcomer_scale;     // at most 1: strangers come nearer than that to people enrolled later
} FacedCalibration;

typedef struct {
    const FacedStack *stack; // in order of label, and the people in random order
    const FacedModel *model;
    const FacedTrainOptions *options; // that trained the model; no method for a fixed projection
    FacedMetric metric;
    double usual_spread; // as for faced_strangers_fit()
    bool thorough;       // spend about as long as training did, for a threshold that names more
    bool mixable;        // a vector method may be tested on mixtures of faces, not a stand-in
    FacedPool *pool;
} FacedCalibrationJob;

// Succeeds without a calibration where the gallery is too small or too uniform to give one.
bool faced_calibrate(const FacedCalibrationJob *job, const FacedProgress *progress,
                     FacedCalibration *calibration, FacedError *error);
