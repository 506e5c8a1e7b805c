// The front half of the pipeline, for each kind of input:
//
//     photo:   find the faces -> cut each out -> examine_face()            -> X
//     crop:    decode to grey, at the recipe's size -> gradients or pixels -> X
//     matrix:  check the floats                                            -> X
//
// Identification goes straight through. Enrolment stops at the cutout or the crop, which is stored,
// and describes that. So a stored face gives the same X again under any later recipe.
#include "core/pipeline/sample.h"

#include "core/describe/describe.h"
#include "core/face/liveness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_FACE_SIDE = 32, // the longer side of the smallest face that is named or enrolled
    DEFAULT_MAX_FACES = 64,
    JPEG_QUALITY = 92,
};
static const float default_min_confidence = 0.7f;

static size_t matrix_bytes(const FacedRecipe *recipe) {
    return faced_shape_size(faced_recipe_shape(recipe)) * sizeof(float);
}

static bool check_matrix(const FacedRecipe *recipe, FacedBytes floats, FacedError *error) {
    if (floats.size != matrix_bytes(recipe))
        return faced_fail(error, FACED_INVALID, "invalid_matrix",
                          "The matrix has %zu bytes. Send %d x %d float32 values, in %zu bytes.",
                          floats.size, recipe->size.rows, recipe->size.columns,
                          matrix_bytes(recipe));
    float value;
    for (size_t i = 0; faced_bytes_take(&floats, &value, sizeof value); i++)
        if (!isfinite(value))
            return faced_fail(error, FACED_INVALID, "invalid_matrix",
                              "Value %zu of the matrix is not finite. Send finite numbers.", i);
    return true;
}

// Gives the grey crop at the recipe's size, and says whether it is all one colour.
static bool decode_crop(const FacedRecipe *recipe, const FacedFrame *frame, FacedImage *crop,
                        bool *flat, FacedError *error) {
    FacedImage storage, grey;
    const bool ok =
        faced_frame_decode(frame, 1, recipe->size, &storage, &grey, error) &&
        faced_image_resize(&grey, recipe->size.columns, recipe->size.rows, NULL, crop, error);
    faced_image_free(&storage);
    *flat = ok && memcmp(crop->pixels, crop->pixels + 1, faced_shape_size(recipe->size) - 1) == 0;
    return ok;
}

FacedFindOptions faced_find_options(const FacedExtractOptions *options) {
    return (FacedFindOptions){
        .min_confidence =
            options->min_confidence > 0 ? options->min_confidence : default_min_confidence,
        .max_faces = options->max_faces ? options->max_faces : DEFAULT_MAX_FACES,
        .surroundings = options->liveness,
        .face_expected = options->face_expected};
}

static bool find_faces(const FacedRecipe *recipe, const FacedFrame *frame,
                       const FacedExtractOptions *options, FacedCutouts *found, FacedError *error) {
    const FacedFindOptions wanted = faced_find_options(options);
    return options->whole_image ? faced_assume_face(frame, found, error)
                                : faced_find_faces(recipe->detector, frame, &wanted, found, error);
}

static int side_of(const FacedCutout *face) {
    return (int)faced_detection_side(&face->in_photo);
}

// Everything that is learned about one face of a photo, whether it has just been found or was
// stored. Liveness is not among it, since that needs the photo.
static bool examine_face(const FacedRecipe *recipe, const FacedImage *cutout,
                         const FacedPoint *landmarks, float *matrix, FacedQuality *quality,
                         FacedError *error) {
    bool ok;
    if (recipe->descriptor == FACED_DESCRIPTOR_NETWORK) {
        ok = faced_embedder_run(recipe->embedder, cutout, landmarks, matrix, quality, error);
    } else {
        FacedImage grey = {0};
        ok = faced_align_grey(cutout, landmarks, recipe->size, &grey, NULL, error) &&
             faced_describe_grey(recipe, &grey, matrix, error);
        faced_image_free(&grey);
        *quality = faced_quality_of(INFINITY, 0);
    }
    return ok && faced_quality_inspect(cutout, landmarks, quality, error);
}

static int clamped(float value, int low, int high) {
    return (int)lroundf(fminf(fmaxf(value, low), high));
}

static FacedBox box_of(const FacedDetection *face, const FacedFrame *frame) {
    const int left = clamped(face->centre.x - face->width / 2, 0, frame->width - 1);
    const int top = clamped(face->centre.y - face->height / 2, 0, frame->height - 1);
    const int right = clamped(face->centre.x + face->width / 2, left + 1, frame->width);
    const int bottom = clamped(face->centre.y + face->height / 2, top + 1, frame->height);
    return (FacedBox){left, top, right - left, bottom - top};
}

