// Cuts one face out of a photo of several, so that it can be enrolled. Safe on any thread.
#pragma once

#include "core/pipeline/sample.h"

// Appends a JPEG of the face at `position`, with its surroundings and with the other faces painted
// over. The photo is RGB, at its full size.
bool portrait_cut(const FacedImage *photo, const FacedDetectedFaces *found, size_t position,
                  FacedBuffer *file, FacedError *error);
