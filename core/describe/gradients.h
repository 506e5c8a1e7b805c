// The `gradients` descriptor: which way the edges of a face run, cell by cell. Safe on any thread.
#pragma once

#include "core/image/image.h"

enum { FACED_GRADIENT_CELLS = 56, FACED_GRADIENT_CHANNELS = 8 };

// Writes a matrix with a row for each cell and a column for each channel.
bool faced_gradients(const FacedImage *grey, float *matrix, FacedError *error);
