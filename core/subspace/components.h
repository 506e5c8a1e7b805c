// Principal components of the run's stack, seen as N vectors of d values. Results lie in the run's
// memory, and NULL sets its error.
#pragma once

#include "core/subspace/eigen.h"

typedef struct {
    int count;
    bool by_face;     // the vectors have one entry for each face, and not for each value
    FacedEigen eigen; // values are sums of squares
} FacedComponents;

// Finds the first `asked` components or fails; if that is 0, up to `otherwise` of them.
bool faced_components(FacedTraining *training, int asked, int otherwise,
                      FacedComponents *components);
// N x count: each face's coordinates.
float *faced_component_scores(FacedTraining *training, const FacedComponents *components);
// rows x d: sums of the unit components, weighted by the rows of `mix`. A NULL mix is the identity.
float *faced_component_axes(FacedTraining *training, const FacedComponents *components,
                            const float *mix, int rows);
