// Generalised low-rank approximation of matrices: the orthonormal L and R that maximise the sum of
// |L'XR|^2 over the faces, and so minimise the error of rebuilding each X as LL'XRR'. There is no
// closed form for both at once. Training is on uncentred matrices, as published; features are
// centred afterwards, which changes no Euclidean distance.
#include "core/subspace/trainer.h"

enum { DEFAULT_ROUNDS = 20, USUAL_ROUNDS = 3 };
static const double CONVERGED = 1e-6; // a round's gain, relative to the objective

// Ye 2004: from L = [I, 0], fit R and L in turn.
bool faced_train_glram(FacedTraining *training, FacedParts *parts) {
    int rounds = training->options->iterations ? training->options->iterations : DEFAULT_ROUNDS;
    FacedFit fit = faced_fit_begin(training, FACED_ENERGY, parts->sides.output);
    if (!faced_fit_truncate(training, &fit, FACED_ROWS))
        return false;
    for (int round = 0; round < rounds; round++) {
        if (!faced_fit_side(training, &fit, FACED_COLUMNS, 0.5 / USUAL_ROUNDS))
            return false;
        double before = fit.objective;
        if (!faced_fit_side(training, &fit, FACED_ROWS, 0.5 / USUAL_ROUNDS))
            return false;
        if (fit.objective - before <= CONVERGED * fit.objective)
            break;
    }
    parts->sides = faced_fit_result(&fit);
    return true;
}

// Liang et al. 2007: fit one side to the whole matrices and the other through it, both ways round,
// and keep the better pair.
bool faced_train_glram_noniterative(FacedTraining *training, FacedParts *parts) {
    FacedFit first = faced_fit_begin(training, FACED_ENERGY, parts->sides.output), second = first;
    if (!faced_fit_round(training, &first, FACED_COLUMNS, 2) ||
        !faced_fit_round(training, &second, FACED_ROWS, 1))
        return false;
    parts->sides = faced_fit_result(first.objective >= second.objective ? &first : &second);
    return true;
}
