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

// What a gallery's thresholds rest on, so that those of a part of it follow without another sample.
// All zeros is none.
typedef struct {
    FacedImpostors impostors;
    bool measured;              // they are no prior
    double scale;               // the most that their distances are multiplied by
    double faces, unseen;       // the gallery's, and the share of them enrolled since training
    double unseen_scale, slope; // of the model's calibration
} FacedThresholdBasis;

// Reads a bounded sample of the gallery.
bool faced_thresholds(const FacedThresholdInput *input, const FacedIndex *gallery,
                      double false_match_rate, FacedThresholds *thresholds,
                      FacedThresholdBasis *basis, FacedError *error);
// The threshold for a search of so many of the gallery's faces and people. 0 without a basis.
double faced_threshold_among(const FacedThresholdBasis *basis, double false_match_rate,
                             size_t faces, size_t people);
