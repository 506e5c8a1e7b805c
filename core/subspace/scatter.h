// Scatter matrices of a stack, in one pass and without a copy of it.
#pragma once

#include "core/subspace/products.h"
#include "core/subspace/training.h"

// For r x c matrices A: the sum of AA' (r x r), of A'A (c x c), or that of A as one vector.
typedef enum { FACED_ROWS, FACED_COLUMNS, FACED_FLAT } FacedSide;

typedef enum {
    FACED_UNCENTRED, // A is each matrix
    FACED_CENTRED,   // each less the mean
    FACED_WITHIN,    // each less its person's mean
    FACED_CLASSES,   // the same, and in `between` each person's mean less the mean, per matrix
} FacedDeviation;

// Plain sums, in the run's memory. Only the upper triangles, row by row, are filled.
typedef struct {
    int order;
    double *sum, *between;
    double trace; // of `sum`
} FacedScatter;

// The scatter of the stack's matrices as `through` projects them.
bool faced_scatter(FacedTraining *training, const FacedStack *stack, const FacedSides *through,
                   FacedSide side, FacedDeviation deviation, FacedScatter *scatter);
// Refuses a sum of squares that overflowed or underflowed.
bool faced_check_spread(FacedTraining *training, double trace);
// Refuses a stack that has no within-person scatter.
bool faced_check_within(FacedTraining *training, double trace);
