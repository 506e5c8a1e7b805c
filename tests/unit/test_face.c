#include "core/face/manifest.h"
#include "core/face/yunet.h"
#include "core/network/runtime.h"
#include "tests/unit/support/image_files.h"
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static float normal(FacedRandom *random, float deviation) {
    return deviation * (float)faced_random_normal(random);
}

static FacedSimilarity random_similarity(FacedRandom *random) {
    const float scale = expf(normal(random, 0.7f)), angle = normal(random, 2);
    return (FacedSimilarity){
        scale * cosf(angle), scale * sinf(angle), {normal(random, 50), normal(random, 50)}};
}

static double squared_error(FacedSimilarity fit, const FacedPoint *from, const FacedPoint *to) {
    double sum = 0;
    for (int i = 0; i < FACED_LANDMARKS; i++) {
        const FacedPoint moved = faced_similarity_apply(fit, from[i]);
        sum += pow(moved.x - to[i].x, 2) + pow(moved.y - to[i].y, 2);
    }
    return sum;
}

static void a_fit_recovers_a_similarity_and_its_inverse_undoes_it(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 200; round++) {
        const FacedSimilarity truth = random_similarity(&random);
        FacedPoint from[FACED_LANDMARKS], to[FACED_LANDMARKS];
        faced_standard_landmarks(100, 120, from);
        for (int i = 0; i < FACED_LANDMARKS; i++)
            to[i] = faced_similarity_apply(truth, from[i]);
        const FacedSimilarity fit = faced_similarity_fit(from, to);
        assert_near(squared_error(fit, from, to), 0, 1e-4);
        assert_near(squared_error(faced_similarity_inverse(fit), to, from), 0, 1e-4);
    }
}

static void no_nearby_similarity_fits_better(void **state) {
    (void)state;
    FacedRandom random = {2};
    for (int round = 0; round < 200; round++) {
        FacedPoint from[FACED_LANDMARKS], to[FACED_LANDMARKS];
        for (int i = 0; i < FACED_LANDMARKS; i++) {
            from[i] = (FacedPoint){normal(&random, 30), normal(&random, 30)};
            to[i] = (FacedPoint){normal(&random, 30), normal(&random, 30)};
        }
        const FacedSimilarity fit = faced_similarity_fit(from, to);
        const FacedSimilarity other = {
            fit.a + normal(&random, 0.02f),
            fit.b + normal(&random, 0.02f),
            {fit.shift.x + normal(&random, 1), fit.shift.y + normal(&random, 1)}};
        assert_true(squared_error(fit, from, to) < squared_error(other, from, to));
    }
}

static FacedImage warp(const FacedImage *source, FacedSimilarity to_source, int width, int height) {
    FacedImage warped;
    FacedError error;
    assert_true(faced_warp(source, to_source, width, height, NULL, &warped, &error));
    return warped;
}

static void four_quarter_turns_give_the_image_back(void **state) {
    (void)state;
    FacedRandom random = {3};
    for (int round = 0; round < 30; round++) {
        FacedImage original = noise_image(&random, 40, 3, 256);
        FacedImage image =
            warp(&original, (FacedSimilarity){.a = 1}, original.width, original.height);
        for (int turn = 0; turn < 4; turn++) {
            FacedImage turned =
                warp(&image, (FacedSimilarity){0, 1, {image.width, 0}}, image.height, image.width);
            assert_memory_equal(turned.pixels, image.pixels + 3 * (image.width - 1), 3);
            faced_image_free(&image);
            image = turned;
        }
        assert_int_equal(image_difference(&original, &image), 0);
        faced_image_free(&original);
        faced_image_free(&image);
    }
}

