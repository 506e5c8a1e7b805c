// EIA after Grana et al. 2009. The LICA paper does not define the algorithm, so this is a
// reconstruction. With each coordinate in units of its standard deviation, a lies under b when
// a - alpha < b in every coordinate. Starting from the longest vector, one pass adds each vector
// unless it lies both under some endmember and over some endmember.
//
// Constant coordinates are ignored. We leave out the replacement of an endmember by a vector of the
// same orthant, which almost never happens with faces.
#include "core/subspace/endmembers.h"

#include <math.h>

enum { RUN = 256, BISECTIONS = 24, VALUES_PER_REPORT = 1 << 20 };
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

// Most pairs fail early, so coordinates are compared a run at a time.
FACED_VECTORISED static bool lies_under(const Scan *scan, const float *a, const float *b,
                                        float alpha) {
    size_t length = scan->vectors.stride;
    for (size_t start = 0; start < length; start += RUN) {
        int above = 0;
        for (size_t p = start, end = FACED_MIN(start + RUN, length); p < end; p++)
            above |= (a[p] - b[p]) * scan->scales[p] >= alpha;
        if (above)
            return false;
    }
    return true;
}

static bool is_independent(const Scan *scan, const FacedEndmembers *found, const float *vector,
                           float alpha) {
    bool under = false, over = false;
    for (int e = 0; e < found->count && !under; e++)
        under = lies_under(scan, vector, vector_at(scan, found->members[e]), alpha);
    for (int e = 0; e < found->count && under && !over; e++)
        over = lies_under(scan, vector_at(scan, found->members[e]), vector, alpha);
    return !over;
}

// Stops once it has more than `most`.
static bool pass(FacedTraining *training, const Scan *scan, double alpha, int most,
                 FacedEndmembers *found) {
    size_t count = scan->vectors.count, interval = VALUES_PER_REPORT / scan->vectors.stride + 1;
    faced_training_stage(training, 0.1);
    found->members[0] = scan->longest;
    found->count = 1;
    for (size_t i = 0; i < count && found->count <= most; i++) {
        if (i % interval == 0 && !faced_training_step(training, i, count))
            return false;
        size_t index = scan->order[i];
        if (index != scan->longest && is_independent(scan, found, vector_at(scan, index), alpha))
            found->members[found->count++] = index;
    }
    return true;
}

// The count neither falls steadily with alpha nor takes every value. Bisection needs neither: it
// keeps a pass that found enough, and takes the first `wanted` of those.
static bool seek(FacedTraining *training, const Scan *scan, int wanted, FacedEndmembers *best) {
    // No two of N values lie more than sqrt(2N) deviations apart.
    double low = SMALLEST_ALPHA, high = 1 + sqrt(2.0 * scan->vectors.count);
    if (!pass(training, scan, low, wanted, best))
        return false;
    for (int step = 0; step < BISECTIONS && best->count > wanted; step++) {
        double alpha = (low + high) / 2;
        FacedEndmembers found;
        if (!pass(training, scan, alpha, wanted, &found))
            return false;
        if (found.count >= wanted) {
            low = alpha;
            *best = found;
        } else {
            high = alpha;
        }
    }
    best->count = FACED_MIN(best->count, wanted);
    return true;
}

bool faced_induce_endmembers(FacedTraining *training, FacedVectors vectors, const size_t *order,
                             double alpha, int wanted, FacedEndmembers *endmembers) {
    Scan scan = {.vectors = vectors, .order = order};
    if (!prepare(training, &scan))
        return false;
    if (alpha <= 0)
        return seek(training, &scan, wanted, endmembers);
    return pass(training, &scan, fmax(alpha, SMALLEST_ALPHA), FACED_MAX_ENDMEMBERS, endmembers) &&
           (endmembers->count <= FACED_MAX_ENDMEMBERS ||
            faced_fail(training->error, FACED_UNUSABLE, "too_many_dims",
                       "An `alpha` of %g gives more than the limit of %d endmembers. Raise it, or "
                       "give `dims` instead.",
                       alpha, FACED_MAX_ENDMEMBERS));
}
