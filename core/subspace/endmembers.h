// Endmember induction: the choice of training vectors that are lattice independent of each other.
#pragma once

#include "core/subspace/products.h"
#include "core/subspace/training.h"
#include "core/subspace/unmixing.h"

// Positions among the vectors, in the order found. The spare one shows that there are too many.
typedef struct {
    size_t members[FACED_MAX_ENDMEMBERS + 1];
    int count;
} FacedEndmembers;

// Scans `vectors`, each as long as their stride, in the given `order`. A positive `alpha` is the
// tolerance; otherwise one is sought that gives `wanted` endmembers, or as many as there are.
bool faced_induce_endmembers(FacedTraining *training, FacedVectors vectors, const size_t *order,
                             double alpha, int wanted, FacedEndmembers *endmembers);
