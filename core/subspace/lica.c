// Lattice independent component analysis (Marques and Grana). Some extreme training faces are
// chosen as endmembers, the columns of S. A face y is then described by the abundances a that mix
// them into it, y = Sa. Those are found by the pseudo-inverse, a = (S'S)^+ S'y, or by least squares
// with a >= 0 and sum(a) = 1 (unmixing.c).
//
// The paper does not define its choice of endmembers, so ours is a reconstruction: EIA after Grana
// et al. 2009. With each coordinate in units of its standard deviation, u lies under v when
// u - alpha < v in every coordinate. Starting from the longest vector, one pass adds each vector
// unless it lies both under some endmember and over some endmember. We shuffle the order, ignore
// constant coordinates, and leave out the replacement of an endmember by a vector of the same
// orthant, which almost never happens with faces.
//
// With the option `pca`, endmembers are chosen by the faces' principal coordinates. Unmixing those
// is the same as unmixing the centred faces, which is what we do.
#include "core/subspace/lica.h"

#include "core/base/random.h"

#include <cblas.h>
#include <math.h>

enum { DEFAULT_DIMS = 30, BISECTIONS = 24, COMPARED_AT_ONCE = 256, VALUES_PER_REPORT = 1 << 20 };
static const double SMALLEST_ALPHA = 1e-6; // still drops repeated vectors

typedef struct {
    FacedVectors vectors;
    const size_t *order;
    float *scales; // one over each coordinate's deviation, or 0 where it is constant
    size_t longest;
} Scan;

static const float *vector_at(const Scan *scan, size_t index) {
    return scan->vectors.values + index * scan->vectors.stride;
}

// Sums are taken about the first vector, which keeps constant coordinates exactly zero.
FACED_VECTORISED static void add_moments(const float *restrict vector, const float *restrict first,
                                         size_t length, double *restrict sums,
                                         double *restrict squares) {
    for (size_t p = 0; p < length; p++) {
        double difference = (double)vector[p] - first[p];
        sums[p] += difference;
        squares[p] += difference * difference;
    }
}

// Finds the scales and the longest vector.
static bool prepare(FacedTraining *training, Scan *scan) {
    size_t count = scan->vectors.count, length = scan->vectors.stride;
    scan->scales = faced_training_allocate(training, length, sizeof(float));
    double *sums = faced_training_allocate(training, 2 * length, sizeof *sums);
    if (!scan->scales || !sums)
        return false;
    double *deviations = sums + length, largest = 0;
    float longest = -1;
    for (size_t i = 0; i < count; i++) {
        FacedVectors one = {vector_at(scan, scan->order[i]), 1, length};
        add_moments(one.values, vector_at(scan, 0), length, sums, deviations);
        float square;
        faced_dot_products(one, one, length, &square, 1);
        if (square > longest) {
            longest = square;
            scan->longest = scan->order[i];
        }
    }
    for (size_t p = 0; p < length; p++) {
        deviations[p] = sqrt(fmax(deviations[p] - sums[p] * sums[p] / count, 0) / count);
        largest = fmax(largest, deviations[p]);
    }
    for (size_t p = 0; p < length; p++)
        scan->scales[p] = deviations[p] > 1e-9 * largest ? (float)(1 / deviations[p]) : 0;
    return true;
}

// Most pairs fail early, so the vectorised comparison stops between blocks.
FACED_VECTORISED static bool lies_under(const Scan *scan, const float *a, const float *b,
                                        float alpha) {
    size_t length = scan->vectors.stride;
    for (size_t start = 0; start < length; start += COMPARED_AT_ONCE) {
        int above = 0;
        for (size_t p = start, end = FACED_MIN(start + COMPARED_AT_ONCE, length); p < end; p++)
            above |= (a[p] - b[p]) * scan->scales[p] >= alpha;
        if (above)
            return false;
    }
    return true;
}

// One pass of the induction, which stops once it has more than `most` endmembers.
static bool induce(FacedTraining *training, const Scan *scan, double alpha, int most,
                   FacedEndmembers *found) {
    size_t count = scan->vectors.count, interval = VALUES_PER_REPORT / scan->vectors.stride + 1;
    faced_training_stage(training, 0.1);
    found->members[0] = scan->longest;
    found->count = 1;
    for (size_t i = 0; i < count && found->count <= most; i++) {
        if (i % interval == 0 && !faced_training_step(training, i, count))
            return false;
        if (scan->order[i] == scan->longest)
            continue;
        const float *vector = vector_at(scan, scan->order[i]);
        bool under = false, over = false;
        for (int e = 0; e < found->count && !under; e++)
            under = lies_under(scan, vector, vector_at(scan, found->members[e]), (float)alpha);
        for (int e = 0; e < found->count && under && !over; e++)
            over = lies_under(scan, vector_at(scan, found->members[e]), vector, (float)alpha);
        if (!(under && over))
            found->members[found->count++] = scan->order[i];
    }
    return true;
}

