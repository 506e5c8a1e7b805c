#include "core/base/common.h"
#include "tests/unit/support/image_files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#include <tiffio.h>

#define TEXT(literal) ((FacedBytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static const FacedDecodeOptions grey = {.channels = 1, .max_pixels = 1 << 18};
static const FacedDecodeOptions rgb = {.channels = 3, .max_pixels = 1 << 18};

static FacedImage decode(FacedBytes file, FacedDecodeOptions options) {
    FacedImage image;
    FacedError error;
    if (!faced_image_decode(file, &options, &image, NULL, &error))
        fail_msg("%s", error.message);
    return image;
}

static FacedError refusal(FacedBytes file, FacedDecodeOptions options, const char *code) {
    FacedImage image;
    FacedError error;
    assert_false(faced_image_decode(file, &options, &image, NULL, &error));
    assert_null(image.pixels);
    assert_string_equal(error.code, code);
    return error;
}

static void assert_decodes_to(FacedBytes file, const FacedImage *expected, int tolerance) {
    FacedImage image = decode(file, expected->channels == 1 ? grey : rgb);
    assert_in_range(image_difference(&image, expected), 0, tolerance);
    faced_image_free(&image);
}

static void assert_probes_as(FacedBytes file, const char *format, int width, int height) {
    FacedImageInfo info;
    assert_true(faced_image_read_header(file, &info, &(FacedError){0}));
    assert_string_equal(info.format, format);
    assert_int_equal(info.width, width);
    assert_int_equal(info.height, height);
}

static FacedBuffer smooth_file(const ImageWriter *writer, int width, int height) {
    FacedImage image = smooth_image(width, height, 3);
    FacedBuffer file = {0};
    writer->write(&image, &file);
    faced_image_free(&image);
    return file;
}

// Decodes a copy of the exact size, past whose end AddressSanitizer sees any read.
static bool decode_copy(FacedBytes file, FacedImage *image, FacedError *error) {
    uint8_t *copy = malloc(FACED_MAX(file.size, 1));
    memcpy(copy, file.data, file.size);
    bool ok = faced_image_decode((FacedBytes){copy, file.size}, &rgb, image, NULL, error);
    free(copy);
    return ok;
}

static void every_format_gives_back_its_pixels_and_the_same_grey(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 20 * IMAGE_WRITER_COUNT; round++) {
        const ImageWriter *writer = &image_writers[round % IMAGE_WRITER_COUNT];
        FacedImage image = writer->lossless ? noise_image(&random, 40, 3, 4)
                                            : smooth_image(40 + round, 200 - round, 3);
        FacedImage luma;
        assert_true(faced_image_convert(&image, 1, &luma, &(FacedError){0}));
        FacedBuffer file = {0};
        writer->write(&image, &file);
        assert_probes_as(faced_buffer_bytes(&file), writer->name, image.width, image.height);
        assert_decodes_to(faced_buffer_bytes(&file), &image, writer->lossless ? 0 : 5);
        assert_decodes_to(faced_buffer_bytes(&file), &luma, writer->lossless ? 0 : 3);
        faced_buffer_free(&file);
        faced_image_free(&luma);
        faced_image_free(&image);
    }
}

static void encoders_append_to_what_the_buffer_holds(void **state) {
    (void)state;
    FacedImage image = noise_image(&(FacedRandom){2}, 500, 1, 256);
    FacedBuffer file = {0};
    FacedError error;
    assert_true(faced_image_encode_png(&image, &file, &error));
    size_t first = file.size;
    assert_true(faced_image_encode_jpeg(&image, 100, &file, &error));
    assert_true(faced_image_encode_png(&image, &file, &error));
    assert_decodes_to((FacedBytes){file.data, first}, &image, 0);
    assert_decodes_to((FacedBytes){file.data + first, file.size - 2 * first}, &image, 2);
    assert_memory_equal(file.data, file.data + file.size - first, first);
    faced_buffer_free(&file);
    faced_image_free(&image);
}

