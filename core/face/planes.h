// From an RGB image to the floats that a network takes. Safe on any thread.
#pragma once

#include "core/face/runtime.h"
#include "core/image/image.h"

// Plane i holds (pixel - mean[i]) / deviation[i], of pixels from 0 to 255.
typedef struct {
    bool blue_first;
    float mean[3], deviation[3];
} FacedScaling;

// Pads with zeros, right and below, to a multiple of `multiple`. The caller frees `values`.
bool faced_planes_from_image(const FacedImage *image, const FacedScaling *scaling, int multiple,
                             FacedPlanes *planes, FacedError *error);
