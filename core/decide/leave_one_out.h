// Impostor samples for a vector method, without training it again. Safe on any thread.
#pragma once

#include "core/decide/calibration.h"

// Whether it is sound for this trained model and its faces.
bool faced_can_leave_one_out(const FacedCalibrationInput *input);
// Adds the distances of strangers to seen people, and to unseen ones.
bool faced_leave_one_out(const FacedCalibrationInput *input, const FacedProgress *progress,
                         FacedImpostorSample *seen, FacedImpostorSample *unseen, FacedError *error);
