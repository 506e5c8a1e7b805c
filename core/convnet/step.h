// One layer at work on one image. Threads may compute different pixels or channels at once.
#pragma once

#include "core/base/crew.h"
#include "core/convnet/multiply.h"

// Rows of pixels, each of `pitch` floats. A vector's worth past the end may be read.
typedef struct {
    float *values;
    int width, height, pitch;
} FacedMap;

typedef struct {
    const FacedLayers *network;
    const FacedLayer *layer;
    const FacedImage *image;
    FacedMap input, output;
    const float *addend; // NULL for none
    FacedMultiply *multiply;
} FacedStep;

// The best that this processor runs, or NULL if it can run no step.
FacedMultiply *faced_step_multiplier(void);
void faced_step_run(const FacedStep *step, FacedCrew *crew);

// The parts of a step, for `count` pixels from the `first` in reading order.

// Writes each pixel's vector, `pitch` floats apart and padded with zeros. For a patch, a panel's
// worth of floats past the end may be written.
void faced_gather(const FacedStep *step, size_t first, size_t count, size_t pitch, float *vectors);

// Vectors in 16-bit integers: value = code * step.
typedef struct {
    int16_t *codes;
    float *steps; // for each tile
    size_t pitch;
} FacedCodes;

// `vectors` has the pitch of the codes, a multiple of FACED_PANEL. `at` starts a tile.
void faced_encode(const float *vectors, size_t count, FacedCodes *codes, size_t at);
// Turns sums into one panel of the output, from this channel on.
void faced_decode(const FacedStep *step, size_t first, size_t count, const FacedCodes *codes,
                  const FacedSums *sums, size_t channel);
