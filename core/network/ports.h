// What goes into a network, and what comes out. Everything here is borrowed.
#pragma once

#include "core/image/image.h"

// Plane i of a network's input holds (pixel - mean[i]) / deviation[i], of pixels from 0 to 255.
typedef struct {
    bool blue_first;
    float mean[3], deviation[3];
    // Lets our own engine scale the factors of its products to 8 bits in place of 16. That is up to
    // twice as fast, but not every network bears it.
    bool eight_bits;
} FacedScaling;

// The same scaling as pixel * gain + offset, for red, green and blue in turn.
static inline void faced_scaling_terms(const FacedScaling *scaling, float gain[3],
                                       float offset[3]) {
    for (int colour = 0; colour < 3; colour++) {
        const int plane = scaling->blue_first ? 2 - colour : colour;
        gain[colour] = 1 / scaling->deviation[plane];
        offset[colour] = -scaling->mean[plane] * gain[colour];
    }
}

// An input of this size, with an RGB image at its top left and zeros beyond it.
typedef struct {
    const FacedImage *image;
    int width, height;
} FacedCanvas;

// The caller's room for one output, which must have exactly `count` values.
typedef struct {
    const char *name; // NULL for the network's first
    float *values;
    size_t count;
} FacedOutput;
