#include "core/pipeline/sample.h"
#include "tests/unit/support/image_files.h"
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <string.h>

enum { ROWS = 12, COLUMNS = 10 };
static const FacedExtractOptions options = {.whole_image = true};

static FacedRecipe recipe_for(FacedInput input, FacedDescriptor descriptor) {
    return (FacedRecipe){.input = input, .descriptor = descriptor, .size = {ROWS, COLUMNS}};
}

// Frees the image.
static FacedBuffer png_of(FacedImage image) {
    FacedBuffer file = {0};
    FacedError error;
    assert_true(faced_image_encode_png(&image, &file, &error));
    faced_image_free(&image);
    return file;
}

static FacedFrame frame_of(const FacedBuffer *file) {
    FacedFrame frame;
    FacedError error;
    assert_true(faced_frame_of_file(faced_buffer_bytes(file), 0, &frame, &error));
    return frame;
}

// Checks that enrolment and identification give the same X, and returns the box.
static FacedBox assert_paths_agree(FacedRecipe recipe, FacedFrame frame, double tolerance) {
    FacedDetectedFaces detected;
    FacedSample sample;
    FacedError error;
    float matrix[ROWS * COLUMNS];
    assert_true(faced_extract_faces(&recipe, &frame, &options, &detected, &error));
    assert_int_equal(detected.count, 1);
    assert_true(faced_capture(&recipe, &frame, &options, &sample, &error));
    assert_true(faced_sample_describe(&recipe, &sample, matrix, &error));
    for (size_t i = 0; i < FACED_COUNT(matrix); i++)
        assert_near(matrix[i], detected.faces[0].matrix[i], tolerance);
    const FacedBox box = detected.faces[0].box;
    faced_detected_faces_free(&detected);
    faced_sample_free(&sample);
    return box;
}

static void enrolment_and_identification_agree_at_any_size(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 20; round++) {
        const int width = 32 + (int)faced_random_below(&random, 300), height = width * 6 / 5;
        FacedBuffer file = png_of(smooth_image(width, height, 3));
        const FacedFrame frame = frame_of(&file);
        const FacedBox crop =
            assert_paths_agree(recipe_for(FACED_INPUT_CROP, FACED_DESCRIPTOR_PIXELS), frame, 0);
        // An enrolled photo has been through JPEG.
        const FacedBox photo =
            assert_paths_agree(recipe_for(FACED_INPUT_PHOTO, FACED_DESCRIPTOR_PIXELS), frame, 3);
        assert_memory_equal(&crop, (&(FacedBox){0, 0, width, height}), sizeof crop);
        assert_memory_equal(&photo, &crop, sizeof crop);
        faced_buffer_free(&file);
    }
}

static void a_decoded_frame_is_described_as_its_file_is(void **state) {
    (void)state;
    for (int round = 0; round < 4; round++) {
        const FacedRecipe recipe =
            recipe_for(round / 2 ? FACED_INPUT_PHOTO : FACED_INPUT_CROP, FACED_DESCRIPTOR_PIXELS);
        FacedImage image = smooth_image(90, 70, round % 2 ? 3 : 1);
        FacedBuffer file = png_of(smooth_image(90, 70, image.channels));
        const FacedFrame frames[] = {faced_frame_of_pixels(&image), frame_of(&file)};
        FacedDetectedFaces seen[2];
        FacedError error;
        for (int i = 0; i < 2; i++)
            assert_true(faced_extract_faces(&recipe, &frames[i], &options, &seen[i], &error));
        assert_memory_equal(seen[0].faces->matrix, seen[1].faces->matrix,
                            sizeof(float) * ROWS * COLUMNS);
        faced_detected_faces_free(&seen[0]);
        faced_detected_faces_free(&seen[1]);
        faced_buffer_free(&file);
        faced_image_free(&image);
    }
}

static void a_flat_crop_is_no_face(void **state) {
    (void)state;
    const FacedRecipe recipe = recipe_for(FACED_INPUT_CROP, FACED_DESCRIPTOR_GRADIENTS);
    FacedImage image = smooth_image(37, 41, 1);
    memset(image.pixels, 201, (size_t)37 * 41);
    FacedBuffer file = png_of(image);
    const FacedFrame frame = frame_of(&file);
    FacedDetectedFaces detected;
    FacedSample sample;
    FacedError error;
    assert_true(faced_extract_faces(&recipe, &frame, &options, &detected, &error));
    assert_int_equal(detected.count, 0);
    assert_false(faced_capture(&recipe, &frame, &options, &sample, &error));
    assert_string_equal(error.code, "no_face");
    faced_buffer_free(&file);
}

static void assert_matrix_refused(FacedRecipe recipe, FacedBytes floats) {
    FacedDetectedFaces detected;
    FacedSample sample;
    FacedError looking, capturing;
    assert_false(
        faced_extract_faces(&recipe, &(FacedFrame){.file = floats}, &options, &detected, &looking));
    assert_false(
        faced_capture(&recipe, &(FacedFrame){.file = floats}, &options, &sample, &capturing));
    assert_string_equal(looking.code, "invalid_matrix");
    assert_string_equal(capturing.code, "invalid_matrix");
}

static void a_matrix_must_be_whole_and_finite(void **state) {
    (void)state;
    const FacedRecipe recipe = recipe_for(FACED_INPUT_MATRIX, FACED_DESCRIPTOR_MATRIX);
    float values[ROWS * COLUMNS] = {1, -2, 3e30f};
    const FacedBytes floats = {(const uint8_t *)values, sizeof values};
    assert_paths_agree(recipe, (FacedFrame){.file = floats}, 0);
    assert_matrix_refused(recipe, (FacedBytes){floats.data, floats.size - 1});
    values[ROWS * COLUMNS - 1] = INFINITY;
    assert_matrix_refused(recipe, floats);
}

static void a_damaged_sample_is_refused(void **state) {
    (void)state;
    const FacedRecipe recipes[] = {recipe_for(FACED_INPUT_PHOTO, FACED_DESCRIPTOR_PIXELS),
                                   recipe_for(FACED_INPUT_CROP, FACED_DESCRIPTOR_PIXELS),
                                   recipe_for(FACED_INPUT_MATRIX, FACED_DESCRIPTOR_MATRIX)};
    for (size_t i = 0; i < FACED_COUNT(recipes); i++) {
        FacedSample empty = {0};
        FacedError error;
        float matrix[ROWS * COLUMNS];
        assert_false(faced_sample_describe(&recipes[i], &empty, matrix, &error));
        assert_string_equal(error.code, "corrupt_sample");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enrolment_and_identification_agree_at_any_size),
        cmocka_unit_test(a_decoded_frame_is_described_as_its_file_is),
        cmocka_unit_test(a_flat_crop_is_no_face),
        cmocka_unit_test(a_matrix_must_be_whole_and_finite),
        cmocka_unit_test(a_damaged_sample_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