static bool allocate_faces(FacedDetectedFaces *detected, size_t count, FacedError *error) {
    if (count && !(detected->faces = calloc(count, sizeof *detected->faces)))
        return faced_out_of_memory(error);
    detected->count = count;
    for (size_t i = 0; i < count; i++)
        detected->faces[i].liveness = NAN;
    return true;
}

static bool allocate_matrix(const FacedRecipe *recipe, FacedDetectedFace *face, FacedError *error) {
    return (face->matrix = malloc(matrix_bytes(recipe))) || faced_out_of_memory(error);
}

typedef struct {
    const FacedRecipe *recipe;
    const FacedFrame *frame;
    const FacedExtractOptions *options;
    const FacedCutout *cutouts;
    const bool *known;
    FacedDetectedFace *faces;
} Examination;

static bool examine_found_face(void *context, size_t index, FacedError *error) {
    const Examination *work = context;
    const FacedCutout *cutout = &work->cutouts[index];
    FacedDetectedFace *face = &work->faces[index];
    face->box = box_of(&cutout->in_photo, work->frame);
    face->confidence = cutout->in_photo.confidence;
    memcpy(face->landmarks, cutout->in_photo.landmarks, sizeof face->landmarks);
    face->quality.judged = !work->options->boxes_only; // as 0, for a face that is too small
    if (work->options->boxes_only || side_of(cutout) < MIN_FACE_SIDE)
        return true;
    if (!faced_liveness_judge(work->options->liveness, &cutout->surroundings, &face->liveness,
                              error))
        return false;
    return (work->known && work->known[index]) ||
           (allocate_matrix(work->recipe, face, error) &&
            examine_face(work->recipe, &cutout->image, cutout->landmarks, face->matrix,
                         &face->quality, error));
}

// Cores gain more from a face each than from sharing the layers of one.
bool faced_examine_faces(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, const FacedCutouts *found,
                         const bool *known, FacedDetectedFaces *detected, FacedError *error) {
    *detected = (FacedDetectedFaces){0};
    if (!allocate_faces(detected, found->count, error))
        return false;
    Examination work = {recipe, frame, options, found->faces, known, detected->faces};
    FacedPool *pool = found->count > 1 ? faced_session_pool(recipe->detector) : NULL;
    return faced_pool_try(pool, found->count, examine_found_face, &work, error);
}

static bool extract_from_photo(const FacedRecipe *recipe, const FacedFrame *frame,
                               const FacedExtractOptions *options, FacedDetectedFaces *detected,
                               FacedError *error) {
    FacedCutouts found;
    const bool ok = find_faces(recipe, frame, options, &found, error) &&
                    faced_examine_faces(recipe, frame, options, &found, NULL, detected, error);
    faced_cutouts_free(&found);
    return ok;
}

static bool extract_from_crop(const FacedRecipe *recipe, const FacedFrame *frame, bool boxes_only,
                              FacedDetectedFaces *detected, FacedError *error) {
    FacedImage crop = {0};
    bool flat;
    bool ok = decode_crop(recipe, frame, &crop, &flat, error) &&
              allocate_faces(detected, flat ? 0 : 1, error);
    if (ok && !flat) {
        FacedDetectedFace *face = detected->faces;
        *face = (FacedDetectedFace){
            {0, 0, frame->width, frame->height}, .confidence = 1, .liveness = NAN};
        ok = boxes_only || (allocate_matrix(recipe, face, error) &&
                            faced_describe_grey(recipe, &crop, face->matrix, error));
    }
    faced_image_free(&crop);
    return ok;
}

bool faced_extract_faces(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, FacedDetectedFaces *detected,
                         FacedError *error) {
    *detected = (FacedDetectedFaces){0};
    bool ok;
    if (recipe->input == FACED_INPUT_PHOTO) {
        ok = extract_from_photo(recipe, frame, options, detected, error);
    } else if (recipe->input == FACED_INPUT_CROP) {
        ok = extract_from_crop(recipe, frame, options->boxes_only, detected, error);
    } else if ((ok = check_matrix(recipe, frame->file, error) &&
                     allocate_faces(detected, 1, error) &&
                     allocate_matrix(recipe, detected->faces, error))) {
        memcpy(detected->faces->matrix, frame->file.data, frame->file.size);
        detected->faces->confidence = 1;
    }
    if (!ok)
        faced_detected_faces_free(detected);
    return ok;
}

