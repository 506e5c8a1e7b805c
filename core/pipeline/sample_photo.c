#include "core/pipeline/sample_photo.h"

#include "core/describe/describe.h"
#include "core/face/finder.h"
#include "core/face/network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // The longer side of the smallest face that is named or enrolled.
    MIN_FACE_SIDE = 32,
    DEFAULT_MAX_FACES = 64,
    JPEG_QUALITY = 92,
};
static const float default_min_confidence = 0.7f;

static bool find(const FacedRecipe *recipe, const FacedFrame *frame,
                 const FacedExtractOptions *options, FacedFoundFaces *found, FacedError *error) {
    if (options->whole_image)
        return faced_assume_face(frame, found, error);
    const FacedFindOptions finding = {
        .min_confidence =
            options->min_confidence > 0 ? options->min_confidence : default_min_confidence,
        .max_faces = options->max_faces ? options->max_faces : DEFAULT_MAX_FACES};
    return faced_find_faces(faced_network_detector(recipe->network), frame, &finding, found, error);
}

static int side_of(const FacedFoundFace *face) {
    return (int)faced_detection_side(&face->in_photo);
}

static bool describe_pixels(const FacedRecipe *recipe, const FacedImage *cutout,
                            const FacedPoint *landmarks, float *matrix, FacedError *error) {
    const int width = recipe->size.columns, height = recipe->size.rows;
    FacedPoint wanted[FACED_LANDMARKS];
    faced_standard_landmarks(width, height, wanted);
    FacedImage aligned = {0}, grey = {0};
    const bool done =
        faced_align(cutout, landmarks, wanted, width, height, NULL, &aligned, error) &&
        faced_image_convert(&aligned, 1, &grey, error) &&
        faced_describe_grey(recipe, &grey, matrix, error);
    faced_image_free(&aligned);
    faced_image_free(&grey);
    return done;
}

static bool describe(const FacedRecipe *recipe, const FacedImage *cutout,
                     const FacedPoint *landmarks, float *matrix, FacedQuality *quality,
                     FacedError *error) {
    *quality = faced_quality_of(INFINITY, 0);
    const bool described =
        recipe->descriptor == FACED_DESCRIPTOR_NETWORK
            ? faced_network_run(recipe->network, cutout, landmarks, matrix, quality, error)
            : describe_pixels(recipe, cutout, landmarks, matrix, error);
    return described && faced_quality_inspect(cutout, landmarks, quality, error);
}

static int clamped(float value, int low, int high) {
    return (int)lroundf(fminf(fmaxf(value, low), high));
}

static FacedBox box_of(const FacedDetection *face, int width, int height) {
    const int left = clamped(face->centre.x - face->width / 2, 0, width - 1);
    const int top = clamped(face->centre.y - face->height / 2, 0, height - 1);
    return (FacedBox){left, top, clamped(face->centre.x + face->width / 2, left + 1, width) - left,
                      clamped(face->centre.y + face->height / 2, top + 1, height) - top};
}

static bool sight(const FacedRecipe *recipe, const FacedFoundFaces *found, bool boxes_only,
                  FacedDetectedFaces *detected, FacedError *error) {
    detected->faces = calloc(found->count, sizeof *detected->faces);
    if (!detected->faces)
        return faced_out_of_memory(error);
    for (const FacedFoundFace *face = found->faces; face < found->faces + found->count; face++) {
        FacedDetectedFace *one = &detected->faces[detected->count++];
        one->box = box_of(&face->in_photo, found->width, found->height);
        one->confidence = face->in_photo.confidence;
        memcpy(one->landmarks, face->in_photo.landmarks, sizeof one->landmarks);
        one->quality.judged = !boxes_only; // 0 for a face that is too small
        if (boxes_only || side_of(face) < MIN_FACE_SIDE)
            continue;
        one->matrix = malloc(faced_shape_size(faced_recipe_shape(recipe)) * sizeof(float));
        if (!one->matrix)
            return faced_out_of_memory(error);
        if (!describe(recipe, &face->cutout, face->landmarks, one->matrix, &one->quality, error))
            return false;
    }
    return true;
}