// Interpolating and averaging both leave a linear ramp as it is.
static void a_warp_shows_the_right_point_and_black_outside(void **state) {
    (void)state;
    enum { SIDE = 120, OUT = 24 };
    static uint8_t ramp[SIDE][SIDE][3];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            memcpy(ramp[y][x], (uint8_t[]){2 * x + 1, 2 * y + 1, 255}, 3);
    const FacedImage source = {SIDE, SIDE, 3, (uint8_t *)ramp};
    FacedRandom random = {4};
    int inside = 0, outside = 0;
    for (int round = 0; round < 200; round++) {
        const FacedSimilarity to_source = random_similarity(&random);
        const float reach = faced_similarity_scale(to_source) + 1;
        FacedImage warped = warp(&source, to_source, OUT, OUT);
        for (int i = 0; i < OUT * OUT; i++) {
            const int x = i % OUT, y = i / OUT;
            const FacedPoint at =
                faced_similarity_apply(to_source, (FacedPoint){x + 0.5f, y + 0.5f});
            const float depth = fminf(fminf(at.x, at.y), SIDE - fmaxf(at.x, at.y));
            const float colour[] = {2 * at.x, 2 * at.y, 255};
            for (int c = 0; c < 3 && fabsf(depth) > reach; c++)
                assert_near(warped.pixels[3 * i + c], depth > 0 ? colour[c] : 0, 1.1);
            inside += depth > reach;
            outside += depth < -reach;
        }
        faced_image_free(&warped);
    }
    assert_true(inside > 1000 && outside > 1000);
}

static void a_warp_reads_no_further_than_a_narrow_image(void **state) {
    (void)state;
    for (int width = 1; width <= 3; width++) {
        FacedImage source = smooth_image(width, 2, 3);
        FacedImage warped = warp(&source, (FacedSimilarity){.a = 0.125f}, 8 * width, 16);
        assert_memory_equal(warped.pixels, source.pixels, 3);
        assert_memory_equal(warped.pixels + 3 * (8 * width * 16 - 1),
                            source.pixels + 3 * (2 * width - 1), 3);
        faced_image_free(&warped);
        faced_image_free(&source);
    }
}

static void planes_are_scaled_ordered_and_padded(void **state) {
    (void)state;
    const FacedImage image = {1, 1, 3, (uint8_t[]){10, 20, 40}};
    const FacedScaling scaling = {true, {0, 10, 20}, .deviation = {4, 2, 1}};
    FacedError error;
    float *planes = faced_planes_of(&(FacedCanvas){&image, 2, 2}, &scaling, &error);
    const float expected[] = {10, 0, 0, 0, 5, 0, 0, 0, -10, 0, 0, 0};
    assert_non_null(planes);
    assert_memory_equal(planes, expected, sizeof expected);
    free(planes);
}

static void merging_keeps_the_most_confident_box_of_each_face(void **state) {
    (void)state;
    FacedDetection faces[] = {{{50, 50}, 40, 40, .confidence = 0.7f},
                              {{55, 52}, 44, 40, .confidence = 0.9f},
                              {{85, 50}, 40, 40, .confidence = 0.8f},
                              {{55, 52}, 10, 10, .confidence = 0.6f}};
    FacedDetections found = {faces, FACED_COUNT(faces)};
    faced_detections_merge(&found);
    assert_int_equal(found.count, 3);
    assert_true(faces[0].confidence == 0.9f && faces[1].confidence == 0.8f && faces[2].width == 10);
}

static void nearly_as_confident_boxes_share_in_the_landmarks(void **state) {
    (void)state;
    // Their weights are their confidences less 0.8.
    FacedDetection faces[] = {{{52, 50}, 40, 40, .confidence = 0.9f, .landmarks[4] = {16, 26}},
                              {{50, 50}, 40, 40, .confidence = 1, .landmarks[4] = {10, 20}},
                              {{50, 52}, 40, 40, .confidence = 0.7f, .landmarks[4] = {90, 90}},
                              {{150, 50}, 40, 40, .confidence = 0.95f, .landmarks[4] = {99, 98}}};
    FacedDetections found = {faces, FACED_COUNT(faces)};
    faced_detections_merge(&found);
    assert_int_equal(found.count, 2);
    assert_true(faces[0].centre.x == 50 && faces[0].confidence == 1);
    assert_float_equal(faces[0].landmarks[4].x, 12, 1e-4);
    assert_float_equal(faces[0].landmarks[4].y, 22, 1e-4);
    assert_true(faces[1].landmarks[4].x == 99 && faces[1].landmarks[4].y == 98);
}