static void the_pixel_limit_is_exact_in_every_format(void **state) {
    (void)state;
    for (size_t i = 0; i < IMAGE_WRITER_COUNT; i++) {
        FacedBuffer file = smooth_file(&image_writers[i], 30, 20);
        FacedImage image =
            decode(faced_buffer_bytes(&file), (FacedDecodeOptions){3, .max_pixels = 600});
        FacedError error =
            refusal(faced_buffer_bytes(&file), (FacedDecodeOptions){3, 599, 1, .min_height = 1},
                    "image_too_large");
        assert_int_equal(error.kind, FACED_TOO_LARGE);
        assert_non_null(strstr(error.message, "30 x 20"));
        faced_image_free(&image);
        faced_buffer_free(&file);
    }
    refusal(TEXT("P5 2147483647 2147483647 255 "), grey, "image_too_large");
    refusal(TEXT("P5 1 65536 255 "), grey, "image_too_large");
}

static void a_file_cut_short_is_refused_unless_every_pixel_is_there(void **state) {
    (void)state;
    for (size_t i = 0; i < IMAGE_WRITER_COUNT; i++) {
        FacedBuffer file = smooth_file(&image_writers[i], 21, 17);
        FacedImage whole = decode(faced_buffer_bytes(&file), rgb), image;
        refusal((FacedBytes){file.data, file.size / 2}, rgb, "bad_image");
        // A progressive JPEG may also lack the lowest bit of its coefficients.
        const int lowest_bit = i == PROGRESSIVE_JPEG_WRITER ? 2 : 0;
        for (size_t size = 0; size < file.size; size++)
            if (decode_copy((FacedBytes){file.data, size}, &image, &(FacedError){0})) {
                assert_in_range(image_difference(&image, &whole), 0, lowest_bit);
                faced_image_free(&image);
            }
        faced_image_free(&whole);
        faced_buffer_free(&file);
    }
}

static void a_file_with_changed_bytes_decodes_within_the_limit_or_is_blamed(void **state) {
    (void)state;
    FacedRandom random = {3};
    for (size_t i = 0; i < IMAGE_WRITER_COUNT; i++) {
        FacedBuffer file = smooth_file(&image_writers[i], 9, 7);
        for (int round = 0; round < 1000; round++) {
            size_t at = faced_random_below(&random, file.size);
            uint8_t change = faced_random_next(&random);
            file.data[at] ^= change;
            FacedImage image;
            FacedError error;
            if (decode_copy(faced_buffer_bytes(&file), &image, &error))
                assert_in_range(image.width * image.height, 1, rgb.max_pixels);
            else
                assert_true(error.kind == FACED_UNUSABLE || error.kind == FACED_UNSUPPORTED ||
                            error.kind == FACED_TOO_LARGE);
            faced_image_free(&image);
            file.data[at] ^= change;
        }
        faced_buffer_free(&file);
    }
}

// By the standard's table of which sides of the scene the stored first row and column show.
static const uint8_t *stored_pixel(const FacedImage *stored, int orientation, int x, int y) {
    int right = stored->width - 1, bottom = stored->height - 1;
    int places[8][2] = {{x, y}, {right - x, y},  {right - x, bottom - y}, {x, bottom - y},
                        {y, x}, {y, bottom - x}, {right - y, bottom - x}, {right - y, x}};
    const int *place = places[orientation - 1];
    return stored->pixels + (place[1] * stored->width + place[0]) * stored->channels;
}

static void all_eight_orientations_are_undone(void **state) {
    (void)state;
    FacedRandom random = {4};
    for (int round = 0; round < 48; round++) {
        int orientation = 1 + round % 8;
        FacedDecodeOptions options = round / 8 % 2 ? grey : rgb;
        FacedImage noise = noise_image(&random, 150, 3, 256);
        FacedBuffer plain = {0};
        image_writers[0].write(&noise, &plain);
        FacedBuffer turned = with_orientation(&plain, orientation);
        FacedImage stored = decode(faced_buffer_bytes(&plain), options);
        FacedImage upright = decode(faced_buffer_bytes(&turned), options);
        assert_int_equal(upright.width, orientation < 5 ? stored.width : stored.height);
        assert_probes_as(faced_buffer_bytes(&turned), "JPEG", upright.width, upright.height);
        const uint8_t *pixel = upright.pixels;
        for (int y = 0; y < upright.height; y++)
            for (int x = 0; x < upright.width; x++, pixel += upright.channels)
                assert_memory_equal(pixel, stored_pixel(&stored, orientation, x, y),
                                    upright.channels);
        faced_image_free(&upright);
        faced_image_free(&stored);
        faced_image_free(&noise);
        faced_buffer_free(&turned);
        faced_buffer_free(&plain);
    }
}

