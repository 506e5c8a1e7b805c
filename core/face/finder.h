// Finds the faces of a photo of any size and any way up, and cuts them out. Safe on any thread.
#pragma once

#include "core/face/yunet.h"
#include "core/image/frame.h"

enum { FACED_CUTOUT_SIDE = 256 };

// A face with a wide margin, which is all of the photo that the later steps see.
typedef struct {
    FacedDetection in_photo;               // in pixels of the upright photo at its full size
    FacedImage image;                      // RGB, with no side longer than FACED_CUTOUT_SIDE
    FacedPoint landmarks[FACED_LANDMARKS]; // in that image
    float decoded_scale;                   // of the photo from which it was cut
    FacedImage surroundings;               // for liveness; empty unless asked for, and of use
} FacedCutout;

// Largest first. Owns the faces and their images.
typedef struct {
    FacedCutout *faces;
    size_t count;
} FacedCutouts;

// What a camera's earlier frames tell of this one. Everything is borrowed.
typedef struct {
    FacedImage decoded;           // the frame in RGB, at any scale
    FacedBox changed;             // the only part to scan, which may be empty
    const FacedDetection *places; // where faces may be, apart from what the scan finds
    size_t count;
} FacedLeads;

typedef struct {
    float min_confidence;
    size_t max_faces; // the largest are kept
    bool surroundings;
    bool face_expected;      // if none is found, the photo is scanned the other ways up too
    const FacedLeads *leads; // or NULL
} FacedFindOptions;

// The caller frees `found`, after a failure too.
bool faced_find_faces(const FacedSession *yunet, const FacedFrame *frame,
                      const FacedFindOptions *options, FacedCutouts *found, FacedError *error);
// The scale at which that decodes a frame, if it has these faces.
float faced_find_scale(const FacedFrame *frame, const FacedDetection *faces, size_t count);
// Takes the photo as one face that fills it. The caller frees `found`, after a failure too.
bool faced_assume_face(const FacedFrame *frame, FacedCutouts *found, FacedError *error);
void faced_cutouts_free(FacedCutouts *found);
