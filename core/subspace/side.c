// Fits one side of Y = L'XR while the other is held fixed. The best R for a given L consists of the
// top eigenvectors of the scatter of the columns of L'X, and the best L likewise of the rows of XR.
// For Fisher's criterion they are the top solutions of
//
//     Bv = value (W + ridge trace(W) / n I) v
//
// where B and W are the n x n between-person and within-person scatters. The papers have no ridge,
// but blank borders and repeated images make W singular.
#include "core/subspace/trainer.h"

#include <cblas.h>
#include <math.h>

static FacedSide opposite(FacedSide side) {
    return side == FACED_ROWS ? FACED_COLUMNS : FACED_ROWS;
}

static size_t vector_length(const FacedFit *fit, FacedSide side) {
    return side == FACED_ROWS ? fit->stack->shape.rows : fit->stack->shape.columns;
}

FacedFit faced_fit_begin(const FacedTraining *training, FacedCriterion criterion,
                         FacedShape output) {
    return (FacedFit){
        .stack = training->stack, .criterion = criterion, .dims = {output.rows, output.columns}};
}

FacedSides faced_fit_result(const FacedFit *fit) {
    FacedShape input = fit->stack->shape;
    const float *left = fit->vectors[FACED_ROWS], *right = fit->vectors[FACED_COLUMNS];
    FacedShape output = {left ? fit->dims[FACED_ROWS] : input.rows,
                         right ? fit->dims[FACED_COLUMNS] : input.columns};
    return (FacedSides){input, output, left, right};
}

static bool reserve_side(FacedTraining *training, FacedFit *fit, FacedSide side) {
    if (!fit->vectors[side])
        fit->vectors[side] = faced_training_allocate(
            training, fit->dims[side] * vector_length(fit, side), sizeof(float));
    return fit->vectors[side];
}

bool faced_fit_truncate(FacedTraining *training, FacedFit *fit, FacedSide side) {
    if (!reserve_side(training, fit, side))
        return false;
    for (int i = 0; i < fit->dims[side]; i++)
        fit->vectors[side][i * vector_length(fit, side) + i] = 1;
    return true;
}

static bool solve_fisher(FacedTraining *training, FacedFit *fit, const FacedScatter *scatter,
                         int count, FacedEigen *eigen) {
    double shift = training->options->ridge * scatter->trace / scatter->order;
    if (!faced_check_within(training, scatter->trace) ||
        !faced_eigen_generalised(training, scatter, shift, count, eigen))
        return false;
    // With v'(W + shift I)v = 1, both scatters along v follow from its value and its length.
    double between = 0, within = 0;
    for (int i = 0; i < count; i++) {
        double *vector = eigen->vectors + (size_t)i * scatter->order;
        double square = cblas_ddot(scatter->order, vector, 1, vector, 1);
        between += eigen->values[i] / square;
        within += 1 / square - shift;
        if (fit->criterion == FACED_FISHER)
            cblas_dscal(scatter->order, 1 / sqrt(square), vector, 1);
    }
    fit->objective = within > 0 ? between / within : INFINITY;
    return true;
}

bool faced_fit_side(FacedTraining *training, FacedFit *fit, FacedSide side, double share) {
    static const FacedDeviation deviations[] = {[FACED_ENERGY] = FACED_UNCENTRED,
                                                [FACED_VARIANCE] = FACED_CENTRED,
                                                [FACED_FISHER] = FACED_CLASSES,
                                                [FACED_FISHER_SCALED] = FACED_CLASSES};
    const FacedDeviation deviation = deviations[fit->criterion];
    const int count = fit->dims[side];
    faced_training_stage(training, share);
    if (!reserve_side(training, fit, side))
        return false;
    FacedAllocation *mark = training->allocations;

    FacedFit other = *fit;
    other.vectors[side] = NULL;
    FacedSides through = faced_fit_result(&other),
               whole = {through.input, through.input, NULL, NULL};
    FacedScatter scatter;
    if (!faced_scatter(training, fit->stack, &through, side, deviation, &scatter))
        return false;
    // The start [I, 0] may see only a blank border. Then the whole matrices serve instead.
    if (scatter.trace == 0 && other.vectors[opposite(side)] &&
        !faced_scatter(training, fit->stack, &whole, side, deviation, &scatter))
        return false;

    FacedEigen eigen;
    if (deviation == FACED_CLASSES) {
        if (!solve_fisher(training, fit, &scatter, count, &eigen))
            return false;
    } else {
        if (!faced_check_spread(training, scatter.trace) ||
            !faced_eigen(training, scatter.sum, scatter.order, count, &eigen))
            return false;
        fit->objective = cblas_dasum(count, eigen.values, 1);
    }
    for (size_t i = 0; i < count * vector_length(fit, side); i++)
        fit->vectors[side][i] = (float)eigen.vectors[i];
    faced_training_release(training, mark);
    return true;
}

bool faced_fit_round(FacedTraining *training, FacedFit *fit, FacedSide first, int rounds_left) {
    // One step's worth of progress is kept for what follows the rounds.
    return faced_fit_side(training, fit, first, 1.0 / (2 * rounds_left + 1)) &&
           faced_fit_side(training, fit, opposite(first), 1.0 / (2 * rounds_left));
}