void faced_detected_faces_free(FacedDetectedFaces *detected) {
    for (size_t i = 0; i < detected->count; i++)
        free(detected->faces[i].matrix);
    free(detected->faces);
    *detected = (FacedDetectedFaces){0};
}

// Chooses the face to enrol. Faces too small to be enrolled leave no doubt about which one is
// meant.
static bool pick_face(const FacedCutouts *found, const FacedFrame *frame, int wanted, int *position,
                      FacedError *error) {
    if (!found->count)
        return faced_fail(error, FACED_UNUSABLE, "no_face",
                          "No face was found in the photo. Send one that shows the face from the "
                          "front.");
    size_t usable = 0;
    float nearest = INFINITY;
    *position = FACED_MAX(wanted, 0);
    for (size_t i = 0; i < found->count; i++) {
        const FacedPoint centre = found->faces[i].in_photo.centre;
        const float apart = hypotf(centre.x - frame->width / 2.0f, centre.y - frame->height / 2.0f);
        const bool first_usable = side_of(&found->faces[i]) >= MIN_FACE_SIDE && usable++ == 0;
        if (wanted == FACED_PICK_CENTRAL ? apart < nearest
                                         : wanted == FACED_PICK_ONLY && first_usable)
            *position = (int)i;
        nearest = fminf(nearest, apart);
    }
    if (wanted == FACED_PICK_ONLY && usable > 1)
        return faced_fail(
            error, FACED_UNUSABLE, "multiple_faces",
            "The photo shows %zu faces. Say which one in \"face\", or send a photo of "
            "one person.",
            usable);
    if ((size_t)*position >= found->count)
        return faced_fail(error, FACED_UNUSABLE, "no_face",
                          "The photo has no face %d. Pick one from 0 to %zu.", wanted,
                          found->count - 1);
    const int side = side_of(&found->faces[*position]);
    return side >= MIN_FACE_SIDE ||
           faced_fail(error, FACED_UNUSABLE, "face_too_small",
                      "The face is %d pixels high. Send a photo in which it has %d or more.", side,
                      MIN_FACE_SIDE);
}

// Keeps the cutout the right way up, since people look at it too.
static bool keep_cutout(const FacedCutout *face, FacedSample *sample, FacedError *error) {
    FacedImage upright = {0};
    FacedSimilarity to_cutout;
    bool ok = faced_turn_back(&face->image, faced_quarter_turns(face->landmarks), NULL, &upright,
                              &to_cutout, error) &&
              faced_image_encode_jpeg(&upright, JPEG_QUALITY, &sample->crop, error);
    for (int i = 0; ok && i < FACED_LANDMARKS; i++) {
        const FacedPoint point =
            faced_similarity_apply(faced_similarity_inverse(to_cutout), face->landmarks[i]);
        ok = faced_buffer_append(&sample->landmarks, &point, sizeof point, error);
    }
    faced_image_free(&upright);
    return ok;
}

bool faced_capture(const FacedRecipe *recipe, const FacedFrame *frame,
                   const FacedExtractOptions *options, FacedSample *sample, FacedError *error) {
    *sample = (FacedSample){.liveness = NAN};
    bool ok;
    if (recipe->input == FACED_INPUT_PHOTO) {
        FacedCutouts found;
        ok = find_faces(recipe, frame, options, &found, error) &&
             pick_face(&found, frame, options->pick, &sample->position, error) &&
             keep_cutout(&found.faces[sample->position], sample, error) &&
             faced_liveness_judge(options->liveness, &found.faces[sample->position].surroundings,
                                  &sample->liveness, error);
        faced_cutouts_free(&found);
        ok = ok && faced_sample_inspect(recipe, sample, error);
    } else if (recipe->input == FACED_INPUT_CROP) {
        FacedImage crop = {0};
        bool flat;
        ok = decode_crop(recipe, frame, &crop, &flat, error) &&
             (!flat || faced_fail(error, FACED_UNUSABLE, "no_face",
                                  "The crop is one flat colour. Send an image of a face.")) &&
             faced_buffer_append(&sample->crop, crop.pixels, faced_shape_size(recipe->size), error);
        faced_image_free(&crop);
    } else {
        ok = check_matrix(recipe, frame->file, error) &&
             faced_buffer_append(&sample->values, frame->file.data, frame->file.size, error);
    }
    if (!ok)
        faced_sample_free(sample);
    return ok;
}

static bool check_size(const FacedBuffer *stored, size_t expected, FacedError *error) {
    return stored->size == expected ||
           faced_fail(error, FACED_INTERNAL, "corrupt_sample",
                      "A stored face has %zu bytes instead of %zu. Delete it and enrol it again.",
                      stored->size, expected);
}

