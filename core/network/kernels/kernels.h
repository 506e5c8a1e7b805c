// The arithmetic of a layer, as a table of functions for each instruction set. Its logic is written
// once, in gathers.h and products.h, over vectors of any width. The file of an instruction set
// defines the few operations that logic.h lists, and then includes that.
//
// Products are of integers. The vectors of a run of pixels are quantised as they are made, between
// their lowest and highest value, so nothing is calibrated and nothing is clipped.
//
// All tables with fused multiply-add, which is all but SSE2, give the same values to the bit.
#pragma once

#include "core/network/convnet/layer.h"

#include <string.h>

enum {
    FACED_MAX_RUN = 128, // pixels
    FACED_MAX_TILE = 8,  // pixels whose sums stay in registers
};

// One panel of one pixel.
typedef float FacedPanel[FACED_PANEL] __attribute__((aligned(64)));

// Vectors for consecutive pixels of a row. Each panel has a plane of them, `pitch` after the last.
typedef struct {
    FacedPanel *values;
    size_t pitch, planes;
    int count;
} FacedRun;

// Always includes 0.
typedef struct {
    float low, high;
} FacedRange;

// What a gather reads for a run.
typedef struct {
    const FacedLayer *layer;
    int x; // of the run's first pixel
    // The input's rows under the window, each as [plane][width]; NULL for those outside the map.
    const FacedPanel *rows[FACED_MAX_WINDOW];
    int width;
    // For a patch, these instead: red, green and blue from the first window's left edge.
    const float *colours[FACED_PATCH_SIDE];
} FacedGathering;

// The quantised vectors of a run: value = (code - zero) / gain.
typedef struct {
    uint8_t *codes; // [plane][pitch][channel of the panel], of the product's size
    size_t pitch;
    float gain;
    int zero;
    FacedRun output; // where their products go
} FacedCodes;

typedef struct {
    const char *name;
    bool (*supported)(void);
    size_t block; // how many channels of a product it works on at once
    // Fills the run, for any gather but PIXEL and FLAT, whose vectors are in the input already.
    FacedRange (*gather)(const FacedGathering *source, const FacedRun *run);
    // Widens the range to take in the run's values.
    FacedRange (*measure)(const FacedRun *run, FacedRange range);
    // Writes the codes, whose gain and zero are set.
    void (*quantise)(const FacedRun *run, const FacedCodes *codes, size_t code_size);
    // Writes the channels from `first` to `end` of each run's product, after the epilogue. `first`
    // starts a block, and `end` a panel.
    void (*multiply)(const FacedProduct *product, const FacedCodes *runs, size_t run_count,
                     size_t first, size_t end);
} FacedKernels;

extern const FacedKernels faced_kernels_avx512, faced_kernels_avx_vnni, faced_kernels_avx2,
    faced_kernels_sse2, faced_kernels_neon_dot, faced_kernels_neon, faced_kernels_portable;

// Those that this processor runs, from the fastest at 0 to the portable ones, and then NULL.
const FacedKernels *faced_network_kernels(size_t rank);

FACED_INLINED int32_t faced_word_at(const uint8_t *codes, int word) {
    int32_t value;
    memcpy(&value, codes + word * sizeof value, sizeof value);
    return value;
}
