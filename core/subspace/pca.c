// Principal component analysis, or Eigenfaces (Turk and Pentland 1991). The features are a face's
// coordinates along the orthonormal axes on which the training faces vary most.
#include "core/subspace/trainer.h"

enum { DEFAULT_DIMS = 64 };

bool faced_train_pca(FacedTraining *training, FacedParts *parts) {
    FacedComponents components;
    if (!faced_components(training, training->options->dims[0], DEFAULT_DIMS, &components))
        return false;
    const float *axes = faced_component_axes(training, &components, NULL, components.count);
    return faced_parts_set_axes(parts, axes, components.count);
}
