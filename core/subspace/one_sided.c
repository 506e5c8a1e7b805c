// The one-sided methods, Y = (X - M)R, which keep a face as an r x c matrix and combine only its
// columns. Their scatter matrices are c x c, where a vector method's would be rc x rc.
//
// 2DPCA (Yang et al. 2004) takes as R the top eigenvectors of the sum of (X - M)'(X - M). 2DLDA (Li
// and Yuan 2004) takes the most discriminant vectors, by Fisher's criterion with a ridge (side.c).
#include "core/subspace/trainer.h"

static bool train(FacedTraining *training, FacedCriterion criterion, FacedParts *parts) {
    FacedFit fit = faced_fit_begin(training, criterion, parts->sides.output);
    if (!faced_fit_side(training, &fit, FACED_COLUMNS, 0.8))
        return false;
    parts->sides = faced_fit_result(&fit);
    return true;
}

bool faced_train_2dpca(FacedTraining *training, FacedParts *parts) {
    return train(training, FACED_VARIANCE, parts);
}

bool faced_train_2dlda(FacedTraining *training, FacedParts *parts) {
    return train(training, FACED_FISHER, parts);
}
