// The quick, lenient search of a whole photo that proposes faces.
#pragma once

#include "core/face/photo.h"

// Adds what may be faces of `min_confidence` on a closer look, in pixels of the full photo.
bool faced_propose_faces(const FacedSession *yunet, FacedPhoto *photo, float min_confidence,
                         FacedDetections *candidates, FacedError *error);