bool faced_extract_from_photo(const FacedRecipe *recipe, const FacedFrame *frame,
                              const FacedExtractOptions *options, FacedDetectedFaces *detected,
                              FacedError *error) {
    FacedFoundFaces found;
    const bool done = find(recipe, frame, options, &found, error) &&
                      (!found.count || sight(recipe, &found, options->boxes_only, detected, error));
    faced_found_faces_free(&found);
    return done;
}

static float distance_from_centre(const FacedFoundFaces *found, size_t position) {
    const FacedPoint centre = found->faces[position].in_photo.centre;
    return hypotf(centre.x - found->width / 2.0f, centre.y - found->height / 2.0f);
}

static size_t most_central(const FacedFoundFaces *found) {
    size_t best = 0;
    for (size_t i = 1; i < found->count; i++)
        if (distance_from_centre(found, i) < distance_from_centre(found, best))
            best = i;
    return best;
}

// Faces too small to be enrolled leave no doubt about which one is meant.
static bool pick_only(const FacedFoundFaces *found, size_t *position, FacedError *error) {
    size_t usable = 0;
    for (size_t i = 0; i < found->count; i++)
        if (side_of(&found->faces[i]) >= MIN_FACE_SIDE && usable++ == 0)
            *position = i;
    return usable <= 1 ||
           faced_fail(error, FACED_UNUSABLE, "multiple_faces",
                      "The photo shows %zu faces. Say which one in \"face\", or send a photo of "
                      "one person.",
                      usable);
}

static bool pick(const FacedFoundFaces *found, int wanted, size_t *position, FacedError *error) {
    if (!found->count)
        return faced_fail(error, FACED_UNUSABLE, "no_face",
                          "No face was found in the photo. Send one that shows the face from the "
                          "front.");
    *position = wanted == FACED_PICK_CENTRAL ? most_central(found) : (size_t)FACED_MAX(wanted, 0);
    if (wanted == FACED_PICK_ONLY && !pick_only(found, position, error))
        return false;
    if (*position >= found->count)
        return faced_fail(error, FACED_UNUSABLE, "no_face",
                          "The photo has no face %d. Pick one from 0 to %zu.", wanted,
                          found->count - 1);
    const int side = side_of(&found->faces[*position]);
    return side >= MIN_FACE_SIDE ||
           faced_fail(error, FACED_UNUSABLE, "face_too_small",
                      "The face is %d pixels high. Send a photo in which it has %d or more.", side,
                      MIN_FACE_SIDE);
}

// Keeps it the right way up, since people look at it too.
static bool keep(const FacedFoundFace *face, FacedSample *sample, FacedError *error) {
    FacedImage upright = {0};
    FacedSimilarity to_cutout;
    bool done = faced_turn_back(&face->cutout, faced_quarter_turns(face->landmarks), NULL, &upright,
                                &to_cutout, error) &&
                faced_image_encode_jpeg(&upright, JPEG_QUALITY, &sample->crop, error);
    for (int i = 0; done && i < FACED_LANDMARKS; i++) {
        const FacedPoint point =
            faced_similarity_apply(faced_similarity_inverse(to_cutout), face->landmarks[i]);
        done = faced_buffer_append(&sample->landmarks, &point, sizeof point, error);
    }
    faced_image_free(&upright);
    return done;
}

bool faced_capture_photo(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, FacedSample *sample,
                         FacedError *error) {
    FacedFoundFaces found;
    size_t position = 0;
    const bool done = find(recipe, frame, options, &found, error) &&
                      pick(&found, options->pick, &position, error) &&
                      keep(&found.faces[position], sample, error);
    sample->position = (int)position;
    faced_found_faces_free(&found);
    return done;
}

bool faced_describe_photo(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                          FacedError *error) {
    const FacedDecodeOptions options = {.channels = 3,
                                        .max_pixels = FACED_CUTOUT_SIDE * FACED_CUTOUT_SIDE};
    FacedImage cutout = {0};
    const bool done =
        faced_image_decode(faced_buffer_bytes(&sample->crop), &options, &cutout, NULL, error) &&
        describe(recipe, &cutout, (const FacedPoint *)sample->landmarks.data, matrix,
                 &sample->quality, error);
    faced_image_free(&cutout);
    return done;
}
