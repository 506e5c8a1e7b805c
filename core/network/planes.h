// From an RGB image to the floats that ONNX Runtime takes. Safe on any thread.
#pragma once

#include "core/network/ports.h"

// Three planes of `height` rows.
typedef struct {
    int width, height;
    float *values;
} FacedPlanes;

// The caller frees `values`.
bool faced_planes_from_canvas(const FacedCanvas *canvas, const FacedScaling *scaling,
                              FacedPlanes *planes, FacedError *error);
