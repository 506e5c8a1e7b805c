#include "core/image/formats/formats.h"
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

static void links_end_at_the_primary_image_alone_and_the_pixels_stay(void **state) {
    (void)state;
    // clang-format off
    static const char expected[] =
        "\0\0\0\x38" "iref" "\0\0\0\0"
            "\0\0\0\x10" "dimg" "\0\2" "\0\2" "\0\1\0\1"
            "\0\0\0\x0e" "auxl" "\0\4" "\0\1" "\0\2"
            "\0\0\0\x0e" "cdsc" "\0\5" "\0\1" "\0\2"
        "\0\0\0\x0c" "idat" "data"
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
    int simplified = 0;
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
        free(copy);
        free(file);
    }
    assert_true(simplified > 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_has_the_coding_of_its_tiles),
        cmocka_unit_test(links_end_at_the_primary_image_alone_and_the_pixels_stay),
        cmocka_unit_test(changed_boxes_are_read_and_written_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
