// Turns a rate of false matches into distances, and distances into scores. Safe on any thread.
#pragma once

#include "core/decide/calibration.h"
#include "core/decide/priors.h"
#include "core/search/index.h"

// A distance under a threshold is a match. Zero names no one.
typedef struct {
    double search;      // for identification in this gallery
    double pair;        // for verification against one person
    const char *status; // static: "measured", "extrapolated", "prior" or "none"
    char reason[240];   // why it is not measured, and what would help
} FacedThresholds;

// What is known of strangers under one model, apart from its present gallery.
typedef struct {
    size_t dimensions;
    bool fixed;       // the projection has learned from no one
    FacedPrior prior; // holds for a fixed projection only
    FacedCalibration calibration;
    size_t faces;        // that the model was trained on
    int64_t last_person; // the greatest id at that time
} FacedEvidence;

// Reads a bounded sample of the gallery.
bool faced_thresholds(const FacedEvidence *evidence, const FacedIndex *gallery,
                      double false_match_rate, FacedThresholds *thresholds, FacedError *error);
// Evidence is the log-odds of a score, so it is above 0 for a match.
double faced_evidence(double distance, double threshold);
double faced_match_score(double evidence);
double faced_score(double distance, double threshold);
