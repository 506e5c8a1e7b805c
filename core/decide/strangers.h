// What a survey says about strangers. Safe on any thread.
#pragma once

#include "core/decide/survey.h"
#include "core/decide/tail.h"

// All zeros says nothing.
typedef struct {
    FacedTail tail;
    // One low point of the tail as it was observed, for comparison with another tail.
    float low_rate, low_distance;
    float overlap; // how many of a person's faces a near stranger is near to, on average
    uint32_t people, comparisons;
} FacedStrangers;

// Fits the tail, and leaves the survey's comparisons reordered and thinned. `usual_spread` is the
// spread that such features have elsewhere, which steadies a small survey, or 0.
bool faced_strangers_fit(FacedSurvey *survey, double usual_spread, FacedStrangers *strangers,
                         FacedError *error);

// How near these strangers come, as a multiple of what `expected` says; infinite if unknown.
double faced_strangers_against(const FacedStrangers *strangers, const FacedTail *expected);
