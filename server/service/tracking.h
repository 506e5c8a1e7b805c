// Identifying the faces of a camera's frame, each by its visit.
#pragma once

#include "server/service/recognition.h"
#include "server/service/visits.h"

// Where a frame comes from.
typedef struct {
    const char *source;
    double time; // when it was taken, as Unix time; NAN if the client does not say
} FrameOrigin;

// One frame. It holds a turn and its source until it is closed, and belongs to one thread.
typedef struct {
    Extraction faces; // each with the liveness of its visit
    Source *source;   // lists the visits that this frame has closed
    FacedView view;
} Tracking;

// Finds the faces and their visits. Close it after a failure too.
bool tracking_open(const Call *call, FrameOrigin origin, FacedBytes file,
                   FacedExtractOptions options, Tracking *tracking);
// Gives the decision and the id of a face's visit, and reports that. Call it once for each face.
bool tracking_recognise(const Call *call, Tracking *tracking, size_t face, size_t wanted,
                        Recognition *recognition, FacedFaceId *visit);
void tracking_close(Tracking *tracking);
