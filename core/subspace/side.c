#include "core/subspace/side.h"

#include "core/subspace/eigen.h"

#include <cblas.h>
#include <math.h>

static FacedSide opposite(FacedSide side) {
    return side == FACED_ROWS ? FACED_COLUMNS : FACED_ROWS;
}

static size_t vector_length(const FacedFit *fit, FacedSide side) {
    return side == FACED_ROWS ? fit->stack->shape.rows : fit->stack->shape.columns;
}

FacedFit faced_fit(const FacedTraining *training, FacedCriterion criterion, FacedShape output) {
    return (FacedFit){
        .stack = training->stack, .criterion = criterion, .dims = {output.rows, output.columns}};
}

FacedSides faced_fit_sides(const FacedFit *fit) {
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

bool faced_fit_start(FacedTraining *training, FacedFit *fit, FacedSide side) {
    if (!reserve_side(training, fit, side))
        return false;
    for (int i = 0; i < fit->dims[side]; i++)
        fit->vectors[side][i * vector_length(fit, side) + i] = 1;
    return true;
}

static bool scatter_through_other_side(FacedTraining *training, FacedFit fit, FacedSide side,
                                       FacedScatter *scatter) {
    static const FacedDeviation deviations[] = {FACED_UNCENTRED, FACED_CENTRED, FACED_CLASSES,
                                                FACED_CLASSES};
    fit.vectors[side] = NULL;
    for (;; fit.vectors[opposite(side)] = NULL) {
        FacedSides through = faced_fit_sides(&fit);
        if (!faced_scatter(training, fit.stack, &through, side, deviations[fit.criterion], scatter))
            return false;
        if (scatter->trace > 0 || !fit.vectors[opposite(side)])
            return true;
    }
}

static bool solve_plain(FacedTraining *training, FacedFit *fit, const FacedScatter *scatter,
                        int count, FacedEigen *eigen) {
    if (!faced_check_spread(training, scatter->trace) ||
        !faced_eigen(training, scatter->sum, scatter->order, count, eigen))
        return false;
    fit->objective = cblas_dasum(count, eigen->values, 1);
    return true;
}

static bool solve_fisher(FacedTraining *training, FacedFit *fit, const FacedScatter *scatter,
                         int count, FacedEigen *eigen) {
    double shift = training->options->ridge * scatter->trace / scatter->order;
    if (!faced_check_within(training, scatter->trace) ||
        !faced_eigen_generalised(training, scatter, shift, count, eigen))
        return false;
    // Since v'(within + shift I)v = 1, both scatters along v follow from its value and length.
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
    faced_training_stage(training, share);
    if (!reserve_side(training, fit, side))
        return false;
    FacedAllocation *mark = training->allocations;
    FacedScatter scatter;
    FacedEigen eigen;
    if (!scatter_through_other_side(training, *fit, side, &scatter) ||
        !(fit->criterion >= FACED_FISHER ? solve_fisher : solve_plain)(training, fit, &scatter,
                                                                       fit->dims[side], &eigen))
        return false;
    for (size_t i = 0; i < fit->dims[side] * vector_length(fit, side); i++)
        fit->vectors[side][i] = (float)eigen.vectors[i];
    faced_training_release(training, mark);
    return true;
}

bool faced_fit_round(FacedTraining *training, FacedFit *fit, FacedSide first, int rounds_left) {
    // One step's worth of progress is kept for what follows the rounds.
    return faced_fit_side(training, fit, first, 1.0 / (2 * rounds_left + 1)) &&
           faced_fit_side(training, fit, opposite(first), 1.0 / (2 * rounds_left));
}
