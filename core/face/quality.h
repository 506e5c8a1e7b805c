// How fit a face's picture is for recognition, and what most spoils it. Safe on any thread.
#pragma once

#include "core/face/align.h"

typedef enum {
    FACED_FLAW_BLURRED,
    FACED_FLAW_DARK,
    FACED_FLAW_OVEREXPOSED,
    FACED_FLAW_TURNED_AWAY,
    FACED_FLAW_CUT_OFF,
    FACED_FLAW_COVERED, // or spoilt in a way that is not measured
} FacedFlaw;

// All zeros is that of a crop or a matrix, whose quality is not judged.
typedef struct {
    bool judged;
    float value;           // from 0 to 1
    FacedFlaw flaw;        // the likeliest cause, if the value is low
    float recognisability; // as in statistics.h; infinite where the network has no statistics
    float length;          // of the network's raw output, or 0
} FacedQuality;

static inline bool faced_quality_is_poor(const FacedQuality *quality) {
    return quality->judged && quality->value < 0.5f;
}

// The quality that an embedder's output alone gives.
FacedQuality faced_quality_of(float recognisability, float length);
// Lowers `quality` to what the face with these landmarks in an RGB image deserves, and finds its
// flaw.
bool faced_quality_inspect(const FacedImage *image, const FacedPoint *landmarks,
                           FacedQuality *quality, FacedError *error);
// False, with the code "low_quality" and what to change, if the face is too poor to enrol.
bool faced_quality_check(const FacedQuality *quality, FacedError *error);
