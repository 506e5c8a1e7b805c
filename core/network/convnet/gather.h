// What the gathers share. Private to core/network/convnet.
#pragma once

#include "core/network/convnet/step.h"

// Pixels of one row of the output, and where their vectors go.
typedef struct {
    int x, y, count;
    FacedPanel *vectors;
    size_t pitch;
} FacedRun;

static inline const FacedPanel *faced_map_row(const FacedMap *map, size_t plane, int y) {
    return map->values + (plane * map->height + y) * map->width;
}

void faced_gather_patches(const FacedStep *step, FacedRun run);
void faced_gather_depthwise(const FacedStep *step, FacedRun run);
