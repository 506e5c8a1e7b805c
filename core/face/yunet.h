// One pass of the YuNet face detector over an image as it is. Safe on any thread.
#pragma once

#include "core/face/align.h"
#include "core/network/session.h"

typedef struct {
    FacedPoint centre;
    float width, height; // the box may reach past the image
    float confidence;
    FacedPoint landmarks[FACED_LANDMARKS];
} FacedDetection;

// Owns `faces`; all zeros is empty.
typedef struct {
    FacedDetection *faces;
    size_t count;
} FacedDetections;

// Loads the detector from its file in `folder`. `pool` is as for any session.
FacedSession *faced_yunet_open(const char *folder, FacedPool *pool, FacedError *error);
// Adds the candidates in an RGB image, each moved by `to_photo`. A face gives several.
bool faced_yunet_detect(const FacedSession *yunet, const FacedImage *image, float min_confidence,
                        FacedSimilarity to_photo, FacedDetections *found, FacedError *error);
// Non-maximum suppression: keeps the most confident of the candidates for each face, most confident
// first. Its landmarks become a weighted mean of those of the nearly as confident ones.
void faced_detections_merge(FacedDetections *found);

FacedDetection faced_detection_moved(const FacedDetection *face, FacedSimilarity similarity);
// The longer side of the box.
float faced_detection_side(const FacedDetection *face);
// True if the boxes overlap enough to be one face.
bool faced_detections_coincide(const FacedDetection *a, const FacedDetection *b);
