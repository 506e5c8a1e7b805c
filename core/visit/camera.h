// The front half of the pipeline for one source's consecutive frames. It skips what the earlier
// frames make needless. Belongs to one thread at a time.
#pragma once

#include "core/pipeline/sample.h"
#include "core/visit/scene.h"
#include "core/visit/tracker.h"

// Set up the tracker, and leave the rest zero.
typedef struct {
    FacedTracker tracker;
    FacedScene scene;
    // The last search of a whole frame: its time, and how many frames have come since.
    double searched_at;
    int unsearched;
} FacedCamera;

// What else is known of a frame's detected faces, in their order. Owns everything.
typedef struct {
    FacedSight *sights;   // for the tracker, once the caller has set their features
    FacedCutouts cutouts; // of a photo
} FacedView;

// As faced_extract_faces(), and advances the tracker to `time`. A face that the tracker recalls has
// no matrix. The caller frees `detected` and `view`, after a failure too.
bool faced_camera_look(FacedCamera *camera, const FacedRecipe *recipe, const FacedFrame *frame,
                       double time, FacedExtractOptions options, FacedDetectedFaces *detected,
                       FacedView *view, FacedError *error);
// Ends its visits and frees all that it holds. It may be used again.
void faced_camera_reset(FacedCamera *camera);

// The sample of a face that has a matrix.
bool faced_view_sample(const FacedView *view, const FacedDetectedFaces *detected, size_t face,
                       const FacedRecipe *recipe, const FacedFrame *frame, FacedSample *sample,
                       FacedError *error);
void faced_view_free(FacedView *view);
