// Estimates a model's impostor distribution, at training time. Safe on any thread.
#pragma once

#include "core/decide/impostors.h"

enum {
    FACED_CALIBRATION_PEOPLE = 8, // with fewer, a sample is too unsteady to set a threshold alone
    FACED_FEW_FACES = 128,        // cost too little to be worth sampling from
};

// People whom a model was trained on are "seen", and others "unseen". All zeros is no calibration.
typedef struct {
    FacedImpostors impostors; // of strangers against seen people
    float unseen_scale;       // at most 1: their distances to unseen people, as a multiple of that
} FacedCalibration;

// All borrowed.
typedef struct {
    const FacedStack *stack; // in order of label, and the people in random order
    const FacedModel *model;
    const FacedTrainOptions *options; // that trained the model; no method for a fixed projection
    const FacedRecipe *recipe;
    double usual_slope; // as for faced_impostors_fit()
    bool thorough;      // spend about as long as training did, for a threshold that names more
    FacedPool *pool;
} FacedCalibrationInput;

// Succeeds without a calibration where the gallery is too small or too uniform to give one.
bool faced_calibrate(const FacedCalibrationInput *input, const FacedProgress *progress,
                     FacedCalibration *calibration, FacedError *error);
