// YuNet's cost grows with the area, it misses faces over some 600 pixels, and its landmarks are
// good only for middling sizes. So a lenient scan of a shrunken copy proposes faces, and a second
// look at each, upright and at one size, confirms it and places the landmarks.
#include "core/face/finder.h"

#include "core/base/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // A photo is scanned at half size, within these areas.
    MIN_SCAN_AREA = 160 * 160,
    MAX_SCAN_AREA = 640 * 384,
    MAX_SCAN_SIDE = 2048,
    // Up to this area, decoding in full is cheaper than the risk of decoding twice.
    FULL_DECODE_AREA = 1920 * 1200,
    CLOSE_UP_SIDE = 64,
    // A face with fewer pixels than this is decoded again, if the photo has more.
    SHARP_FACE_SIDE = 96,
    WINDOW_SIDE = 128,
};
// In units of the longer side of the face's box.
static const float cutout_span = 1.8f;
// The scan asks for this share of the confidence that the second look does.
static const float scan_leniency = 0.7f;
static const float min_confirming_overlap = 0.3f;

typedef struct {
    FacedBytes file;
    int64_t max_pixels;
    FacedImageInfo full;
    FacedImage image; // perhaps shrunken
} Photo;

static int scaled(int length, float scale) {
    return FACED_MAX(1, (int)lroundf(length * scale));
}

static float side_of(const FacedDetection *face) {
    return FACED_MAX(face->width, face->height);
}

// Decoded pixels for each pixel of the photo.
static float decoded_scale(const Photo *photo) {
    return (float)FACED_MAX(photo->image.width, photo->image.height) /
           FACED_MAX(photo->full.width, photo->full.height);
}

static bool decode(Photo *photo, float min_scale, FacedError *error) {
    const FacedDecodeOptions options = {.channels = 3,
                                        .max_pixels = photo->max_pixels,
                                        .min_width = scaled(photo->full.width, min_scale),
                                        .min_height = scaled(photo->full.height, min_scale)};
    faced_image_free(&photo->image);
    return faced_image_decode(photo->file, &options, &photo->image, &photo->full, error);
}

// The scale that brings a photo's longer side down to `side`.
static float scale_within(const FacedImageInfo *photo, int side) {
    return fminf(1, (float)side / FACED_MAX(photo->width, photo->height));
}

static bool scan(const FacedSession *yunet, const FacedImage *image, float to_photo,
                 float min_confidence, FacedDetections *candidates, FacedError *error) {
    return faced_yunet_detect(yunet, image, scan_leniency * min_confidence,
                              (FacedSimilarity){.a = to_photo}, candidates, error);
}

// Finds a face that fills the frame, by shrinking the photo and leaving room around it.
static bool scan_close_up(const FacedSession *yunet, const FacedImage *image, float to_photo,
                          float min_confidence, FacedDetections *candidates, FacedError *error) {
    const float side = FACED_MAX(image->width, image->height), margin = side / 4;
    const float step = side / CLOSE_UP_SIDE, offset = -margin * to_photo;
    const int framed_side = CLOSE_UP_SIDE * 3 / 2;
    FacedImage small = {0}, framed = {0};
    const bool done = faced_image_resize(image, scaled(image->width, 1 / step),
                                         scaled(image->height, 1 / step), &small, error) &&
                      faced_warp(&small, (FacedSimilarity){1, 0, {-margin / step, -margin / step}},
                                 framed_side, framed_side, &framed, error) &&
                      faced_yunet_detect(yunet, &framed, scan_leniency * min_confidence,
                                         (FacedSimilarity){step * to_photo, 0, {offset, offset}},
                                         candidates, error);
    faced_image_free(&small);
    faced_image_free(&framed);
    return done;
}

static int largest_first(const void *first, const void *second) {
    const FacedDetection *a = first, *b = second;
    const float difference = b->width * b->height - a->width * a->height;
    return (difference > 0) - (difference < 0);
}

