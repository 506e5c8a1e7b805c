// The inner loop of a network, once for each kind of CPU: products of 16-bit integers, which a core
// makes up to twice as many of as of floats. All kinds give the same sums.
#pragma once

#include "core/base/common.h"
#include "core/convnet/layer.h"

enum {
    FACED_TILE = 5, // pixels that are multiplied together, and share a step
    FACED_PANELS_AT_ONCE = 2,
    // The Euclidean lengths of a vector of codes, before rounding adds at most 128. By
    // Cauchy-Schwarz no sum can then pass 32,128 x 65,128, which is below 2^31.
    FACED_INPUT_LENGTH = 32000,
    FACED_WEIGHT_LENGTH = 65000,
};

typedef int32_t FacedSums[FACED_PANELS_AT_ONCE * FACED_PANEL] __attribute__((aligned(64)));

typedef struct {
    const int16_t *inputs; // a vector for each pixel, `pitch` apart
    size_t pitch, depth, tiles;
    const int16_t *weights;
    size_t panels; // 1 to FACED_PANELS_AT_ONCE
} FacedFactors;

// Writes the sums of each pixel of each tile.
typedef void FacedMultiply(const FacedFactors *factors, FacedSums *sums);
FacedMultiply faced_multiply_avx2, faced_multiply_avx512;

// In codes.
static inline size_t faced_panel_size(size_t depth) {
    return faced_round_up(depth, 2) * FACED_PANEL;
}
