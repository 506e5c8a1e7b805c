// One thread's work on some rows of one layer. Each row is cut into runs in a way that depends only
// on the layer and its width, so its values are the same however the rows are shared out.
#pragma once

#include "core/network/kernels/kernels.h"

enum {
    FACED_MAX_PLANES = FACED_MAX_CHANNELS / FACED_PANEL,
    FACED_RUN_ROOM = FACED_MAX_TILE * FACED_MAX_PLANES, // panels
    FACED_BATCH = 49, // pixels that repay the fetching of a block of weights
};

// A feature map, as [row][plane][column]. It may hold only the last few rows that were written.
typedef struct {
    FacedPanel *values;
    int width, height, rows_held;
    size_t planes;
} FacedMap;

// What one thread needs.
typedef struct {
    FacedPanel vectors[FACED_RUN_ROOM];
    uint8_t codes[(FACED_BATCH * FACED_MAX_PLANES + FACED_RUN_ROOM) * FACED_PANEL * 2];
    float colours[FACED_PATCH_SIDE * 3 * FACED_MAX_RUN * FACED_MAX_WINDOW];
} FacedScratch;

// Everything is borrowed.
typedef struct {
    const FacedKernels *kernels;
    const FacedImagePort *image_port;
    const FacedImage *image;
    const FacedLayer *layer;
    FacedMap input, output, addend; // the addend has no values if there is none
    FacedScratch *scratch;
} FacedStep;

typedef struct {
    int first, end;
} FacedSpan;

// The rows of the input from which a row of the output is made. Some may lie outside the map.
FacedSpan faced_rows_under(const FacedLayer *layer, int input_height, int y);
// Only a product can be limited to some `planes`, of which the first starts a block.
void faced_step_run(const FacedStep *step, FacedSpan rows, FacedSpan planes);

static inline FacedPanel *faced_map_row(const FacedMap *map, int y) {
    return map->values + (size_t)(y % map->rows_held) * map->planes * map->width;
}

// In panels.
static inline size_t faced_map_size(const FacedMap *map) {
    return (size_t)map->rows_held * map->planes * map->width;
}
