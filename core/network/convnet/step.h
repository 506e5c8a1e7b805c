// One layer at work on one image. Threads may compute different pixels or panels at once.
#pragma once

#include "core/base/pool.h"
#include "core/network/convnet/multiply.h"

// A plane of pixels for each panel, one after another.
typedef struct {
    FacedPanel *values;
    int width, height;
    size_t planes;
} FacedMap;

enum {
    FACED_MIN_BATCH = 28, // pixels, which repay the fetching of a panel of weights
    FACED_MAX_BATCH = 128,
    FACED_BATCH_ROOM = FACED_MIN_BATCH * FACED_MAX_CHANNELS / FACED_PANEL,
};

// What one thread needs for a batch.
typedef struct {
    FacedPanel vectors[FACED_BATCH_ROOM];
    FacedCodes codes[FACED_MAX(FACED_BATCH_ROOM, FACED_MAX_FLAT_VALUES / FACED_PANEL)];
    FacedSums sums[FACED_PANELS_AT_ONCE * FACED_MAX_BATCH];
} FacedScratch;

typedef struct {
    const FacedEntry *entry;
    const FacedLayer *layer;
    const FacedImage *image;
    FacedMap input, output;
    const FacedPanel *addend; // NULL for none
    FacedMultiply *multiply;
    FacedScratch *scratch; // for each seat of the pool
} FacedStep;

static inline size_t faced_map_pixels(const FacedMap *map) {
    return (size_t)map->width * map->height;
}

// The best that this processor runs, or NULL if it can run no step.
FacedMultiply *faced_step_multiplier(void);
void faced_step_run(const FacedStep *step, FacedPool *pool);

// The parts of a step. Vectors are laid out as maps are, with their planes `pitch` apart.

// Makes the vectors of `count` pixels of the output, from the `first` in reading order.
void faced_gather(const FacedStep *step, size_t first, size_t count, FacedPanel *vectors,
                  size_t pitch);
// Writes value / step as a 16-bit code, with the planes `count` apart, and returns the step.
float faced_encode(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth,
                   FacedCodes *codes);
// Turns the sums of `count` pixels into one panel of their values.
void faced_decode(const FacedProduct *product, size_t panel, const FacedSums *sums, size_t count,
                  float code_step, FacedPanel *values);
