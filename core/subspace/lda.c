// Linear discriminant analysis, or Fisherfaces (Belhumeur, Hespanha and Kriegman 1997): the unit
// axes v with the largest v'Bv / v'Wv, where B is the scatter between people and W that within
// them. N faces of C people give W a rank of at most N - C, so the faces are first reduced to their
// principal components. We also add a ridge to W (side.c).
#include "core/subspace/trainer.h"

enum { DEFAULT_DIMS = 128 };

bool faced_train_lda(FacedTraining *training, FacedParts *parts) {
    const FacedStack *stack = training->stack;
    int asked = training->options->dims[0], most = (int)stack->people - 1;
    if (asked > most)
        return faced_training_too_many(training, asked, most,
                                       "C people differ in at most C - 1 directions");
    // The paper keeps N - C components, and so do we when `dims` is given. The last of those fit
    // noise, so by default we keep half.
    size_t rank = stack->count - stack->people;
    int kept = asked ? FACED_MAX((int)FACED_MIN(rank, FACED_MAX_ORDER), asked)
                     : (int)FACED_MIN(rank / 2 + 1, FACED_MAX_COMPONENTS);
    FacedComponents components;
    if (!faced_components(training, training->options->pca_dims, kept, &components))
        return false;
    if (asked > components.count)
        return faced_training_too_many(training, asked, components.count,
                                       "they have no more principal components");
    // With each face's scores as a matrix of one column, the discriminant axes are its best L.
    int dims = asked ? asked : FACED_MIN(FACED_MIN(most, DEFAULT_DIMS), components.count);
    FacedStack scores = *stack;
    scores.shape = (FacedShape){components.count, 1};
    scores.matrices = faced_component_scores(training, &components);
    FacedFit fit = {.stack = &scores, .criterion = FACED_FISHER, .dims = {dims, 1}};
    if (!scores.matrices || !faced_fit_side(training, &fit, FACED_ROWS, 0.5))
        return false;
    const float *axes = faced_component_axes(training, &components, fit.vectors[FACED_ROWS], dims);
    return faced_parts_set_axes(parts, axes, dims);
}
