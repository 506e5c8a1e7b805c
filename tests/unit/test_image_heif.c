#include "core/image/formats/hevc.h"
#include "tests/unit/support/image_files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

// Where the content of `meta` begins, and the size of the box that follows it.
enum { META_CONTENT = 36, MDAT_SIZE = 12 };

static void a_grid_has_the_coding_of_its_tiles(void **state) {
    (void)state;
    assert_memory_equal(faced_heif_coding(linked_heif), "hvc1", 4);
}

static void the_tiles_of_a_grid_are_found(void **state) {
    (void)state;
    FacedTiles tiles;
    FacedTile tile;
    assert_true(faced_heif_find_tiles(linked_heif, &tiles));
    const int found[] = {tiles.width, tiles.height,     tiles.columns,
                         tiles.rows,  tiles.tile_width, tiles.orientation};
    assert_memory_equal(found, ((int[]){100, 60, 2, 1, 64, 6}), sizeof found);
    assert_true(faced_heif_tile(&tiles, 1, &tile));
    assert_ptr_equal(tile.data.data + tile.data.size, linked_heif.data + linked_heif.size);
    assert_true(tile.data.size == 4 && tile.colours.matrix == 9 && tile.colours.full_range);
    assert_false(
        faced_heif_find_tiles((FacedBytes){linked_heif.data, linked_heif.size - 1}, &tiles));
}

static void links_end_at_the_primary_image_alone_and_the_pixels_stay(void **state) {
    (void)state;
    // clang-format off
    static const char expected[] =
        "\0\0\0\x38" "iref" "\0\0\0\0"
            "\0\0\0\x10" "dimg" "\0\2" "\0\2" "\0\1\0\1"
            "\0\0\0\x0e" "auxl" "\0\4" "\0\1" "\0\2"
            "\0\0\0\x0e" "cdsc" "\0\5" "\0\1" "\0\2"
        "\0\0\0\x10" "idat" "\0\0" "\0\1" "\0\x64" "\0\x3c"
        "\0\0\0\x20" "pitm" "\0\0\0\0" "\0\2";
    // clang-format on
    uint8_t *copy = malloc(linked_heif.size);
    assert_true(faced_heif_simplify_links(linked_heif, copy));
    assert_non_null(memmem(copy, linked_heif.size, expected, sizeof expected - 1));
    size_t pixels = linked_heif.size - MDAT_SIZE;
    assert_memory_equal(copy + pixels, linked_heif.data + pixels, MDAT_SIZE);
    free(copy);
}

// Both buffers have the exact size, past whose end AddressSanitizer sees any access.
static void changed_boxes_are_read_and_written_within_bounds(void **state) {
    (void)state;
    FacedRandom random = {1};
    int simplified = 0, tiled = 0;
    for (int round = 0; round < 200000; round++) {
        size_t size = linked_heif.size - faced_random_below(&random, 16);
        uint8_t *file = memcpy(malloc(size), linked_heif.data, size), *copy = malloc(size);
        for (int change = 0; change <= round % 4; change++)
            file[faced_random_below(&random, size)] =
                faced_random_below(&random, round % 3 ? 20 : 256);
        const uint8_t *coding = (const uint8_t *)faced_heif_coding((FacedBytes){file, size});
        assert_true(!coding || memmem(file, size, coding, 4) || memcmp(coding, "encv", 4) == 0);
        if (faced_heif_simplify_links((FacedBytes){file, size}, copy)) {
            assert_memory_equal(copy, file, META_CONTENT);
            simplified++;
        }
        FacedTiles tiles;
        FacedTile tile;
        if (faced_heif_find_tiles((FacedBytes){file, size}, &tiles)) {
            assert_true(faced_heif_tile(&tiles, (size_t)tiles.columns * tiles.rows - 1, &tile));
            assert_true(tile.data.data >= file && tile.data.data + tile.data.size <= file + size);
            assert_true(tiles.width > (tiles.columns - 1) * tiles.tile_width);
            assert_true(tiles.width <= tiles.columns * tiles.tile_width);
            tiled++;
        }
        free(copy);
        free(file);
    }
    assert_true(simplified > 10000 && tiled > 1000);
}

