// JPEGs in every coding that are cut short or read in part, and progressive ones that are shrunk.
#include "core/base/common.h"
#include "tests/unit/support/image_files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#include <jpeglib.h>

typedef enum { BASELINE, ARITHMETIC, SCAN_PER_COLOUR, PROGRESSIVE } Coding;

// Each sample is random in the bits of `mask`.
static FacedBuffer sampled_jpeg(FacedRandom *random, Coding coding, int quality, uint8_t mask,
                                FacedShape luma_samples) {
    static const jpeg_scan_info scans[] = {
        {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&codec);
    FacedBuffer file = {0};
    unsigned long size = 0;
    jpeg_mem_dest(&codec, &file.data, &size);
    codec.image_width = 150 + faced_random_below(random, 50);
    codec.image_height = 1500 + faced_random_below(random, 500);
    codec.input_components = 3;
    codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    codec.comp_info->h_samp_factor = luma_samples.columns;
    codec.comp_info->v_samp_factor = luma_samples.rows;
    codec.restart_interval = 7 * faced_random_below(random, 2);
    codec.arith_code = coding == ARITHMETIC;
    if (coding == SCAN_PER_COLOUR) {
        codec.scan_info = scans;
        codec.num_scans = FACED_COUNT(scans);
    }
    if (coding == PROGRESSIVE)
        jpeg_simple_progression(&codec);
    jpeg_start_compress(&codec, TRUE);
    while (codec.next_scanline < codec.image_height) {
        uint64_t row[100];
        for (size_t i = 0; i < FACED_COUNT(row); i++)
            row[i] = faced_random_next(random) & mask * 0x0101010101010101u;
        jpeg_write_scanlines(&codec, &(JSAMPROW){(uint8_t *)row}, 1);
    }
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    file.size = file.capacity = size;
    return file;
}

static FacedBuffer grainy_jpeg(FacedRandom *random, Coding coding, int quality, uint8_t mask) {
    return sampled_jpeg(random, coding, quality, mask, (FacedShape){2, 2});
}

static FacedBuffer noisy_jpeg(FacedRandom *random, Coding coding) {
    return grainy_jpeg(random, coding, 90, 255);
}

static void a_cut_anywhere_is_refused(void **state) {
    (void)state;
    FacedBuffer file = noisy_jpeg(&(FacedRandom){2}, BASELINE);
    for (size_t percent = 40; percent < 100; percent += 3) {
        const FacedDecodeOptions options = {.channels = 3};
        FacedImage image;
        FacedError error;
        assert_false(faced_image_decode((FacedBytes){file.data, file.size * percent / 100},
                                        &options, &image, NULL, &error));
        assert_string_equal(error.code, "bad_image");
    }
    faced_buffer_free(&file);
}

// Empty if the file is refused.
static FacedImage decode_shrunk(const FacedBuffer *file, size_t size, int min_width) {
    const FacedDecodeOptions options = {.channels = 3, .min_width = min_width};
    FacedImage image;
    FacedError error;
    if (!faced_image_decode((FacedBytes){file->data, size}, &options, &image, NULL, &error))
        assert_string_equal(error.code, "bad_image");
    return image;
}

static FacedImage decode_first(const FacedBuffer *file, size_t size) {
    return decode_shrunk(file, size, 0);
}

static void a_file_may_lose_its_last_bytes_in_every_coding(void **state) {
    (void)state;
    FacedRandom random = {3};
    for (int round = 0; round < 12; round++) {
        FacedBuffer file = noisy_jpeg(&random, round % 4);
        FacedImage whole = decode_first(&file, file.size);
        for (size_t lost = 1; lost <= 128; lost *= 2) {
            FacedImage image = decode_first(&file, file.size - lost);
            assert_int_equal(image.height, whole.height);
            size_t rows = whole.height - (lost <= 2 ? 0 : 40);
            assert_memory_equal(image.pixels, whole.pixels, rows * whole.width * 3);
            faced_image_free(&image);
        }
        for (size_t percent = 10; percent <= (round % 4 == PROGRESSIVE ? 70 : 95); percent += 5)
            assert_null(decode_shrunk(&file, file.size * percent / 100, percent % 2).pixels);
        faced_image_free(&whole);
        faced_buffer_free(&file);
    }
}

static void a_file_that_ends_between_scans_is_refused(void **state) {
    (void)state;
    for (Coding coding = SCAN_PER_COLOUR; coding <= PROGRESSIVE; coding++) {
        FacedBuffer file = noisy_jpeg(&(FacedRandom){4}, coding);
        int scans = 0;
        for (size_t at = 0; at + 1 < file.size; at++)
            if (file.data[at] == 0xff && file.data[at + 1] == 0xda) {
                assert_null(decode_first(&file, at).pixels);
                assert_null(decode_shrunk(&file, at, 1).pixels);
                scans++;
            }
        assert_int_equal(scans, coding == PROGRESSIVE ? 10 : 3);
        faced_buffer_free(&file);
    }
}

// The same seed gives the same coefficients in either coding.
static void a_shrunken_progressive_file_leaves_out_only_what_hardly_shows(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 9; seed++) {
        const int quality = (int[]){30, 80, 95}[seed / 3], factor = 2 << seed % 3;
        FacedBuffer plain = grainy_jpeg(&(FacedRandom){seed}, BASELINE, quality, 31);
        FacedBuffer file = grainy_jpeg(&(FacedRandom){seed}, PROGRESSIVE, quality, 31);
        FacedImage exact = decode_shrunk(&plain, plain.size, 140 / factor);
        FacedImage image = decode_shrunk(&file, file.size, 140 / factor);
        const int worst = image_difference(&image, &exact);
        const size_t count = (size_t)image.width * image.height * 3;
        double squares = 0;
        for (size_t i = 0; i < count; i++)
            squares += (image.pixels[i] - exact.pixels[i]) * (image.pixels[i] - exact.pixels[i]);
        assert_true(squares / count < 2 * 2);
        if (quality == 95)
            assert_true(worst > 0); // so scans were left out
        if (quality == 30 && factor < 8)
            assert_int_equal(worst, 0);
        faced_image_free(&image);
        faced_image_free(&exact);
        faced_buffer_free(&file);
        faced_buffer_free(&plain);
    }
}

