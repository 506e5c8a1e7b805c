// The faces that one training run holds in memory. Safe on any thread.
#pragma once

#include "core/recognizer/recognizer.h"

// Owns the arrays that `stack` borrows.
typedef struct {
    FacedStack stack;
    float *matrices;
    uint32_t *labels;
    size_t *positions; // of each face in the set
    bool whole;        // no face of the set was left out, unless it had been deleted
} FacedSubset;

// Reads at most `most` faces: the whole set if it fits, or else whole people, chosen by the seed.
// A person's faces are adjacent, and the people are in random order.
bool faced_subset_read(const FacedTrainingSet *set, FacedShape shape, size_t most, uint64_t seed,
                       const FacedProgress *progress, FacedSubset *subset, FacedError *error);
void faced_subset_free(FacedSubset *subset);