bool faced_induce_endmembers(FacedTraining *training, FacedVectors vectors, const size_t *order,
                             double alpha, int wanted, FacedEndmembers *endmembers) {
    Scan scan = {.vectors = vectors, .order = order};
    if (!prepare(training, &scan) || !induce(training, &scan, fmax(alpha, SMALLEST_ALPHA),
                                             alpha > 0 ? FACED_MAX_ENDMEMBERS : wanted, endmembers))
        return false;
    if (alpha > 0)
        return endmembers->count <= FACED_MAX_ENDMEMBERS ||
               faced_fail(training->error, FACED_UNUSABLE, "too_many_dims",
                          "An `alpha` of %g gives more than the limit of %d endmembers. Raise it, "
                          "or give `dims` instead.",
                          alpha, FACED_MAX_ENDMEMBERS);
    // The count neither falls steadily with alpha nor takes every value. So bisection keeps the
    // last pass that found enough, and we take the first `wanted` of those. For its upper bound, no
    // two of N values lie more than sqrt(2N) deviations apart.
    double low = SMALLEST_ALPHA, high = 1 + sqrt(2.0 * vectors.count);
    for (int step = 0; step < BISECTIONS && endmembers->count > wanted; step++) {
        alpha = (low + high) / 2;
        FacedEndmembers found;
        if (!induce(training, &scan, alpha, wanted, &found))
            return false;
        if (found.count >= wanted) {
            low = alpha;
            *endmembers = found;
        } else {
            high = alpha;
        }
    }
    endmembers->count = FACED_MIN(endmembers->count, wanted);
    return true;
}

static bool choose_faces(FacedTraining *training, FacedEndmembers *endmembers) {
    const FacedTrainOptions *options = training->options;
    const FacedStack *stack = training->stack;
    FacedAllocation *mark = training->allocations;
    FacedVectors vectors = {stack->matrices, stack->count, faced_shape_size(stack->shape)};
    if (options->pca) {
        FacedComponents components;
        if (!faced_components(training, 0, FACED_MAX_ORDER, &components))
            return false;
        vectors.values = faced_component_scores(training, &components);
        vectors.stride = components.count;
    }
    size_t *order = faced_training_allocate(training, stack->count, sizeof *order);
    if (!vectors.values || !order)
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

bool faced_train_lica(FacedTraining *training, FacedParts *parts) {
    FacedEndmembers endmembers;
    if (!choose_faces(training, &endmembers))
        return false;
    // Constrained abundances do not depend on the origin, and are more precise about the mean.
    bool constrained = training->options->unmixing == FACED_UNMIXING_FCLS;
    if (!constrained && !training->options->pca)
        training->mean = NULL;
    size_t size = faced_shape_size(parts->input), count = endmembers.count;
    double *rows = faced_training_allocate(training, count * size, sizeof *rows);  // S'
    double *gram = faced_training_allocate(training, count * count, sizeof *gram); // S'S
    if (!rows || !gram)
        return false;
    for (size_t e = 0; e < count; e++) {
        const float *face = faced_stack_matrix(training->stack, endmembers.members[e]);
        for (size_t p = 0; p < size; p++)
            rows[e * size + p] = training->mean ? face[p] - training->mean[p] : face[p];
    }
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, count, size, 1, rows, size, rows,
                size, 0, gram, count);
    parts->reveals_faces = true;
    if (constrained) { // the model projects to S'y, and then unmixes that
        parts->gram = faced_narrow(training, gram, count * count);
        return parts->gram &&
               faced_parts_set_axes(parts, faced_narrow(training, rows, count * size), count);
    }
    int rank;
    double *inverse = faced_training_allocate(training, count * size, sizeof *inverse);
    if (!inverse || !faced_matrix_power(training, gram, count, -1, &rank))
        return false;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, size, count, 1, gram, count, rows,
                size, 0, inverse, size);
    return faced_parts_set_axes(parts, faced_narrow(training, inverse, count * size), count);
}
