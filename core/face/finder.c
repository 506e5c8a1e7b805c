// YuNet's cost grows with the area, and its landmarks are good only for faces of middling size. So
// a scan of a shrunken copy proposes faces, and a second look at each, upright and at one size,
// confirms it and places the landmarks.
#include "core/face/finder.h"

#include "core/base/common.h"
#include "core/face/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_SIDE = 128,
    // A face with fewer decoded pixels than this is blurred, if the photo has more.
    SHARP_SIDE = 80,
    // With twice the faces wanted, bounds the work on a texture that looks like faces from afar.
    SPARE_LOOKS = 16,
};
// The share of the final confidence at which a blurred face is worth decoding the photo again.
static const float blurred_share = 0.7f;
// YuNet is this sure of nearly every clear, upright face, and of nearly no upside-down one.
static const float upright_confidence = 0.9f;

typedef struct {
    const FacedSession *yunet;
    const FacedFindOptions *options;
    FacedPhoto photo;
    bool sharpened; // decoded for the second and last time
    FacedFoundFaces *found;
} Search;

static int largest_first(const void *first, const void *second) {
    const FacedDetection *a = first, *b = second;
    const float difference = b->width * b->height - a->width * a->height;
    return (difference > 0) - (difference < 0);
}

static int largest_found_first(const void *first, const void *second) {
    const FacedFoundFace *a = first, *b = second;
    return largest_first(&a->in_photo, &b->in_photo);
}

// From a square window, in which the face is central and upright, to the image that it is in.
static FacedSimilarity window_on(const FacedDetection *face, int quarter_turns) {
    FacedPoint upright[FACED_LANDMARKS];
    faced_standard_landmarks(WINDOW_SIDE, WINDOW_SIDE, upright);
    const FacedSimilarity pose = faced_similarity_fit(upright, face->landmarks);
    const float roll = atan2f(pose.b, pose.a) + quarter_turns * (float)M_PI_2;
    const float step = faced_detection_side(face) * FACED_CUTOUT_SPAN / WINDOW_SIDE;
    FacedSimilarity window = {step * cosf(roll), step * sinf(roll), face->centre};
    window.shift =
        faced_similarity_apply(window, (FacedPoint){-WINDOW_SIDE / 2.0f, -WINDOW_SIDE / 2.0f});
    return window;
}

// Gives what a window on the proposed face shows. That may be no face, of confidence 0.
static bool look(const FacedSession *yunet, const FacedImage *cutout,
                 const FacedDetection *proposed, int quarter_turns, float min_confidence,
                 FacedDetection *face, FacedError *error) {
    const FacedSimilarity to_cutout = window_on(proposed, quarter_turns);
    FacedImage window = {0};
    FacedDetections seen = {0};
    const bool done = faced_warp(cutout, to_cutout, WINDOW_SIDE, WINDOW_SIDE,
                                 faced_session_crew(yunet), &window, error) &&
                      faced_yunet_detect(yunet, &window, min_confidence, to_cutout, &seen, error);
    *face = (FacedDetection){0};
    for (size_t i = 0; i < seen.count; i++)
        if (seen.faces[i].confidence > face->confidence &&
            faced_detections_coincide(&seen.faces[i], proposed))
            *face = seen.faces[i];
    free(seen.faces);
    faced_image_free(&window);
    return done;
}

// YuNet gives an upside-down face upright landmarks, and all faces aligned so look alike to a
// network. So a doubtful face is also tried the other ways up.
static bool look_again(const FacedSession *yunet, const FacedImage *cutout,
                       const FacedDetection *proposed, float min_confidence, FacedDetection *face,
                       FacedError *error) {
    static const int turns[] = {2, 1, 3};
    bool done = look(yunet, cutout, proposed, 0, min_confidence, face, error);
    for (size_t i = 0; done && i < FACED_COUNT(turns) && face->confidence > 0 &&
                       face->confidence < upright_confidence;
         i++) {
        FacedDetection turned;
        done = look(yunet, cutout, proposed, turns[i], upright_confidence, &turned, error);
        if (turned.confidence > 0)
            *face = turned;
    }
    return done;
}

static bool is_blurred(const Search *search, const FacedDetection *face) {
    const float detail = faced_photo_detail(&search->photo);
    return !search->sharpened && detail < 1 && faced_detection_side(face) * detail < SHARP_SIDE;
}

static bool is_known(const FacedFoundFaces *found, const FacedDetection *face) {
    for (size_t i = 0; i < found->count; i++)
        if (faced_detections_coincide(&found->faces[i].in_photo, face))
            return true;
    return false;
}

