// Fisherfaces (Belhumeur, Hespanha and Kriegman 1997): among the first principal components, the
// unit axes with the most between-person scatter for their within-person scatter. We add a ridge
// to the latter.
#include "core/subspace/components.h"
#include "core/subspace/side.h"
#include "core/subspace/trainers.h"

enum { DEFAULT_DIMS = 128 };

// The paper keeps N - C components, the last of which fit noise. That serves when `dims` is given;
// left to choose, we keep fewer.
static int default_components(const FacedTraining *training) {
    int asked = training->options->dims[0];
    size_t freedom = training->stack->count - training->stack->people;
    if (asked)
        return FACED_MAX((int)FACED_MIN(freedom, FACED_MAX_ORDER), asked);
    return (int)FACED_MIN(freedom / 2 + 1, FACED_MAX_COMPONENTS);
}

bool faced_train_lda(FacedTraining *training, FacedParts *parts) {
    const FacedStack *stack = training->stack;
    int asked = training->options->dims[0], most = (int)stack->people - 1;
    if (asked > most)
        return faced_training_too_many(training, asked, most,
                                       "C people differ in at most C - 1 directions");
    FacedComponents components;
    if (!faced_components(training, training->options->pca_dims, default_components(training),
                          &components))
        return false;
    if (asked > components.count)
        return faced_training_too_many(training, asked, components.count,
                                       "they have no more principal components");
    int dims = asked ? asked : FACED_MIN(FACED_MIN(most, DEFAULT_DIMS), components.count);
    FacedStack scores = {{components.count, 1},
                         stack->count,
                         stack->people,
                         faced_component_scores(training, &components),
                         stack->labels};
    FacedFit fit = {.stack = &scores, .criterion = FACED_FISHER, .dims = {dims, 1}};
    return scores.matrices && faced_fit_side(training, &fit, FACED_ROWS, 0.5) &&
           faced_parts_set_axes(
               parts, faced_component_axes(training, &components, fit.vectors[FACED_ROWS], dims),
               dims);
}