static bool examine_stored_face(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                                FacedError *error) {
    const FacedDecodeOptions options = {3, .max_pixels = FACED_CUTOUT_SIDE * FACED_CUTOUT_SIDE};
    FacedImage cutout = {0};
    const bool ok =
        check_size(&sample->landmarks, FACED_LANDMARKS * sizeof(FacedPoint), error) &&
        faced_image_decode(faced_buffer_bytes(&sample->crop), &options, &cutout, NULL, error) &&
        examine_face(recipe, &cutout, (const FacedPoint *)sample->landmarks.data, matrix,
                     &sample->quality, error);
    faced_image_free(&cutout);
    return ok;
}

// An embedder's output is costly to make, so the sample keeps it.
static bool keep_output(const FacedRecipe *recipe, const float *matrix, FacedSample *sample,
                        FacedError *error) {
    if (recipe->descriptor != FACED_DESCRIPTOR_NETWORK)
        return true;
    FacedBuffer values = {0};
    if (!faced_buffer_append(&values, matrix, matrix_bytes(recipe), error))
        return false;
    faced_buffer_free(&sample->values);
    sample->values = values;
    memcpy(sample->fingerprint, faced_embedder_info(recipe->embedder)->fingerprint,
           sizeof sample->fingerprint);
    return true;
}

bool faced_sample_of_face(const FacedRecipe *recipe, const FacedCutout *cutout,
                          const FacedDetectedFace *face, FacedSample *sample, FacedError *error) {
    *sample = (FacedSample){.quality = face->quality, .liveness = face->liveness};
    const bool ok =
        keep_cutout(cutout, sample, error) && keep_output(recipe, face->matrix, sample, error);
    if (!ok)
        faced_sample_free(sample);
    return ok;
}

bool faced_sample_inspect(const FacedRecipe *recipe, FacedSample *sample, FacedError *error) {
    float *matrix = faced_allocate(matrix_bytes(recipe), error);
    const bool ok = matrix && examine_stored_face(recipe, sample, matrix, error) &&
                    keep_output(recipe, matrix, sample, error);
    free(matrix);
    return ok;
}

bool faced_sample_is_stale(const FacedRecipe *recipe, const FacedSample *sample) {
    return recipe->descriptor == FACED_DESCRIPTOR_NETWORK &&
           strcmp(sample->fingerprint, faced_embedder_info(recipe->embedder)->fingerprint) != 0;
}

// The image borrows the sample's pixels.
static bool view_crop(const FacedRecipe *recipe, const FacedSample *sample, FacedImage *crop,
                      FacedError *error) {
    *crop = (FacedImage){recipe->size.columns, recipe->size.rows, 1, sample->crop.data};
    return check_size(&sample->crop, faced_shape_size(recipe->size), error);
}

bool faced_sample_describe(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                           FacedError *error) {
    FacedImage crop;
    if (recipe->input == FACED_INPUT_CROP)
        return view_crop(recipe, sample, &crop, error) &&
               faced_describe_grey(recipe, &crop, matrix, error);
    if (recipe->input == FACED_INPUT_PHOTO && recipe->descriptor != FACED_DESCRIPTOR_NETWORK)
        return examine_stored_face(recipe, sample, matrix, error);
    if ((faced_sample_is_stale(recipe, sample) && !faced_sample_inspect(recipe, sample, error)) ||
        !check_size(&sample->values, matrix_bytes(recipe), error))
        return false;
    memcpy(matrix, sample->values.data, sample->values.size);
    return true;
}

bool faced_sample_picture(const FacedRecipe *recipe, const FacedSample *sample, FacedBuffer *file,
                          const char **media_type, FacedError *error) {
    if (recipe->input == FACED_INPUT_MATRIX)
        return faced_fail(error, FACED_NOT_FOUND, "no_image",
                          "This face was enrolled as a matrix, so it has no image.");
    if (recipe->input == FACED_INPUT_PHOTO) {
        *media_type = "image/jpeg";
        return faced_buffer_append(file, sample->crop.data, sample->crop.size, error);
    }
    *media_type = "image/png";
    FacedImage crop;
    return view_crop(recipe, sample, &crop, error) && faced_image_encode_png(&crop, file, error);
}

void faced_sample_free(FacedSample *sample) {
    faced_buffer_free(&sample->crop);
    faced_buffer_free(&sample->landmarks);
    faced_buffer_free(&sample->values);
    *sample = (FacedSample){0};
}
