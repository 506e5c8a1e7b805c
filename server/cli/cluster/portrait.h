// Cuts one face out of a photo of several, so that it can be enrolled. Safe on any thread.
#pragma once

#include "core/pipeline/sample.h"

// Replaces what `file` holds with a JPEG of the face at `position`, in which the other faces are
// painted over. Leaves it empty if enrolment would refuse that. The photo is RGB, at its full size.
bool portrait_cut(const FacedRecipe *recipe, const FacedImage *photo,
                  const FacedDetectedFaces *found, size_t position, FacedBuffer *file,
                  FacedError *error);
