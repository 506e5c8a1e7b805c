// Lattice independent component analysis (Marques and Grana). Some training faces are chosen as
// endmembers S, and a face y is described by the abundances a in y = Sa: by the pseudo-inverse,
// a = (S'S)^+ S'y, or by least squares constrained to a >= 0 and sum(a) = 1.
//
// With `pca`, endmembers are chosen among the faces' principal coordinates. Unmixing those is the
// same as unmixing the centred faces, which is what we do.
#include "core/base/random.h"
#include "core/subspace/components.h"
#include "core/subspace/endmembers.h"
#include "core/subspace/trainers.h"

#include <cblas.h>

enum { DEFAULT_DIMS = 30 };

static bool candidates(FacedTraining *training, FacedVectors *vectors) {
    const FacedStack *stack = training->stack;
    *vectors = (FacedVectors){stack->matrices, stack->count, faced_shape_size(stack->shape)};
    if (!training->options->pca)
        return true;
    FacedComponents components;
    if (!faced_components(training, 0, FACED_MAX_ORDER, &components))
        return false;
    vectors->values = faced_component_scores(training, &components);
    vectors->stride = components.count;
    return vectors->values;
}

static bool choose(FacedTraining *training, FacedEndmembers *endmembers) {
    const FacedTrainOptions *options = training->options;
    FacedAllocation *mark = training->allocations;
    FacedVectors vectors;
    size_t *order = faced_training_allocate(training, training->stack->count, sizeof *order);
    if (!order || !candidates(training, &vectors))
        return false;
    // A scan person by person would choose the first people's faces.
    faced_random_permutation(&(FacedRandom){options->seed}, order, vectors.count);
    int asked = options->dims[0];
    int wanted = asked ? asked : (int)FACED_MIN(DEFAULT_DIMS, vectors.stride + 1);
    if (!faced_induce_endmembers(training, vectors, order, options->alpha, wanted, endmembers))
        return false;
    faced_training_release(training, mark);
    return endmembers->count >= asked ||
           faced_training_too_many(training, asked, endmembers->count,
                                   "no more of them are lattice independent");
}

// S', less the run's mean if it has one.
static double *gather(FacedTraining *training, const FacedEndmembers *endmembers, size_t size) {
    double *rows = faced_training_allocate(training, endmembers->count * size, sizeof *rows);
    for (int e = 0; rows && e < endmembers->count; e++) {
        const float *face = faced_stack_matrix(training->stack, endmembers->members[e]);
        for (size_t p = 0; p < size; p++)
            rows[e * size + p] = training->mean ? face[p] - training->mean[p] : face[p];
    }
    return rows;
}

static float *pseudo_inverse(FacedTraining *training, const double *rows, double *gram, int count,
                             size_t size) {
    int rank;
    double *inverse = faced_training_allocate(training, count * size, sizeof *inverse);
    if (!inverse || !faced_matrix_power(training, gram, count, -1, &rank))
        return NULL;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, size, count, 1, gram, count, rows,
                size, 0, inverse, size);
    return faced_narrow(training, inverse, count * size);
}

bool faced_train_lica(FacedTraining *training, FacedParts *parts) {
    FacedEndmembers endmembers;
    if (!choose(training, &endmembers))
        return false;
    // Constrained abundances do not depend on the origin, and are more precise about the mean.
    bool constrained = training->options->unmixing == FACED_UNMIXING_FCLS;
    if (!constrained && !training->options->pca)
        training->mean = NULL;
    size_t size = faced_shape_size(parts->input), count = endmembers.count;
    double *rows = gather(training, &endmembers, size);
    double *gram = faced_training_allocate(training, count * count, sizeof *gram);
    if (!rows || !gram)
        return false;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, count, size, 1, rows, size, rows,
                size, 0, gram, count);
    parts->reveals_faces = true;
    if (!constrained)
        return faced_parts_set_axes(parts, pseudo_inverse(training, rows, gram, count, size),
                                    count);
    parts->gram = faced_narrow(training, gram, count * count);
    return parts->gram &&
           faced_parts_set_axes(parts, faced_narrow(training, rows, count * size), count);
}