static void a_jpeg_shrinks_on_load_but_not_below_the_upright_minimum(void **state) {
    (void)state;
    FacedBuffer wide = smooth_file(&image_writers[0], 320, 160);
    FacedBuffer tall = with_orientation(&wide, 6);
    int cases[][3] = {{0, 0, 160},   {20, 40, 20}, {21, 0, 40},    {0, 81, 80},
                      {80, 160, 80}, {81, 1, 160}, {999, 999, 160}};
    for (size_t i = 0; i < FACED_COUNT(cases); i++) {
        FacedDecodeOptions options = {1, 1 << 20, cases[i][0], .min_height = cases[i][1]};
        FacedImage image;
        FacedImageInfo info;
        assert_true(faced_image_decode(faced_buffer_bytes(&tall), &options, &image, &info,
                                       &(FacedError){0}));
        assert_int_equal(image.width, cases[i][2]);
        assert_int_equal(image.height, 2 * cases[i][2]);
        assert_int_equal(info.height, 320);
        faced_image_free(&image);
    }
    faced_buffer_free(&tall);
    faced_buffer_free(&wide);
}

static void stray_bytes_in_a_jpeg_are_forgiven_but_do_not_hide_a_cut(void **state) {
    (void)state;
    FacedBuffer plain = smooth_file(&image_writers[0], 64, 64);
    size_t tables = (uint8_t *)memmem(plain.data, plain.size, "\xff\xdb", 2) - plain.data;
    FacedBuffer untidy = spliced(&plain, tables, "stray", 5);
    FacedImage image = decode(faced_buffer_bytes(&plain), rgb);
    assert_decodes_to(faced_buffer_bytes(&untidy), &image, 0);
    untidy.size -= 50;
    refusal(faced_buffer_bytes(&untidy), rgb, "bad_image");
    memcpy(untidy.data + untidy.size - 2, (uint8_t[]){0xff, 0xd9}, 2); // an end marker
    refusal(faced_buffer_bytes(&untidy), rgb, "bad_image");
    faced_image_free(&image);
    faced_buffer_free(&untidy);
    faced_buffer_free(&plain);
}

static void pgm_is_read_in_all_its_spellings(void **state) {
    (void)state;
    FacedBytes files[] = {
        TEXT("P5\n3 1\n255\n\x0a\x80\xff"),
        TEXT("P5\r\n# a comment\r\n3 # another\n1\t255 \x0a\x80\xff and a trailer"),
        TEXT("P5 3 1 65535\n\x0a\x0a\x80\x80\xff\xff"),
        TEXT("P2 3 1 65535 161 2056 4095"),
        TEXT("P5 3 1 1023\n\0\x28\x02\0\x03\xff"),
        TEXT("P2 3 1 100\n4 50\n100"),
        TEXT("P3 3 1 255\n10 10 10  128 128 128  255 255 255\n"),
    };
    for (size_t i = 0; i < FACED_COUNT(files); i++)
        assert_decodes_to(files[i], &(FacedImage){3, 1, 1, (uint8_t[]){10, 128, 255}}, 0);
    FacedBytes damaged[] = {
        TEXT("P5 0 1 255 "),    TEXT("P5 -1 1 255 x"),
        TEXT("P5 1 1 0 x"),     TEXT("P5 1 1 65536 xx"),
        TEXT("P5 1 1 65535 x"), TEXT("P2 1 1 9 10"),
        TEXT("P2 2 1 9 1"),     TEXT("P5 99999999999999999999 1 255 "),
    };
    for (size_t i = 0; i < FACED_COUNT(damaged); i++)
        refusal(damaged[i], grey, "bad_image");
}

enum { TILE = 16 };

// The tile of one plane, or of all three channels for the plane -1.
static void fill_tile(const FacedImage *image, int left, int top, int plane, int bits,
                      uint16_t *tile) {
    for (int y = top; y < top + TILE; y++)
        for (int x = left; x < left + TILE; x++)
            for (int c = 0; c < image->channels; c++) {
                int at = (y * image->width + x) * image->channels + c;
                bool inside = x < image->width && y < image->height;
                if (plane < 0 || plane == c)
                    *tile++ = inside ? (image->pixels[at] * ((1 << bits) - 1) + 127) / 255 : 65535;
            }
}

