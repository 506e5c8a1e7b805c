// The rows of plain PNGs, which we read ourselves, as libpng writes them.
#include "tests/unit/support/image_files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <isa-l/crc.h>
#include <png.h>

#include "core/image/formats/formats.h"
#include "core/image/formats/png_chunks.h"

static void on_write(png_structp png, png_bytep data, size_t size) {
    assert_true(faced_buffer_append(png_get_io_ptr(png), data, size, &(FacedError){0}));
}

static FacedBuffer png_of(const FacedImage *image, int filters, size_t chunk_size, int level) {
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    FacedBuffer file = {0};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop header = png_create_info_struct(png);
    png_set_write_fn(png, &file, on_write, NULL);
    png_set_IHDR(png, header, image->width, image->height, 8, types[image->channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, filters);
    png_set_compression_buffer_size(png, chunk_size);
    png_set_compression_level(png, level);
    png_write_info(png, header);
    for (int y = 0; y < image->height; y++)
        png_write_row(png, faced_image_row(image, y));
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &header);
    return file;
}

// Empty if the file is refused.
static FacedImage decode(FacedBytes file, FacedPool *pool) {
    FacedImage image;
    FacedError error;
    if (!faced_image_decode(file, &(FacedDecodeOptions){3, .pool = pool}, &image, NULL, &error))
        assert_string_equal(error.code, "bad_image");
    return image;
}

static void every_filter_gives_the_pixels_in_chunks_of_any_size(void **state) {
    (void)state;
    static const int filters[] = {PNG_FILTER_NONE, PNG_FILTER_SUB,   PNG_FILTER_UP,
                                  PNG_FILTER_AVG,  PNG_FILTER_PAETH, PNG_ALL_FILTERS};
    FacedRandom random = {1};
    FacedPool *pool = faced_pool_new(2, &(FacedError){0});
    for (int round = 0; round < 240; round++) {
        // Few levels give ties between the neighbours, and a large image has several bands.
        FacedImage image =
            noise_image(&random, round % 7 ? 40 : 900, 1 + round / 6 % 4, round % 5 ? 256 : 4);
        FacedBuffer file =
            png_of(&image, filters[round % 6], 6 + faced_random_below(&random, 2u << round % 13),
                   round / 24 % 2);
        FacedImage decoded = decode(faced_buffer_bytes(&file), round % 11 ? pool : NULL);
        assert_true(faced_image_set_channels(&image, 3, &(FacedError){0}));
        assert_int_equal(image_difference(&decoded, &image), 0);
        faced_image_free(&decoded);
        faced_image_free(&image);
        faced_buffer_free(&file);
    }
    faced_pool_free(pool);
}

static void mend_checksums(const FacedBuffer *file) {
    FacedBytes chunks = png_chunks(faced_buffer_bytes(file));
    for (PngChunk chunk; take_chunk(&chunks, &chunk);)
        png_save_uint_32((uint8_t *)chunk.content.data + chunk.content.size,
                         crc32_gzip_refl(0, chunk.type, 4 + chunk.content.size));
}

static void a_cut_or_changed_file_is_refused(void **state) {
    (void)state;
    enum { SIGNATURE = 8, LAST_OF_HEIGHT = 23, FIRST_IDAT = 33, FIRST_FILTER = FIRST_IDAT + 8 + 7 };
    FacedImage image = smooth_image(12, 9, 3);
    for (int level = 0; level < 2; level++) {
        FacedBuffer file = png_of(&image, PNG_FILTER_SUB, 50, level);
        const FacedBytes whole = faced_buffer_bytes(&file);
        for (size_t size = SIGNATURE; size < file.size; size++)
            assert_null(decode((FacedBytes){file.data, size}, NULL).pixels);
        for (size_t at = FIRST_IDAT; at < file.size; at++) {
            file.data[at] ^= 1;
            assert_null(decode(whole, NULL).pixels);
            file.data[at] ^= 1;
        }
        // With true checksums: a row too few, or, where nothing is compressed, an unknown filter.
        file.data[level ? LAST_OF_HEIGHT : FIRST_FILTER] += level ? 1 : 4;
        mend_checksums(&file);
        assert_null(decode(whole, NULL).pixels);
        faced_buffer_free(&file);
    }
    faced_image_free(&image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_filter_gives_the_pixels_in_chunks_of_any_size),
        cmocka_unit_test(a_cut_or_changed_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
