// The trainers that methods.c lists. Each fills `parts` with arrays in the run's memory. Matrix
// methods find the shape to keep in `parts->sides.output`; vector methods choose their own.
#pragma once

#include "core/subspace/parts.h"
#include "core/subspace/training.h"

typedef bool FacedTrainer(FacedTraining *training, FacedParts *parts);

FacedTrainer faced_train_pca, faced_train_lda, faced_train_ica, faced_train_lica;
FacedTrainer faced_train_2dpca, faced_train_2dlda;
FacedTrainer faced_train_glram, faced_train_glram_noniterative;
FacedTrainer faced_train_2dlda_iterative, faced_train_2dlda_selective, faced_train_2dlda_parallel;

// Makes `parts` project the input, as one column, onto `count` axes. False if those are NULL.
static inline bool faced_parts_set_axes(FacedParts *parts, const float *axes, int count) {
    parts->sides = (FacedSides){{(int)faced_shape_size(parts->input), 1}, {count, 1}, axes, NULL};
    return axes;
}
