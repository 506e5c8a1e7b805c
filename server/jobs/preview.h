// What a choice of method or descriptor would do to a collection, measured before it is made.
#pragma once

#include "server/cache/cache.h"

typedef struct {
    double known_named;     // the share of enrolled people's probes that get the right name
    double strangers_named; // the share of strangers' probes that get any; NaN if there were none
} PreviewRates;

typedef struct {
    size_t faces, people; // of the sample
    bool has_serving;     // false if the serving choice cannot be measured on it
    PreviewRates serving, proposed;
} Preview;

typedef struct {
    int64_t collection;
    FacedRecipe recipe; // of the proposed choice
    FacedTrainOptions options;
    Preview *result; // must outlive the run
} PreviewOrder;

// Changes nothing but the result.
bool preview_run(Cache *cache, const PreviewOrder *order, const FacedProgress *progress,
                 FacedError *error);
