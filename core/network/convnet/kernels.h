// Running one layer on one image. step.c, which is portable, cuts that into batches of pixels and
// shares them among threads. The arithmetic on a batch is done by a FacedKernels table. To support
// another instruction set, fill a table for it and return that from faced_best_kernels().
//
// Products are of 16-bit integers, which a core multiplies up to twice as fast as floats. A batch's
// vectors are quantised as they arrive, at a scale set by the longest of them. So nothing is
// calibrated, and no sum can overflow.
#pragma once

#include "core/base/pool.h"
#include "core/network/convnet/layer.h"

#include <string.h>

enum {
    FACED_TILE = 4, // pixels whose sums stay in registers
    FACED_PANELS_AT_ONCE = 2,
    // The Euclidean lengths of a vector of codes, before rounding adds at most 128. By
    // Cauchy-Schwarz no sum can then pass 32,128 x 65,128, which is below 2^31.
    FACED_INPUT_LENGTH = 32000,
    FACED_WEIGHT_LENGTH = 65000,
    FACED_MIN_BATCH = 28, // pixels, which repay the fetching of a panel of weights
    FACED_MAX_BATCH = 128,
    FACED_BATCH_ROOM = FACED_MIN_BATCH * FACED_MAX_CHANNELS / FACED_PANEL,
};

// One panel of one pixel: as floats, quantised, and as the sums of a product.
typedef float FacedPanel[FACED_PANEL] __attribute__((aligned(64)));
typedef int16_t FacedCodes[FACED_PANEL] __attribute__((aligned(32)));
typedef int32_t FacedSums[FACED_PANEL] __attribute__((aligned(64)));

// A feature map: a plane of pixels for each panel, one after another.
typedef struct {
    FacedPanel *values;
    int width, height;
    size_t planes;
} FacedMap;

// What one thread needs for a batch.
typedef struct {
    FacedPanel vectors[FACED_BATCH_ROOM];
    FacedCodes codes[FACED_MAX(FACED_BATCH_ROOM, FACED_MAX_FLAT_VALUES / FACED_PANEL)];
    FacedSums sums[FACED_PANELS_AT_ONCE * FACED_MAX_BATCH];
} FacedScratch;

typedef struct FacedKernels FacedKernels;

// One layer at work on one image. Everything is borrowed.
typedef struct {
    const FacedImagePort *image_port;
    const FacedLayer *layer;
    const FacedImage *image;
    FacedMap input, output;
    const FacedPanel *addend; // NULL for none
    const FacedKernels *kernels;
    FacedScratch *scratch; // for each thread of the pool
} FacedStep;

// The operands of one multiplication.
typedef struct {
    const FacedCodes *inputs; // [depth][pixels]
    size_t pixels, depth;
    const int16_t *weights; // as in a FacedProduct
    size_t panels;          // 1 to FACED_PANELS_AT_ONCE
    // Where the results will be stored, with planes `pitch` apart. The kernel prefetches that.
    const FacedPanel *destination;
    size_t pitch;
} FacedFactors;

// Vectors are laid out as maps are, with their planes `pitch` apart.
struct FacedKernels {
    // Makes the vectors of `count` pixels of the output, from the `first` in reading order.
    void (*gather)(const FacedStep *step, size_t first, size_t count, FacedPanel *vectors,
                   size_t pitch);
    // Writes each value / scale as a code, with the planes `count` apart, and returns the scale.
    float (*quantise)(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth,
                      FacedCodes *codes);
    // Writes the sums as [panels][pixels]. Every table gives the same sums.
    void (*multiply)(const FacedFactors *factors, FacedSums *sums);
    // Turns the sums of `count` pixels into one panel of their values, and applies the epilogue.
    void (*dequantise)(const FacedProduct *product, size_t panel, const FacedSums *sums,
                       size_t count, float scale, FacedPanel *values);
};

extern const FacedKernels faced_kernels_portable;
// These two differ only in `multiply`.
extern const FacedKernels faced_kernels_avx2, faced_kernels_avx512;
void faced_multiply_avx2(const FacedFactors *factors, FacedSums *sums);
void faced_multiply_avx512(const FacedFactors *factors, FacedSums *sums);

// The fastest that this processor runs.
const FacedKernels *faced_best_kernels(void);
void faced_step_run(const FacedStep *step, FacedPool *pool);

static inline size_t faced_map_pixels(const FacedMap *map) {
    return (size_t)map->width * map->height;
}

// How many codes make one panel of a product.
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
