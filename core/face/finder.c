// YuNet's cost grows with the area, and its landmarks are good only for faces of middling size. So
// a scan of a shrunken copy proposes faces, and a second look at each, upright and at one size,
// confirms it and places the landmarks.
//
// YuNet knows only upright faces. Where the second looks find none, the scan's strongest responses
// are tried the other ways up, and a photo that proves to be turned is scanned again the right way
// up.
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
// YuNet is this sure of most clear, upright faces, and of nearly no upside-down one.
static const float upright_confidence = 0.915f;
// Under that, a face counts as turned if turning takes away this share of YuNet's doubt, and leaves
// at least this confidence.
static const float doubt_removed = 0.2f, least_turned_confidence = 0.8f;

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
    const float roll = faced_roll(face->landmarks) + quarter_turns * (float)M_PI_2;
    const float step = faced_detection_side(face) * FACED_CUTOUT_SPAN / WINDOW_SIDE;
    FacedSimilarity window = {step * cosf(roll), step * sinf(roll), face->centre};
    window.shift =
        faced_similarity_apply(window, (FacedPoint){-WINDOW_SIDE / 2.0f, -WINDOW_SIDE / 2.0f});
    return window;
}

// The box around a face on its side is often twice too large.
static bool is_proposed(const FacedDetection *seen, const FacedDetection *proposed, bool turned) {
    const float apart =
        hypotf(seen->centre.x - proposed->centre.x, seen->centre.y - proposed->centre.y);
    return faced_detections_coincide(seen, proposed) ||
           (turned && apart < faced_detection_side(seen) / 2);
}

// Gives what a window on the proposed face shows. That may be no face, of confidence 0.
static bool look(const FacedSession *yunet, const FacedImage *cutout,
                 const FacedDetection *proposed, int quarter_turns, float min_confidence,
                 FacedDetection *face, FacedError *error) {
    const FacedSimilarity to_cutout = window_on(proposed, quarter_turns);
    FacedImage window = {0};
    FacedDetections seen = {0};
    const bool done = faced_warp(cutout, to_cutout, WINDOW_SIDE, WINDOW_SIDE,
                                 faced_session_pool(yunet), &window, error) &&
                      faced_yunet_detect(yunet, &window, min_confidence, to_cutout, &seen, error);
    *face = (FacedDetection){0};
    for (size_t i = 0; i < seen.count; i++)
        if (seen.faces[i].confidence > face->confidence &&
            is_proposed(&seen.faces[i], proposed, quarter_turns))
            *face = seen.faces[i];
    free(seen.faces);
    faced_image_free(&window);
    return done;
}

// Replaces `face` with the proposed one another way up, if that is clearly better.
static bool try_turns(const FacedSession *yunet, const FacedImage *cutout,
                      const FacedDetection *proposed, FacedDetection *face, FacedError *error) {
    static const int turns[] = {2, 1, 3};
    float needed = fmaxf(1 - (1 - face->confidence) * (1 - doubt_removed), least_turned_confidence);
    for (size_t i = 0; i < FACED_COUNT(turns) && face->confidence < upright_confidence; i++) {
        FacedDetection turned;
        if (!look(yunet, cutout, proposed, turns[i], needed, &turned, error))
            return false;
        if (turned.confidence > 0) {
            *face = turned;
            needed = turned.confidence;
        }
    }
    return true;
}

