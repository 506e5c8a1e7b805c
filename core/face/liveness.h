// Tells a face that was before the camera from a print or a screen. Safe on any thread.
#pragma once

#include "core/face/yunet.h"

// Loads the network from its file in `folder`. `pool` is as for any session.
FacedSession *faced_liveness_open(const char *folder, FacedPool *pool, FacedError *error);
// Cuts what the network looks at out of an RGB photo: the face, upright, in its surroundings. That
// is an empty image where the photo shows too little to tell.
bool faced_liveness_cut(const FacedImage *photo, const FacedDetection *face,
                        FacedImage *surroundings, FacedError *error);
// From 0 to 1, or NAN for an empty image, which needs no network.
bool faced_liveness_judge(const FacedSession *network, const FacedImage *surroundings,
                          float *liveness, FacedError *error);