static FacedBytes deep_tiff(const FacedImage *image, int bits, bool planes) {
    static uint8_t file[1 << 16];
    int memory = memfd_create("tiff", 0);
    TIFF *tiff = TIFFFdOpen(dup(memory), "", planes ? "wb" : "wl");
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, image->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, image->height);
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, TILE);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, TILE);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, image->channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, planes ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 image->channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    for (int plane = 0; plane < (planes ? image->channels : 1); plane++)
        for (int y = 0; y < image->height; y += TILE)
            for (int x = 0; x < image->width; x += TILE) {
                uint16_t tile[TILE * TILE * 3];
                fill_tile(image, x, y, planes ? plane : -1, bits, tile);
                assert_true(TIFFWriteTile(tiff, tile, x, y, 0, plane) > 0);
            }
    TIFFClose(tiff);
    ssize_t size = pread(memory, file, sizeof file, 0);
    close(memory);
    return (FacedBytes){file, size};
}

// The tiles overhang the image with white, which must not count.
static void a_tiff_is_read_at_the_depth_in_use_in_every_layout(void **state) {
    (void)state;
    for (int bits = 8; bits <= 16; bits += 2)
        for (int layout = 0; layout < 4; layout++) {
            FacedImage image = smooth_image(37, 21, layout % 2 ? 3 : 1);
            assert_decodes_to(deep_tiff(&image, bits, layout / 2), &image, 0);
            faced_image_free(&image);
        }
}

static void other_formats_are_refused_by_name(void **state) {
    (void)state;
    const struct {
        FacedBytes file;
        const char *name;
    } cases[] = {
        {TEXT("%PDF-1.7"), "PDF"},
        {TEXT("<?xml version='1.0'?>\n<svg/>"), "SVG"},
        {TEXT("<!doctype html><html><svg/>"), "HTML"},
        {TEXT("\0\0\0\x18"
              "ftypmsf1\0\0\0\0msf1avis"),
         "AVIF image sequence"},
        {TEXT("II*\0\x10\0\0\0CR\2\0"), "CR2"},
        {TEXT("IIRO\x08\0\0\0"), "ORF"},
        {TEXT("IIU\0\x18\0\0\0"), "RW2"},
        {TEXT("FUJIFILMCCD-RAW 0201"), "RAF"},
        {TEXT("MM\0*\0\0\0\x08\0\1\x01\x06\0\3\0\0\0\1\x80\x23\0\0"), "PEF"},
        {TEXT("\0\0\0\x14"
              "ftypisom\0\0\0\0mp41"),
         "video"},
        {TEXT("\xff\x0a\xfa"), "JPEG XL"},
        {TEXT("/etc/passwd"), "11 bytes are not an image"},
    };
    for (size_t i = 0; i < FACED_COUNT(cases); i++) {
        FacedError error = refusal(cases[i].file, rgb, "unsupported_format");
        assert_int_equal(error.kind, FACED_UNSUPPORTED);
        assert_non_null(strstr(error.message, cases[i].name));
    }
    refusal((FacedBytes){0}, rgb, "bad_image");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_back_its_pixels_and_the_same_grey),
        cmocka_unit_test(encoders_append_to_what_the_buffer_holds),
        cmocka_unit_test(the_pixel_limit_is_exact_in_every_format),
        cmocka_unit_test(a_file_cut_short_is_refused_unless_every_pixel_is_there),
        cmocka_unit_test(a_file_with_changed_bytes_decodes_within_the_limit_or_is_blamed),
        cmocka_unit_test(all_eight_orientations_are_undone),
        cmocka_unit_test(a_jpeg_shrinks_on_load_but_not_below_the_upright_minimum),
        cmocka_unit_test(stray_bytes_in_a_jpeg_are_forgiven_but_do_not_hide_a_cut),
        cmocka_unit_test(pgm_is_read_in_all_its_spellings),
        cmocka_unit_test(a_tiff_is_read_at_the_depth_in_use_in_every_layout),
        cmocka_unit_test(other_formats_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
