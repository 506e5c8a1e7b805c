#include "core/pipeline/sample.h"

#include "core/describe/describe.h"
#include "core/pipeline/sample_photo.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_flat(const FacedImage *grey) {
    const size_t size = (size_t)grey->width * (size_t)grey->height;
    return memcmp(grey->pixels, grey->pixels + 1, size - 1) == 0;
}

// Gives the grey crop at the recipe's size.
static bool decode_crop(const FacedRecipe *recipe, const FacedFrame *frame, FacedImage *crop,
                        FacedError *error) {
    FacedImage storage, grey;
    const bool done =
        faced_frame_decode(frame, 1, recipe->size, &storage, &grey, error) &&
        faced_image_resize(&grey, recipe->size.columns, recipe->size.rows, NULL, crop, error);
    faced_image_free(&storage);
    return done;
}

// Makes the only one, with room for its matrix if that is wanted.
static bool sight_one(const FacedRecipe *recipe, FacedBox box, bool with_matrix,
                      FacedDetectedFaces *detected, FacedError *error) {
    FacedDetectedFace *face = detected->faces = malloc(sizeof *face);
    if (!face)
        return faced_out_of_memory(error);
    detected->count = 1;
    *face = (FacedDetectedFace){.box = box, .confidence = 1};
    if (!with_matrix)
        return true;
    face->matrix = malloc(faced_shape_size(faced_recipe_shape(recipe)) * sizeof(float));
    return face->matrix || faced_out_of_memory(error);
}

static bool look_at_crop(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, FacedDetectedFaces *detected,
                         FacedError *error) {
    FacedImage crop = {0};
    bool done = decode_crop(recipe, frame, &crop, error);
    if (done && !is_flat(&crop)) {
        const FacedBox box = {0, 0, frame->width, frame->height};
        done = sight_one(recipe, box, !options->boxes_only, detected, error) &&
               (options->boxes_only ||
                faced_describe_grey(recipe, &crop, detected->faces->matrix, error));
    }
    faced_image_free(&crop);
    return done;
}

static bool check_matrix(const FacedRecipe *recipe, FacedBytes floats, FacedError *error) {
    const size_t count = faced_shape_size(recipe->size);
    if (floats.size != count * sizeof(float))
        return faced_fail(error, FACED_INVALID, "invalid_matrix",
                          "The matrix has %zu bytes. Send %d x %d float32 values, in %zu bytes.",
                          floats.size, recipe->size.rows, recipe->size.columns,
                          count * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, floats.data + i * sizeof value, sizeof value);
        if (!isfinite(value))
            return faced_fail(error, FACED_INVALID, "invalid_matrix",
                              "Value %zu of the matrix is not finite. Send finite numbers.", i);
    }
    return true;
}

static bool look_at_matrix(const FacedRecipe *recipe, FacedBytes floats,
                           FacedDetectedFaces *detected, FacedError *error) {
    if (!check_matrix(recipe, floats, error) ||
        !sight_one(recipe, (FacedBox){0}, true, detected, error))
        return false;
    memcpy(detected->faces->matrix, floats.data, floats.size);
    return true;
}

bool faced_extract_faces(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, FacedDetectedFaces *detected,
                         FacedError *error) {
    *detected = (FacedDetectedFaces){0};
    bool done;
    if (recipe->input == FACED_INPUT_PHOTO)
        done = faced_extract_from_photo(recipe, frame, options, detected, error);
    else if (recipe->input == FACED_INPUT_CROP)
        done = look_at_crop(recipe, frame, options, detected, error);
    else
        done = look_at_matrix(recipe, frame->file, detected, error);
    if (!done)
        faced_detected_faces_free(detected);
    return done;
}

void faced_detected_faces_free(FacedDetectedFaces *detected) {
    if (!detected)
        return;
    for (size_t i = 0; i < detected->count; i++)
        free(detected->faces[i].matrix);
    free(detected->faces);
    *detected = (FacedDetectedFaces){0};
}

static bool capture_crop(const FacedRecipe *recipe, const FacedFrame *frame, FacedSample *sample,
                         FacedError *error) {
    FacedImage crop = {0};
    bool done = decode_crop(recipe, frame, &crop, error);
    if (done && is_flat(&crop))
        done = faced_fail(error, FACED_UNUSABLE, "no_face",
                          "The crop is one flat colour. Send an image of a face.");
    done = done &&
           faced_buffer_append(&sample->crop, crop.pixels, faced_shape_size(recipe->size), error);
    faced_image_free(&crop);
    return done;
}

