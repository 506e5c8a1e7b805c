#include "tests/unit/support/image_files.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static FacedImage resize(const FacedImage *source, int width, int height) {
    FacedImage resized;
    assert_true(faced_image_resize(source, width, height, NULL, &resized, &(FacedError){0}));
    return resized;
}

static double weight(int from, int from_length, int to, int to_length) {
    double scale = (double)from_length / to_length;
    return fmax(0, 1 - fabs(from + 0.5 - (to + 0.5) * scale) / fmax(scale, 1));
}

// The definition, summed over the whole source.
static double exact_sample(const FacedImage *source, const FacedImage *resized, int x, int y,
                           int c) {
    double sum = 0, total = 0;
    for (int v = 0; v < source->height; v++) {
        double down = weight(v, source->height, y, resized->height);
        for (int u = 0; down > 0 && u < source->width; u++) {
            double w = down * weight(u, source->width, x, resized->width);
            sum += w * source->pixels[(v * source->width + u) * source->channels + c];
            total += w;
        }
    }
    return sum / total;
}

static void any_resize_is_the_definition_rounded(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 300; round++) {
        FacedImage source = noise_image(&random, round % 3 ? 70 : 6, round % 2 ? 1 : 3, 256);
        int width = 1 + (int)faced_random_below(&random, 30);
        FacedImage resized = resize(&source, width, 1 + (int)faced_random_below(&random, 30));
        const uint8_t *sample = resized.pixels;
        for (int y = 0; y < resized.height; y++)
            for (int x = 0; x < resized.width; x++)
                for (int c = 0; c < source.channels; c++)
                    assert_true(fabs(*sample++ - exact_sample(&source, &resized, x, y, c)) < 0.501);
        faced_image_free(&resized);
        faced_image_free(&source);
    }
}

static void the_same_size_is_a_copy(void **state) {
    (void)state;
    FacedImage source = noise_image(&(FacedRandom){2}, 100, 3, 256);
    FacedImage copy = resize(&source, source.width, source.height);
    assert_ptr_not_equal(copy.pixels, source.pixels);
    assert_int_equal(image_difference(&copy, &source), 0);
    faced_image_free(&copy);
    faced_image_free(&source);
}

static void white_stays_white_at_the_most_extreme_scales(void **state) {
    (void)state;
    static uint8_t white[65535];
    memset(white, 255, sizeof white);
    FacedImage tall = {1, sizeof white, 1, white}, wide = {sizeof white, 1, 1, white};
    FacedImage widened = resize(&tall, wide.width, 1), dot = resize(&wide, 1, 1);
    assert_int_equal(image_difference(&widened, &wide), 0);
    assert_int_equal(dot.pixels[0], 255);
    faced_image_free(&widened);
    faced_image_free(&dot);
}

static void a_part_is_resized_as_a_copy_of_it_is(void **state) {
    (void)state;
    FacedRandom random = {7};
    for (int round = 0; round < 200; round++) {
        FacedImage source = noise_image(&random, 40, round % 2 ? 1 : 3, 256), copy, resized;
        const FacedBox box = random_box(&random, source.width, source.height);
        const size_t channels = source.channels;
        FacedError error;
        assert_true(faced_image_allocate(&copy, box.width, box.height, source.channels, &error));
        for (size_t y = 0; y < (size_t)box.height; y++)
            memcpy(copy.pixels + y * box.width * channels,
                   source.pixels + ((box.y + y) * source.width + box.x) * channels,
                   box.width * channels);
        const int width = round % 3 ? 1 + round % 17 : box.width;
        FacedImage expected = resize(&copy, width, box.height);
        assert_true(
            faced_image_resize_part(&source, box, width, box.height, NULL, &resized, &error));
        assert_int_equal(image_difference(&resized, &expected), 0);
        faced_image_free(&expected);
        faced_image_free(&resized);
        faced_image_free(&copy);
        faced_image_free(&source);
    }
}

static void an_empty_size_is_refused(void **state) {
    (void)state;
    FacedImage resized;
    FacedError error;
    assert_false(
        faced_image_resize(&(FacedImage){1, 1, 1, (uint8_t[]){0}}, 0, 5, NULL, &resized, &error));
    assert_int_equal(error.kind, FACED_INVALID);
}

static void grey_is_bt601_luma(void **state) {
    (void)state;
    FacedImage colours = {5, 1, 3,
                          (uint8_t[]){255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255, 7, 7, 7}};
    FacedImage grey;
    assert_true(faced_image_convert(&colours, 1, &grey, &(FacedError){0}));
    assert_int_equal(
        image_difference(&grey, &(FacedImage){5, 1, 1, (uint8_t[]){76, 150, 29, 255, 7}}), 0);
    faced_image_free(&grey);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_resize_is_the_definition_rounded),
        cmocka_unit_test(the_same_size_is_a_copy),
        cmocka_unit_test(white_stays_white_at_the_most_extreme_scales),
        cmocka_unit_test(a_part_is_resized_as_a_copy_of_it_is),
        cmocka_unit_test(an_empty_size_is_refused),
        cmocka_unit_test(grey_is_bt601_luma),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