static bool read_manifest(const char *ending, FacedManifest *manifest, FacedError *error) {
    char path[] = "/tmp/faced-manifest-XXXXXX";
    const int file = mkstemp(path);
    assert_true(dprintf(file, "[network]\nfile = a.onnx\nmean = 1 2 3\n%s", ending) > 0);
    close(file);
    const bool read = faced_manifest_read(path, manifest, error);
    unlink(path);
    return read;
}

#define TEMPLATE "template = 1 2 3 4 5 6\n  7 8 9 10\n"
#define COMPLETE "size = 112\ndeviation = 4 5 6\n" TEMPLATE

static void a_manifest_is_read(void **state) {
    (void)state;
    FacedManifest manifest;
    FacedError error;
    assert_true(read_manifest(COMPLETE "channels = bgr\nbits = 8\n[calibration]\ndistance = 1.5\n"
                                       "exponent = 40\ncentre = 0.5 -0.25\n",
                              &manifest, &error));
    assert_string_equal(manifest.file, "a.onnx");
    assert_true(manifest.size == 112 && manifest.scaling.blue_first && manifest.scaling.eight_bits);
    assert_true(manifest.scaling.mean[2] == 3 && manifest.scaling.deviation[0] == 4);
    assert_true(manifest.landmarks[4].x == 9 && manifest.landmarks[4].y == 10);
    assert_true(manifest.distance == 1.5f && manifest.exponent == 40);
    assert_true(manifest.centre_count == 2 && manifest.centre[1] == -0.25f);
}

static void a_faulty_manifest_is_refused_with_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"size = 112\ndeviation = 1 1 1\n", "0 of the 10 numbers of `template`"},
        {"size = 112\ndeviation = 1 1\n" TEMPLATE, "2 of the 3 numbers of `deviation`"},
        {"size = 112\ndeviation = 1 0 1\n" TEMPLATE, "positive `deviation`"},
        {"size = 1e9\ndeviation = 1 1 1\n" TEMPLATE, "`size` from 16 to 512"},
        {"size = 112\ndeviation = 1 1 1\ntemplate = 0 0 0 0 0 0 0 0 0 0\n", "image-left eye"},
        {"size = 112 112\n", "Line 4"},
        {"size = nan\n", "Line 4"},
        {"size = 112px\n", "Line 4"},
        {"channels = grey\n", "Line 4"},
        {"bits = 4\n", "Line 4"},
        {COMPLETE "distance = 1\n", "`exponent`"},
    };
    for (size_t i = 0; i < FACED_COUNT(cases); i++) {
        FacedManifest manifest;
        FacedError error;
        assert_false(read_manifest(cases[i][0], &manifest, &error));
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_recovers_a_similarity_and_its_inverse_undoes_it),
        cmocka_unit_test(no_nearby_similarity_fits_better),
        cmocka_unit_test(four_quarter_turns_give_the_image_back),
        cmocka_unit_test(a_warp_shows_the_right_point_and_black_outside),
        cmocka_unit_test(a_warp_reads_no_further_than_a_narrow_image),
        cmocka_unit_test(planes_are_scaled_ordered_and_padded),
        cmocka_unit_test(merging_keeps_the_most_confident_box_of_each_face),
        cmocka_unit_test(nearly_as_confident_boxes_share_in_the_landmarks),
        cmocka_unit_test(a_manifest_is_read),
        cmocka_unit_test(a_faulty_manifest_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
