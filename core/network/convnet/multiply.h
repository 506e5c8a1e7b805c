// The inner loop of a network, once for each kind of CPU: products of 16-bit integers, which a core
// makes up to twice as many of as of floats. All kinds give the same sums.
#pragma once

#include "core/base/common.h"
#include "core/network/convnet/layer.h"

#include <string.h>

enum {
    FACED_TILE = 4, // pixels whose sums stay in registers
    FACED_PANELS_AT_ONCE = 2,
    // The Euclidean lengths of a vector of codes, before rounding adds at most 128. By
    // Cauchy-Schwarz no sum can then pass 32,128 x 65,128, which is below 2^31.
    FACED_INPUT_LENGTH = 32000,
    FACED_WEIGHT_LENGTH = 65000,
};

typedef float FacedPanel[FACED_PANEL] __attribute__((aligned(64)));
typedef int16_t FacedCodes[FACED_PANEL] __attribute__((aligned(32)));
typedef int32_t FacedSums[FACED_PANEL] __attribute__((aligned(64)));

typedef struct {
    const FacedCodes *inputs; // [depth][pixels]
    size_t pixels, depth;
    const int16_t *weights; // as in a FacedProduct
    size_t panels;          // 1 to FACED_PANELS_AT_ONCE
    // Where the results will be stored, with planes `pitch` apart. It is fetched in the meantime.
    const FacedPanel *destination;
    size_t pitch;
} FacedFactors;

// Writes the sums as [panels][pixels].
typedef void FacedMultiply(const FacedFactors *factors, FacedSums *sums);
FacedMultiply faced_multiply_avx2, faced_multiply_avx512;

// The codes that make one panel of a product.
static inline size_t faced_panel_weights(size_t depth) {
    return depth * FACED_PANEL * FACED_PANEL;
}

FACED_INLINED void faced_fetch_for_writing(const FacedPanel *values, int count) {
    for (int i = 0; i < count; i++)
        __builtin_prefetch(values + i, 1);
}

static inline int32_t faced_pair_at(const int16_t *codes) {
    int32_t pair;
    memcpy(&pair, codes, sizeof pair);
    return pair;
}