// Adds the candidate to the faces found, if it is one.
static bool confirm(Search *search, const FacedDetection *candidate, FacedError *error) {
    FacedFoundFace face = {0};
    FacedSimilarity to_photo;
    if (!faced_photo_cut_out(&search->photo, candidate, &face.cutout, &to_photo, error))
        return false;
    const float wanted = search->options->min_confidence;
    const FacedDetection proposed =
        faced_detection_moved(candidate, faced_similarity_inverse(to_photo));
    FacedDetection seen;
    const bool done =
        look_again(search->yunet, &face.cutout, &proposed, blurred_share * wanted, &seen, error);
    face.in_photo = faced_detection_moved(&seen, to_photo);
    memcpy(face.landmarks, seen.landmarks, sizeof face.landmarks);
    const bool is_face =
        seen.confidence >= wanted || (seen.confidence > 0 && is_blurred(search, &face.in_photo));
    if (is_face && !is_known(search->found, &face.in_photo))
        search->found->faces[search->found->count++] = face;
    else
        faced_image_free(&face.cutout);
    return done;
}

static bool confirm_all(Search *search, FacedDetections *candidates, FacedError *error) {
    if (!candidates->count)
        return true;
    FacedFoundFaces *found = search->found;
    const size_t most = search->options->max_faces, looks = 2 * most + SPARE_LOOKS;
    found->faces = calloc(candidates->count, sizeof *found->faces);
    if (!found->faces)
        return faced_out_of_memory(error);
    qsort(candidates->faces, candidates->count, sizeof *candidates->faces, largest_first);
    bool done = true;
    for (size_t i = 0; done && i < FACED_MIN(candidates->count, looks) && found->count < most; i++)
        done = confirm(search, &candidates->faces[i], error);
    qsort(found->faces, found->count, sizeof *found->faces, largest_found_first);
    return done;
}

// If a face is blurred, decodes the photo in more detail and confirms the faces anew.
static bool sharpen(Search *search, FacedDetections *candidates, FacedError *error) {
    FacedFoundFaces *found = search->found;
    float detail = 0;
    candidates->count = found->count;
    for (size_t i = 0; i < found->count; i++) {
        const FacedDetection face = candidates->faces[i] = found->faces[i].in_photo;
        if (is_blurred(search, &face))
            detail = fmaxf(detail, SHARP_SIDE / faced_detection_side(&face));
    }
    if (detail == 0)
        return true;
    search->sharpened = true;
    faced_found_faces_free(found);
    return faced_photo_decode(&search->photo, detail, error) &&
           confirm_all(search, candidates, error);
}

bool faced_find_faces(const FacedSession *yunet, FacedBytes file, const FacedFindOptions *options,
                      FacedFoundFaces *found, FacedError *error) {
    *found = (FacedFoundFaces){0};
    Search search = {.yunet = yunet, .options = options, .found = found};
    FacedDetections candidates = {0};
    const bool done =
        faced_photo_open(&search.photo, file, options->max_pixels, faced_session_crew(yunet),
                         error) &&
        faced_propose_faces(yunet, &search.photo, options->min_confidence, &candidates, error) &&
        confirm_all(&search, &candidates, error) && sharpen(&search, &candidates, error);
    found->width = search.photo.full.width;
    found->height = search.photo.full.height;
    free(candidates.faces);
    faced_photo_close(&search.photo);
    return done;
}

bool faced_assume_face(FacedBytes file, int64_t max_pixels, FacedFoundFaces *found,
                       FacedError *error) {
    *found = (FacedFoundFaces){0};
    FacedPhoto photo;
    if (!faced_photo_open(&photo, file, max_pixels, NULL, error))
        return false;
    FacedFoundFace *face = calloc(1, sizeof *face);
    if (!face)
        return faced_out_of_memory(error);
    const int width = photo.full.width, height = photo.full.height;
    *found = (FacedFoundFaces){width, height, face, 1};
    const float scale = faced_photo_scale_within(&photo, FACED_CUTOUT_SIDE);
    const bool done = faced_photo_shrink(&photo, scale, &face->cutout, error);
    faced_photo_close(&photo);
    face->in_photo =
        (FacedDetection){{width / 2.0f, height / 2.0f}, width, height, .confidence = 1};
    faced_standard_landmarks(width, height, face->in_photo.landmarks);
    faced_standard_landmarks(face->cutout.width, face->cutout.height, face->landmarks);
    return done;
}

void faced_found_faces_free(FacedFoundFaces *found) {
    for (size_t i = 0; i < found->count; i++)
        faced_image_free(&found->faces[i].cutout);
    free(found->faces);
    *found = (FacedFoundFaces){0};
}
