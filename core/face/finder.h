// Finds the faces of a photo of any size, and cuts them out. Safe on any thread.
#pragma once

#include "core/face/photo.h"

typedef struct {
    FacedDetection in_photo;               // in pixels of the upright photo at its full size
    FacedImage cutout;                     // the face with a wide margin, within FACED_CUTOUT_SIDE
    FacedPoint landmarks[FACED_LANDMARKS]; // in the cutout
} FacedFoundFace;

// Owns the faces and their cutouts.
typedef struct {
    int width, height; // of the upright photo
    FacedFoundFace *faces;
    size_t count;
} FacedFoundFaces;

typedef struct {
    float min_confidence;
    size_t max_faces; // the largest are kept
} FacedFindOptions;

// Gives the faces largest first. The caller frees `found`, after a failure too.
bool faced_find_faces(const FacedSession *yunet, const FacedFrame *frame,
                      const FacedFindOptions *options, FacedFoundFaces *found, FacedError *error);
// Takes the photo as one face that fills it. The caller frees `found`, after a failure too.
bool faced_assume_face(const FacedFrame *frame, FacedFoundFaces *found, FacedError *error);
void faced_found_faces_free(FacedFoundFaces *found);
