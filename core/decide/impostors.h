// The impostor distribution: that of the distances between faces of different people. Safe on any
// thread, with one thread to a sample.
#pragma once

#include "core/decide/features.h"

enum { FACED_IMPOSTOR_LEVELS = 40, FACED_MAX_SAMPLE_PEOPLE = 2048 };

// The lower half of an impostor distribution. Without levels, nothing is known.
typedef struct {
    int32_t levels;
    float distances[FACED_IMPOSTOR_LEVELS]; // quantiles: 2^-(i + 1) of pairs fall under the i-th
    float slope;        // of log distance against log rate, below the last level
    float observations; // that the slope rests on, or 0 where it is taken as known
    // The rest is of the sample that it was fitted to, and zero in a prior.
    float low_rate, low_distance; // one low quantile as observed, for faced_impostors_ratio()
    float overlap; // an impostor who is near one face of a person is near this many, on average
    uint32_t people, comparisons;
} FacedImpostors;

typedef struct {
    float squared;          // the distance
    uint16_t first, second; // the probe's person and the other, as positions in `people`
    uint32_t probe;         // counted from 0 over the whole sample
} FacedComparison;

// All zeros is an empty sample. Its owner frees `comparisons`.
typedef struct {
    FacedComparison *comparisons;
    size_t count, probes;
    size_t coincident; // pairs left out for having no distance, like one image under two names
    int64_t people[FACED_MAX_SAMPLE_PEOPLE]; // the caller must not add more
    size_t people_count;
} FacedImpostorSample;

// Compares each of `probes` with each face of another person in `gallery`, and multiplies the
// distances by `scale`. Where the two are the same object, a pair counts once.
bool faced_impostor_sample_add(FacedImpostorSample *sample, const FacedFaces *probes,
                               const FacedFaces *gallery, float scale, FacedError *error);
// Leaves the sample's comparisons reordered and thinned. `usual_slope` is the slope that such
// features have elsewhere, which steadies a small sample, or 0.
bool faced_impostors_fit(FacedImpostorSample *sample, double usual_slope, FacedImpostors *fitted,
                         FacedError *error);
// The distance under which the faces of two different people fall with probability `rate`. It never
// falls as the rate grows, and is 0 without levels.
double faced_impostors_quantile(const FacedImpostors *impostors, double rate);
// A sample's low distances as a multiple of those expected; infinite if none are.
double faced_impostors_ratio(const FacedImpostors *fitted, const FacedImpostors *expected);