static bool propose(const FacedSession *yunet, Photo *photo, float min_confidence,
                    FacedDetections *candidates, FacedError *error) {
    const float area = (float)photo->full.width * photo->full.height;
    const float scan_area = fminf(fmaxf(area / 4, MIN_SCAN_AREA), MAX_SCAN_AREA);
    const float scale = fminf(sqrtf(scan_area / area), scale_within(&photo->full, MAX_SCAN_SIDE));
    FacedImage copy = {0};
    bool done = decode(photo, area <= FULL_DECODE_AREA ? 1 : scale, error) &&
                faced_image_resize(&photo->image, scaled(photo->full.width, scale),
                                   scaled(photo->full.height, scale), &copy, error) &&
                scan(yunet, &copy, 1 / scale, min_confidence, candidates, error);
    if (done && (candidates->count == 0 || scan_area > 4 * MIN_SCAN_AREA))
        done = scan_close_up(yunet, &copy, 1 / scale, min_confidence, candidates, error);
    faced_image_free(&copy);
    faced_detections_merge(candidates);
    if (candidates->count)
        qsort(candidates->faces, candidates->count, sizeof *candidates->faces, largest_first);
    return done;
}

static bool sharpen_for(Photo *photo, const FacedDetection *smallest, FacedError *error) {
    const float needed = fminf(1, SHARP_FACE_SIDE / side_of(smallest));
    return decoded_scale(photo) >= needed || decode(photo, needed, error);
}

// Copies the face and its margin, as far as the photo has them.
static bool cut_out(const Photo *photo, const FacedDetection *face, FacedImage *cutout,
                    FacedSimilarity *to_photo, FacedError *error) {
    const FacedImage *image = &photo->image;
    const float scale = decoded_scale(photo), reach = side_of(face) * scale * cutout_span / 2;
    const float x = face->centre.x * scale, y = face->centre.y * scale;
    const int left = fminf(fmaxf(x - reach, 0), image->width - 1);
    const int top = fminf(fmaxf(y - reach, 0), image->height - 1);
    const int width = fmaxf(fminf(x + reach, image->width) - left, 1);
    const int height = fmaxf(fminf(y + reach, image->height) - top, 1);
    const float shrink = fminf(1, (float)FACED_CUTOUT_SIDE / FACED_MAX(width, height));
    *to_photo = (FacedSimilarity){1 / (shrink * scale), 0, {left / scale, top / scale}};
    FacedImage part;
    if (!faced_image_allocate(&part, width, height, 3, error))
        return false;
    for (size_t row = 0; row < (size_t)height; row++)
        memcpy(part.pixels + 3 * row * width,
               image->pixels + 3 * ((top + row) * image->width + left), 3 * (size_t)width);
    const bool done =
        faced_image_resize(&part, scaled(width, shrink), scaled(height, shrink), cutout, error);
    faced_image_free(&part);
    return done;
}

// From a square window, in which the face is central and upright, to the image that it is in.
static FacedSimilarity window_on(const FacedDetection *face) {
    FacedPoint upright[FACED_LANDMARKS];
    faced_standard_landmarks(WINDOW_SIDE, WINDOW_SIDE, upright);
    const FacedSimilarity pose = faced_similarity_fit(upright, face->landmarks);
    const float roll = atan2f(pose.b, pose.a), step = side_of(face) * cutout_span / WINDOW_SIDE;
    FacedSimilarity window = {step * cosf(roll), step * sinf(roll), face->centre};
    window.shift =
        faced_similarity_apply(window, (FacedPoint){-WINDOW_SIDE / 2.0f, -WINDOW_SIDE / 2.0f});
    return window;
}

// Replaces `face` by what a second look at its cutout shows. That may be no face, of confidence 0.
static bool look_again(const FacedSession *yunet, const FacedImage *cutout, float min_confidence,
                       FacedDetection *face, FacedError *error) {
    const FacedDetection proposed = *face;
    const FacedSimilarity to_cutout = window_on(face);
    FacedImage window = {0};
    FacedDetections seen = {0};
    const bool done = faced_warp(cutout, to_cutout, WINDOW_SIDE, WINDOW_SIDE, &window, error) &&
                      faced_yunet_detect(yunet, &window, min_confidence, to_cutout, &seen, error);
    faced_detections_merge(&seen);
    face->confidence = 0;
    for (size_t i = 0; i < seen.count && face->confidence == 0; i++)
        if (faced_detection_overlap(&seen.faces[i], &proposed) >= min_confirming_overlap)
            *face = seen.faces[i];
    free(seen.faces);
    faced_image_free(&window);
    return done;
}