static bool check_size(const FacedBuffer *stored, size_t expected, FacedError *error) {
    return stored->size == expected ||
           faced_fail(error, FACED_INTERNAL, "corrupt_sample",
                      "A stored face has %zu bytes instead of %zu. Delete it and enrol it again.",
                      stored->size, expected);
}

static bool describe_photo(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                           FacedError *error) {
    return check_size(&sample->landmarks, FACED_LANDMARKS * sizeof(FacedPoint), error) &&
           faced_describe_photo(recipe, sample, matrix, error);
}

// Runs the network on the stored crop, if the recipe needs that.
static bool refresh(const FacedRecipe *recipe, FacedSample *sample, FacedError *error) {
    if (!faced_sample_is_stale(recipe, sample))
        return true;
    const FacedNetworkInfo *network = faced_network_info(recipe->network);
    const size_t size = (size_t)network->outputs * sizeof(float);
    sample->values.size = 0;
    sample->fingerprint[0] = '\0';
    if (!faced_buffer_reserve(&sample->values, size, error) ||
        !describe_photo(recipe, sample, (float *)sample->values.data, error))
        return false;
    sample->values.size = size;
    memcpy(sample->fingerprint, network->fingerprint, sizeof sample->fingerprint);
    return true;
}

bool faced_sample_inspect(const FacedRecipe *recipe, FacedSample *sample, FacedError *error) {
    if (recipe->descriptor == FACED_DESCRIPTOR_NETWORK) {
        sample->fingerprint[0] = '\0';
        return refresh(recipe, sample, error);
    }
    float *matrix = malloc(faced_shape_size(faced_recipe_shape(recipe)) * sizeof *matrix);
    const bool done =
        matrix ? describe_photo(recipe, sample, matrix, error) : faced_out_of_memory(error);
    free(matrix);
    return done;
}

bool faced_capture(const FacedRecipe *recipe, const FacedFrame *frame,
                   const FacedExtractOptions *options, FacedSample *sample, FacedError *error) {
    *sample = (FacedSample){0};
    bool captured;
    if (recipe->input == FACED_INPUT_PHOTO)
        captured = faced_capture_photo(recipe, frame, options, sample, error) &&
                   faced_sample_inspect(recipe, sample, error);
    else if (recipe->input == FACED_INPUT_CROP)
        captured = capture_crop(recipe, frame, sample, error);
    else
        captured = check_matrix(recipe, frame->file, error) &&
                   faced_buffer_append(&sample->values, frame->file.data, frame->file.size, error);
    if (!captured)
        faced_sample_free(sample);
    return captured;
}

bool faced_sample_is_stale(const FacedRecipe *recipe, const FacedSample *sample) {
    return recipe->descriptor == FACED_DESCRIPTOR_NETWORK &&
           strcmp(sample->fingerprint, faced_network_info(recipe->network)->fingerprint) != 0;
}

// The image borrows the sample's pixels.
static bool view_crop(const FacedRecipe *recipe, const FacedSample *sample, FacedImage *crop,
                      FacedError *error) {
    *crop = (FacedImage){recipe->size.columns, recipe->size.rows, 1, sample->crop.data};
    return check_size(&sample->crop, faced_shape_size(recipe->size), error);
}

static bool copy_values(const FacedRecipe *recipe, const FacedSample *sample, float *matrix,
                        FacedError *error) {
    const size_t size = faced_shape_size(faced_recipe_shape(recipe)) * sizeof *matrix;
    if (!check_size(&sample->values, size, error))
        return false;
    memcpy(matrix, sample->values.data, size);
    return true;
}

bool faced_sample_describe(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                           FacedError *error) {
    if (recipe->input == FACED_INPUT_MATRIX || recipe->descriptor == FACED_DESCRIPTOR_NETWORK)
        return refresh(recipe, sample, error) && copy_values(recipe, sample, matrix, error);
    if (recipe->input == FACED_INPUT_PHOTO)
        return describe_photo(recipe, sample, matrix, error);
    FacedImage crop;
    return view_crop(recipe, sample, &crop, error) &&
           faced_describe_grey(recipe, &crop, matrix, error);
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
    if (!sample)
        return;
    faced_buffer_free(&sample->crop);
    faced_buffer_free(&sample->landmarks);
    faced_buffer_free(&sample->values);
    *sample = (FacedSample){0};
}
