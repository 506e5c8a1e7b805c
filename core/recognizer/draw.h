// Draws the faces that one training run holds in memory.
#pragma once

#include "core/recognizer/recognizer.h"

// Owns the arrays that `stack` borrows; all zeros is empty.
typedef struct {
    FacedStack stack;
    float *matrices;
    uint32_t *labels;
    size_t *positions; // of each face in the set
    bool whole;        // no face of the set was left out, unless it had gone
} FacedDraw;

// Reads at most `most` faces: the whole set if it fits, or else whole people, chosen by the seed.
// A person's faces are adjacent, and the people are in random order.
bool faced_draw(const FacedTrainingSet *set, FacedShape shape, size_t most, uint64_t seed,
                const FacedProgress *progress, FacedDraw *draw, FacedError *error);
void faced_draw_free(FacedDraw *draw);
