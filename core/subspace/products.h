// Small matrix products for the request path, where OpenBLAS would spend longer packing its
// operands and locking its buffers than multiplying. Safe on any thread.
#pragma once

#include "core/base/common.h"

// `count` borrowed vectors, which start `stride` floats apart.
typedef struct {
    const float *values;
    size_t count, stride;
} FacedVectors;

// out[i * out_stride + j] = a_i . b_j over `length` values. The rounding of one result does not
// depend on how many others are computed with it.
void faced_dot_products(FacedVectors a, FacedVectors b, size_t length, float *out,
                        size_t out_stride);

// The map X -> L'XR. It borrows `left`, output.rows vectors of input.rows values, and `right`,
// output.columns vectors of input.columns values. NULL is the identity.
typedef struct {
    FacedShape input, output;
    const float *left, *right;
} FacedSides;

// The floats of scratch that each matrix needs.
static inline size_t faced_sides_scratch(const FacedSides *sides) {
    return sides->left && sides->right ? (size_t)sides->output.rows * sides->input.columns : 0;
}

// Maps `count` matrices that lie end to end.
void faced_sides_apply(const FacedSides *sides, const float *matrices, size_t count, float *scratch,
                       float *out);
