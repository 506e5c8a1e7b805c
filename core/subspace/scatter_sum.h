// A running sum of squares of matrices, for scatter.c. It belongs to one thread at a time.
#pragma once

#include "core/subspace/scatter.h"

// Takes matrices of `depth` vectors, each of `order` values. Its arrays are in the run's memory.
typedef struct {
    size_t order, depth;
    bool upright;          // the vectors are columns, so matrices lie side by side in the block
    size_t capacity, used; // in vectors
    float *block, *product, *deviation;
    double *sum;
    float *mean;   // of the matrices that have joined
    size_t joined; // how many
} FacedSum;

// The order of the sum for matrices of this shape.
size_t faced_sum_order(FacedShape shape, FacedSide side);
bool faced_sum_open(FacedTraining *training, FacedShape shape, FacedSide side, FacedSum *sum);
// Adds the square of the matrix itself.
void faced_sum_add(FacedSum *sum, const float *matrix);
// Adds what the scatter about the mean grows by, when `weight` matrices of this mean join.
void faced_sum_join(FacedSum *sum, const float *matrix, size_t weight);
// Brings `sum` up to date with the block.
void faced_sum_flush(FacedSum *sum);
// Takes in a flushed sum, and the matrices that have joined it.
void faced_sum_merge(FacedSum *sum, const FacedSum *other);