static bool is_known(const FacedFoundFaces *found, const FacedDetection *face) {
    for (size_t i = 0; i < found->count; i++)
        if (faced_detection_overlap(&found->faces[i].in_photo, face) >= min_confirming_overlap)
            return true;
    return false;
}

// Adds the candidate to `found` if it is a face.
static bool confirm(const FacedSession *yunet, const Photo *photo, const FacedDetection *candidate,
                    float min_confidence, FacedFoundFaces *found, FacedError *error) {
    FacedFoundFace face = {0};
    FacedSimilarity to_photo;
    if (!cut_out(photo, candidate, &face.cutout, &to_photo, error))
        return false;
    FacedDetection in_cutout = faced_detection_moved(candidate, faced_similarity_inverse(to_photo));
    const bool done = look_again(yunet, &face.cutout, min_confidence, &in_cutout, error);
    face.in_photo = faced_detection_moved(&in_cutout, to_photo);
    memcpy(face.landmarks, in_cutout.landmarks, sizeof face.landmarks);
    if (done && in_cutout.confidence > 0 && !is_known(found, &face.in_photo))
        found->faces[found->count++] = face;
    else
        faced_image_free(&face.cutout);
    return done;
}

static int largest_found_first(const void *first, const void *second) {
    const FacedFoundFace *a = first, *b = second;
    return largest_first(&a->in_photo, &b->in_photo);
}

static bool confirm_all(const FacedSession *yunet, Photo *photo, const FacedDetections *candidates,
                        const FacedFindOptions *options, FacedFoundFaces *found,
                        FacedError *error) {
    // Bounds the work on a texture that looks like many faces from afar.
    const size_t most = FACED_MIN(candidates->count, options->max_faces);
    const size_t tried = FACED_MIN(candidates->count, 2 * most + 16);
    found->faces = calloc(most, sizeof *found->faces);
    if (!found->faces)
        return faced_out_of_memory(error);
    bool done = sharpen_for(photo, &candidates->faces[tried - 1], error);
    for (size_t i = 0; done && i < tried && found->count < most; i++)
        done = confirm(yunet, photo, &candidates->faces[i], options->min_confidence, found, error);
    qsort(found->faces, found->count, sizeof *found->faces, largest_found_first);
    return done;
}

bool faced_find_faces(const FacedSession *yunet, FacedBytes file, const FacedFindOptions *options,
                      FacedFoundFaces *found, FacedError *error) {
    Photo photo = {.file = file, .max_pixels = options->max_pixels};
    FacedDetections candidates = {0};
    *found = (FacedFoundFaces){0};
    const bool done =
        faced_image_probe(file, &photo.full, error) &&
        propose(yunet, &photo, options->min_confidence, &candidates, error) &&
        (!candidates.count || confirm_all(yunet, &photo, &candidates, options, found, error));
    found->width = photo.full.width;
    found->height = photo.full.height;
    free(candidates.faces);
    faced_image_free(&photo.image);
    return done;
}

bool faced_assume_face(FacedBytes file, int64_t max_pixels, FacedFoundFaces *found,
                       FacedError *error) {
    Photo photo = {.file = file, .max_pixels = max_pixels};
    *found = (FacedFoundFaces){0};
    if (!faced_image_probe(file, &photo.full, error))
        return false;
    const int width = photo.full.width, height = photo.full.height;
    const float scale = scale_within(&photo.full, FACED_CUTOUT_SIDE);
    FacedFoundFace *face = calloc(1, sizeof *face);
    if (!face)
        return faced_out_of_memory(error);
    *found = (FacedFoundFaces){width, height, face, 1};
    face->in_photo =
        (FacedDetection){{width / 2.0f, height / 2.0f}, width, height, .confidence = 1};
    faced_standard_landmarks(width, height, face->in_photo.landmarks);
    faced_standard_landmarks(scaled(width, scale), scaled(height, scale), face->landmarks);
    const bool done = decode(&photo, scale, error) &&
                      faced_image_resize(&photo.image, scaled(width, scale), scaled(height, scale),
                                         &face->cutout, error);
    faced_image_free(&photo.image);
    return done;
}

void faced_found_faces_free(FacedFoundFaces *found) {
    for (size_t i = 0; i < found->count; i++)
        faced_image_free(&found->faces[i].cutout);
    free(found->faces);
    *found = (FacedFoundFaces){0};
}
