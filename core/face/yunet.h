// One pass of the YuNet face detector over an image as it is. Safe on any thread.
#pragma once

#include "core/face/align.h"
#include "core/face/runtime.h"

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

// Adds the candidates in an RGB image, each moved by `to_photo`. A face gives several.
bool faced_yunet_detect(const FacedSession *yunet, const FacedImage *image, float min_confidence,
                        FacedSimilarity to_photo, FacedDetections *found, FacedError *error);
// Keeps the most confident of the candidates for each face, most confident first.
void faced_detections_merge(FacedDetections *found);

FacedDetection faced_detection_moved(const FacedDetection *face, FacedSimilarity similarity);
// The intersection of two boxes over their union.
float faced_detection_overlap(const FacedDetection *a, const FacedDetection *b);