// But for its rim, where colours are smoothed without their neighbours.
static void assert_part_of(const FacedImage *part, int left, int top, const FacedImage *whole) {
    assert_true(left + part->width <= whole->width && top + part->height <= whole->height);
    for (size_t y = 1; part->width > 2 && y + 1 < (size_t)part->height; y++)
        assert_memory_equal(part->pixels + 3 * (y * part->width + 1),
                            whole->pixels + 3 * ((top + y) * whole->width + left + 1),
                            3 * (size_t)(part->width - 2));
}

static void a_part_has_the_pixels_of_the_whole(void **state) {
    (void)state;
    static const FacedShape samples[] = {{2, 2}, {1, 2}, {1, 1}, {2, 1}, {1, 4}, {2, 4}, {4, 2}};
    FacedRandom random = {5};
    for (int round = 0; round < 84; round++) {
        const FacedShape luma = samples[round % FACED_COUNT(samples)];
        FacedBuffer plain = sampled_jpeg(&random, round % 4, 60, 63, luma);
        FacedBuffer file = with_orientation(&plain, 1 + (int)faced_random_below(&random, 8));
        const FacedBytes bytes = faced_buffer_bytes(&file);
        const int factor = 1 << round % 3;
        FacedImageInfo info;
        FacedImage whole, part;
        FacedError error;
        assert_true(faced_image_read_header(bytes, &info, &error));
        FacedDecodeOptions options = {3, .min_width = info.width / factor};
        assert_true(faced_image_decode(bytes, &options, &whole, NULL, &error));
        const FacedBox asked = options.part = random_box(&random, info.width, info.height);
        assert_true(faced_image_decode(bytes, &options, &part, &info, &error));

        const FacedBox given = info.part;
        const int spare = FACED_MAX(luma.rows, luma.columns) > 2 ? info.width + info.height : 20;
        assert_in_range(asked.x - given.x, 0, spare);
        assert_in_range(asked.y - given.y, 0, spare);
        assert_in_range(given.x + given.width - asked.x - asked.width, 0, spare);
        assert_in_range(given.y + given.height - asked.y - asked.height, 0, spare);
        assert_int_equal(part.width, faced_divide_up(given.width, factor));
        assert_int_equal(part.height, faced_divide_up(given.height, factor));
        assert_part_of(&part, (int)faced_divide_up(given.x, factor),
                       (int)faced_divide_up(given.y, factor), &whole);
        faced_image_free(&part);
        faced_image_free(&whole);
        faced_buffer_free(&file);
        faced_buffer_free(&plain);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_anywhere_is_refused),
        cmocka_unit_test(a_file_may_lose_its_last_bytes_in_every_coding),
        cmocka_unit_test(a_file_that_ends_between_scans_is_refused),
        cmocka_unit_test(a_shrunken_progressive_file_leaves_out_only_what_hardly_shows),
        cmocka_unit_test(a_part_has_the_pixels_of_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
