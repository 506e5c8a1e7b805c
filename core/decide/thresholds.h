// Turns a false match rate into distances. Safe on any thread that may search the gallery.
#pragma once

#include "core/decide/priors.h"
#include "core/search/index.h"

// A distance under a threshold is a match. Zero names no one.
typedef struct {
    double search;      // for identification in this gallery
    double pair;        // for verification against one person
    const char *status; // static: "measured", "extrapolated", "prior" or "none"
    char reason[240];   // why it is not measured, and what would help
} FacedThresholds;

// What is known of a model's impostors, apart from its present gallery.
typedef struct {
    size_t dimensions;
    bool fixed;       // the projection was trained on no one
    FacedPrior prior; // holds for a fixed projection only
    FacedCalibration calibration;
    size_t faces;        // that the model was trained on
    int64_t last_person; // the greatest id at that time
} FacedThresholdInput;

// Reads a bounded sample of the gallery.
bool faced_thresholds(const FacedThresholdInput *input, const FacedIndex *gallery,
                      double false_match_rate, FacedThresholds *thresholds, FacedError *error);
