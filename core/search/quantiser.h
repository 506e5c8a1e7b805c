// The coordinates in which a segment's faces are coded. A frame that fits the faces makes the
// search fast; any frame keeps it exact.
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

// Dimensions are coded and scanned in stages of this many, the most varied first.
enum { FACED_STAGE = 64 };

// One stage of a frame. Past `width`, the last stage holds zeros.
typedef struct __attribute__((aligned(64))) {
    uint32_t dimension[FACED_STAGE];
    float centre[FACED_STAGE];
    float weight[FACED_STAGE];  // the relative size of a quantisation step, from 1/8 to 1
    float inverse[FACED_STAGE]; // of the weight
    size_t width;
} FacedQuantiser;

static inline size_t faced_stages(size_t dimensions) {
    return (dimensions + FACED_STAGE - 1) / FACED_STAGE;
}

// Fills faced_stages(dimensions) zeroed stages from a sample of `count` rows, at least 8.
bool faced_quantiser_learn(FacedQuantiser *frame, const float *rows, size_t count,
                           size_t dimensions, FacedError *error);
