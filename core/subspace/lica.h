// The two algorithms of lattice independent component analysis, which lica.c explains.
#pragma once

#include "core/subspace/trainer.h"

enum { FACED_MAX_ENDMEMBERS = 512 };

// Positions among the vectors, in the order found. The spare one shows that there are too many.
typedef struct {
    size_t members[FACED_MAX_ENDMEMBERS + 1];
    int count;
} FacedEndmembers;

// Scans `vectors`, each as long as their stride, in the given `order`. A positive `alpha` is the
// tolerance; otherwise one is sought that gives `wanted` endmembers, or as many as there are.
bool faced_induce_endmembers(FacedTraining *training, FacedVectors vectors, const size_t *order,
                             double alpha, int wanted, FacedEndmembers *endmembers);
// For `count` endmembers S with `gram` = S'S, replaces `values` = S'y by the abundances a that
// minimise |Sa - y|, are not negative and sum to 1. Safe on any thread.
bool faced_unmix(const float *gram, size_t count, float *values, FacedError *error);
