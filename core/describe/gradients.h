// The `gradients` descriptor: which way the edges of a face run, cell by cell. Safe on any thread.
#pragma once

#include "core/image/image.h"

enum {
    FACED_GRADIENT_CELLS_DOWN = 12,
    FACED_GRADIENT_CELLS_ACROSS = 10,
    FACED_GRADIENT_CELLS = FACED_GRADIENT_CELLS_DOWN * FACED_GRADIENT_CELLS_ACROSS,
    FACED_GRADIENT_DIRECTIONS = 8, // evenly spaced around the full circle
    // Model 0 keeps this many frequencies of the cosine transform over the cells.
    FACED_GRADIENT_WAVES_DOWN = 10,
    FACED_GRADIENT_WAVES_ACROSS = 8,
};

// Writes a matrix with a row for each cell, from the top left, and a column for each direction.
bool faced_gradients(const FacedImage *grey, float *matrix, FacedError *error);