// YuNet gives an upside-down face upright landmarks, and all faces aligned so look alike to a
// network. So a doubtful face is also tried the other ways up.
static bool look_again(const FacedSession *yunet, const FacedImage *cutout,
                       const FacedDetection *proposed, float min_confidence, FacedDetection *face,
                       FacedError *error) {
    return look(yunet, cutout, proposed, 0, min_confidence, face, error) &&
           (face->confidence == 0 || try_turns(yunet, cutout, proposed, face, error));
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

// Gives the face that the hint shows when it is turned, or one of confidence 0.
static bool follow_hint(const Search *search, const FacedDetection *hint, FacedDetection *face,
                        FacedError *error) {
    FacedImage cutout = {0};
    FacedSimilarity to_photo;
    if (!faced_photo_cut_out(&search->photo, hint, &cutout, &to_photo, error))
        return false;
    const FacedDetection proposed = faced_detection_moved(hint, faced_similarity_inverse(to_photo));
    *face = (FacedDetection){0};
    const bool done = try_turns(search->yunet, &cutout, &proposed, face, error);
    faced_image_free(&cutout);
    return done;
}

// The most confident face tells how the photo is turned.
static bool find_turns(const Search *search, const FacedProposals *proposals, int *quarter_turns,
                       FacedError *error) {
    const FacedFoundFaces *found = search->found;
    FacedDetection best = {0}, hinted;
    for (size_t i = 0; i < found->count; i++)
        if (found->faces[i].in_photo.confidence > best.confidence)
            best = found->faces[i].in_photo;
    for (size_t i = 0; i < proposals->hint_count && best.confidence < upright_confidence; i++) {
        if (is_known(found, &proposals->hints[i]))
            continue;
        if (!follow_hint(search, &proposals->hints[i], &hinted, error))
            return false;
        if (hinted.confidence > best.confidence)
            best = hinted;
    }
    *quarter_turns = best.confidence > 0 ? faced_quarter_turns(best.landmarks) : 0;
    return true;
}

// Makes the faces found the only candidates, to be confirmed anew.
static void reopen(FacedFoundFaces *found, FacedDetections *candidates) {
    candidates->count = found->count;
    for (size_t i = 0; i < found->count; i++)
        candidates->faces[i] = found->faces[i].in_photo;
    faced_found_faces_free(found);
}

static bool scan(Search *search, int quarter_turns, FacedProposals *proposals, FacedError *error) {
    return faced_propose_faces(search->yunet, &search->photo, quarter_turns,
                               search->options->min_confidence, proposals, error) &&
           confirm_all(search, &proposals->candidates, error);
}

static bool scan_any_way_up(Search *search, FacedProposals *proposals, FacedError *error) {
    int quarter_turns;
    if (!scan(search, 0, proposals, error) || !find_turns(search, proposals, &quarter_turns, error))
        return false;
    if (!quarter_turns)
        return true;
    reopen(search->found, &proposals->candidates);
    return scan(search, quarter_turns, proposals, error);
}

// If a face is blurred, decodes the photo in more detail and confirms the faces anew.
static bool sharpen(Search *search, FacedDetections *candidates, FacedError *error) {
    FacedFoundFaces *found = search->found;
    float detail = 0;
    for (size_t i = 0; i < found->count; i++) {
        const FacedDetection *face = &found->faces[i].in_photo;
        if (is_blurred(search, face))
            detail = fmaxf(detail, SHARP_SIDE / faced_detection_side(face));
    }
    if (detail == 0)
        return true;
    search->sharpened = true;
    reopen(found, candidates);
    return faced_photo_decode(&search->photo, detail, error) &&
           confirm_all(search, candidates, error);
}

bool faced_find_faces(const FacedSession *yunet, const FacedFrame *frame,
                      const FacedFindOptions *options, FacedFoundFaces *found, FacedError *error) {
    *found = (FacedFoundFaces){0};
    Search search = {.yunet = yunet,
                     .options = options,
                     .photo = {frame, .pool = faced_session_pool(yunet)},
                     .found = found};
    FacedProposals proposals = {0};
    const bool done = scan_any_way_up(&search, &proposals, error) &&
                      sharpen(&search, &proposals.candidates, error);
    found->width = frame->width;
    found->height = frame->height;
    free(proposals.candidates.faces);
    faced_photo_close(&search.photo);
    return done;
}

bool faced_assume_face(const FacedFrame *frame, FacedFoundFaces *found, FacedError *error) {
    *found = (FacedFoundFaces){0};
    FacedPhoto photo = {.frame = frame};
    FacedFoundFace *face = calloc(1, sizeof *face);
    if (!face)
        return faced_out_of_memory(error);
    const int width = frame->width, height = frame->height;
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
