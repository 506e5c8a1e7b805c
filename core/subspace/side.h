// The step that all matrix methods are made of: the best L for a given R, or the reverse.
#pragma once

#include "core/subspace/scatter.h"

typedef enum {
    FACED_ENERGY,        // the most of the uncentred matrices; orthonormal vectors
    FACED_VARIANCE,      // the most of the centred matrices; orthonormal vectors
    FACED_FISHER,        // between-person over within-person scatter; vectors of unit length
    FACED_FISHER_SCALED, // the same, scaled to a within-person scatter of 1
} FacedCriterion;

// Projections being fitted to a stack. Both arrays are indexed by FACED_ROWS and FACED_COLUMNS.
typedef struct {
    const FacedStack *stack;
    FacedCriterion criterion;
    int dims[2];
    float *vectors[2]; // L and R, in the run's memory; NULL is the identity
    double objective;  // after the last step: the scatter kept, or Fisher's ratio without the ridge
} FacedFit;

// A fit to the run's stack that keeps `output`, with neither side set.
FacedFit faced_fit(const FacedTraining *training, FacedCriterion criterion, FacedShape output);
// Sets a side to [I, 0], the papers' start.
bool faced_fit_start(FacedTraining *training, FacedFit *fit, FacedSide side);
// Fits one side through the other, as a stage that takes `share` of the work left. Where the other
// side sees only blank values, it is passed over.
bool faced_fit_side(FacedTraining *training, FacedFit *fit, FacedSide side, double share);
// Fits `first` and then the other side, as one of `rounds_left` equal rounds.
bool faced_fit_round(FacedTraining *training, FacedFit *fit, FacedSide first, int rounds_left);
FacedSides faced_fit_sides(const FacedFit *fit);
