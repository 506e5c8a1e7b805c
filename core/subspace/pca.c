// Eigenfaces (Turk and Pentland 1991): the orthonormal axes along which the faces vary most.
#include "core/subspace/components.h"
#include "core/subspace/trainers.h"

enum { DEFAULT_DIMS = 64 };

bool faced_train_pca(FacedTraining *training, FacedParts *parts) {
    FacedComponents components;
    return faced_components(training, training->options->dims[0], DEFAULT_DIMS, &components) &&
           faced_parts_set_axes(parts,
                                faced_component_axes(training, &components, NULL, components.count),
                                components.count);
}
