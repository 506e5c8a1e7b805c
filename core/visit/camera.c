// A camera mostly shows what it showed a moment ago. So a frame costs only what has changed:
//
// - An empty scene is decoded at an eighth of its size, and no network runs.
// - Only the part that has changed is scanned for faces, and the places of the visits are
// confirmed.
// - A face is described only if the tracker does not recall it at a glance.
#include "core/visit/camera.h"

#include <math.h>
#include <stdlib.h>

enum {
    // A whole frame is searched this often, in case the detector missed someone who keeps still.
    SEARCH_FRAMES = 50,
    SEARCH_SECONDS = 5,
    // The place of a visit that has gone from view is tried on one frame in this many.
    RETRY_FRAMES = 4,
};

// Fills `places`, and returns their number.
static size_t places_to_try(const FacedTracker *tracker, FacedDetection *places) {
    size_t count = 0;
    for (size_t i = 0; i < tracker->count; i++)
        if (tracker->visits[i]->missed % RETRY_FRAMES == 0)
            places[count++] = tracker->visits[i]->place;
    return count;
}

static bool find_faces(FacedCamera *camera, const FacedRecipe *recipe, const FacedFrame *frame,
                       const FacedExtractOptions *options, FacedCutouts *found, FacedError *error) {
    const double now = camera->tracker.now;
    if (++camera->unsearched >= SEARCH_FRAMES || fabs(now - camera->searched_at) >= SEARCH_SECONDS)
        faced_scene_forget(&camera->scene);
    FacedDetection places[FACED_MAX_VISITS];
    FacedLeads leads = {.places = places, .count = places_to_try(&camera->tracker, places)};
    // Decoding costs nearly as much at any size, so where the finder is sure to need the frame, it
    // is decoded once, as the finder would.
    const float scale = leads.count || !camera->scene.cells.pixels
                            ? faced_find_scale(frame, places, leads.count)
                            : 1.0f / FACED_SCENE_CELL;
    const FacedShape least = {FACED_MAX((int)(scale * (float)frame->height), 1),
                              FACED_MAX((int)(scale * (float)frame->width), 1)};
    FacedFindOptions wanted = faced_find_options(options);
    wanted.leads = &leads;
    FacedImage storage;
    bool ok = faced_frame_decode(frame, 3, least, &storage, &leads.decoded, error) &&
              faced_scene_update(&camera->scene, frame, &leads.decoded, &leads.changed, error) &&
              faced_find_faces(recipe->detector, frame, &wanted, found, error);
    faced_image_free(&storage);
    if (!ok)
        faced_scene_forget(&camera->scene);
    if (leads.changed.width == frame->width && leads.changed.height == frame->height) {
        camera->searched_at = now;
        camera->unsearched = 0;
    }
    return ok;
}

static bool allocate_sights(FacedView *view, size_t count, FacedError *error) {
    return (view->sights = faced_allocate((count + 1) * sizeof *view->sights, error));
}

static bool look_at_photo(FacedCamera *camera, const FacedRecipe *recipe, const FacedFrame *frame,
                          const FacedExtractOptions *options, FacedDetectedFaces *detected,
                          FacedView *view, FacedError *error) {
    // What limits cameras is how many fit on the cores, and not how soon a frame is answered.
    FacedPool *pool = faced_session_pool(recipe->detector);
    faced_pool_set_alone(pool, true);
    FacedCutouts *found = &view->cutouts;
    bool ok = find_faces(camera, recipe, frame, options, found, error) &&
              allocate_sights(view, found->count, error);
    bool recalled[FACED_MAX_VISITS];
    for (size_t i = 0; ok && i < found->count; i++) {
        FacedSight *sight = &view->sights[i];
        sight->place = found->faces[i].in_photo;
        ok = faced_glance_at(&found->faces[i], &sight->glance, error);
        recalled[i] = ok && faced_tracker_recall(&camera->tracker, sight);
    }
    ok = ok && faced_examine_faces(recipe, frame, options, found, recalled, detected, error);
    faced_pool_set_alone(pool, false);
    return ok;
}

bool faced_camera_look(FacedCamera *camera, const FacedRecipe *recipe, const FacedFrame *frame,
                       double time, FacedExtractOptions options, FacedDetectedFaces *detected,
                       FacedView *view, FacedError *error) {
    *detected = (FacedDetectedFaces){0};
    *view = (FacedView){0};
    if (!options.max_faces || options.max_faces > camera->tracker.capacity)
        options.max_faces = camera->tracker.capacity;
    faced_tracker_advance(&camera->tracker, time);
    const bool ok = recipe->input == FACED_INPUT_PHOTO
                        ? look_at_photo(camera, recipe, frame, &options, detected, view, error)
                        : faced_extract_faces(recipe, frame, &options, detected, error) &&
                              allocate_sights(view, detected->count, error);
    for (size_t i = 0; ok && i < detected->count; i++) {
        FacedDetectedFace *face = &detected->faces[i];
        FacedSight *sight = &view->sights[i];
        if (sight->visit)
            face->quality = sight->visit->quality;
        sight->probe.quality = face->quality;
        sight->liveness = face->liveness;
    }
    return ok;
}

void faced_camera_reset(FacedCamera *camera) {
    faced_tracker_end_all(&camera->tracker);
    faced_scene_forget(&camera->scene);
}

bool faced_view_sample(const FacedView *view, const FacedDetectedFaces *detected, size_t face,
                       const FacedRecipe *recipe, const FacedFrame *frame, FacedSample *sample,
                       FacedError *error) {
    if (recipe->input != FACED_INPUT_PHOTO)
        return faced_capture(recipe, frame, &(FacedExtractOptions){0}, sample, error);
    return faced_sample_of_face(recipe, &view->cutouts.faces[face], &detected->faces[face], sample,
                                error);
}

void faced_view_free(FacedView *view) {
    faced_cutouts_free(&view->cutouts);
    free(view->sights);
    *view = (FacedView){0};
}