// ITU-T H.273's own formulas, which go from colours to samples.
static void code_colour(const uint8_t *rgb, const FacedPlanes *planes, uint16_t samples[3]) {
    static const double weights[][2] = {
        [1] = {.2126, .0722}, [2] = {.299, .114}, [4] = {.30, .11},
        [6] = {.299, .114},   [7] = {.212, .087}, [9] = {.2627, .0593}};
    const int matrix = planes->colours.matrix, unit = 1 << (planes->bits - 8);
    const double r = rgb[0] / 255., g = rgb[1] / 255., b = rgb[2] / 255.;
    const double kr = weights[matrix][0], kb = weights[matrix][1];
    const double y = kr * r + (1 - kr - kb) * g + kb * b;
    const double *values = matrix == 0 ? (double[]){g, b, r}
                           : matrix == 8
                               ? (double[]){g / 2 + (r + b) / 4, g / 2 - (r + b) / 4, (r - b) / 2}
                               : (double[]){y, (b - y) / (2 - 2 * kb), (r - y) / (2 - 2 * kr)};
    for (int i = 0; i < 3; i++) {
        const bool chroma = i && matrix;
        const double sample = planes->colours.full_range
                                  ? (256 * unit - 1) * values[i] + chroma * 128 * unit
                                  : unit * (chroma ? 224 * values[i] + 128 : 219 * values[i] + 16);
        samples[i] = (uint16_t)FACED_MIN(sample + 0.5, 256 * unit - 1);
    }
}

static void planes_of_every_coding_give_back_their_colours(void **state) {
    (void)state;
    enum { SIDE = 300 };
    static uint16_t rows[3][SIDE][SIDE];
    FacedRandom random = {2};
    for (int round = 0; round < 96; round++) {
        const int across = round % 3 > 0, down = round % 3 > 1;
        FacedPlanes planes = {
            .bits = (int[]){8, 8, 10, 16}[faced_random_below(&random, 4)],
            .half_width = across,
            .half_height = down,
            .colours = {true, round / 3 % 2, (int[]){0, 1, 2, 4, 6, 7, 8, 9}[round / 6 % 8]}};
        FacedImage image = noise_image(&random, SIDE, 3, 256), band;
        for (int y = 0; y < image.height; y++)
            for (int x = 0; x < image.width; x++) {
                // Pixels that share their chroma get one colour.
                uint8_t *pixel = faced_image_row(&image, y) + (size_t)3 * x;
                memmove(pixel, faced_image_row(&image, y & ~down) + (size_t)3 * (x & ~across), 3);
                uint16_t samples[3];
                code_colour(pixel, &planes, samples);
                for (int i = 0; i < 3; i++) {
                    uint16_t *row = rows[i][i ? y >> down : y];
                    if (planes.bits > 8)
                        row[i ? x >> across : x] = samples[i];
                    else
                        ((uint8_t *)row)[i ? x >> across : x] = (uint8_t)samples[i];
                    planes.planes[i] = (const uint8_t *)rows[i];
                    planes.strides[i] = sizeof rows[i][0];
                }
            }
        assert_true(faced_image_allocate(&band, image.width, image.height, 3, &(FacedError){0}));
        faced_planes_to_rgb(&planes, 0, &band);
        assert_in_range(image_difference(&band, &image), 0, planes.bits > 8 ? 1 : 2);
        faced_image_free(&band);
        faced_image_free(&image);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_has_the_coding_of_its_tiles),
        cmocka_unit_test(the_tiles_of_a_grid_are_found),
        cmocka_unit_test(planes_of_every_coding_give_back_their_colours),
        cmocka_unit_test(links_end_at_the_primary_image_alone_and_the_pixels_stay),
        cmocka_unit_test(changed_boxes_are_read_and_written_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
