// Y = (X - M)R, where R comes from the c x c scatter of the matrices' columns.
//
// 2DPCA (Yang et al. 2004) takes the top eigenvectors of the total scatter. 2DLDA (Li and Yuan
// 2004) takes the top generalised eigenvectors of the between-person and within-person scatters.
// We add a ridge to the latter, which blank borders and repeated images make singular.
#include "core/subspace/side.h"
#include "core/subspace/trainers.h"

static bool train(FacedTraining *training, FacedCriterion criterion, FacedParts *parts) {
    FacedFit fit = faced_fit(training, criterion, parts->sides.output);
    if (!faced_fit_side(training, &fit, FACED_COLUMNS, 0.8))
        return false;
    parts->sides = faced_fit_sides(&fit);
    return true;
}

bool faced_train_2dpca(FacedTraining *training, FacedParts *parts) {
    return train(training, FACED_VARIANCE, parts);
}

bool faced_train_2dlda(FacedTraining *training, FacedParts *parts) {
    return train(training, FACED_FISHER, parts);
}
