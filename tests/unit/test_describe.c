#include "core/describe/describe.h"
#include "core/describe/gradients.h"
#include "tests/unit/support/image_files.h"
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 60, COLUMNS = 50, VALUES = FACED_GRADIENT_CELLS * FACED_GRADIENT_DIRECTIONS };

static FacedRecipe recipe_for(FacedDescriptor descriptor, const FacedImage *image) {
    return (FacedRecipe){
        .input = FACED_INPUT_CROP, .descriptor = descriptor, .size = {image->height, image->width}};
}

static void describe(FacedRecipe recipe, const FacedImage *image, float *matrix) {
    FacedError error;
    assert_true(faced_recipe_check(&recipe, &error));
    assert_true(faced_describe_grey(&recipe, image, matrix, &error));
}

static void pixels_are_grey_levels_moved_only_to_a_mean_of_128(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 50; round++) {
        FacedImage image = noise_image(&random, 40, 1, 256);
        FacedRecipe recipe = recipe_for(FACED_DESCRIPTOR_PIXELS, &image);
        size_t count = faced_shape_size(faced_recipe_shape(&recipe));
        float plain[40 * 40], moved[40 * 40];
        describe(recipe, &image, plain);
        recipe.normalize = FACED_NORMALIZE_MEAN;
        describe(recipe, &image, moved);
        double mean = 0;
        for (size_t i = 0; i < count; i++) {
            assert_true(plain[i] == image.pixels[i]);
            assert_near(moved[i] - plain[i], moved[0] - plain[0], 1e-4);
            mean += moved[i] / (double)count;
        }
        assert_near(mean, 128, 1e-4);
        faced_image_free(&image);
    }
}

static int clamp(int position, int length) {
    return FACED_MIN(FACED_MAX(position, 0), length - 1);
}

static int mirror(int position, int length) {
    return position < 0 ? -1 - position : FACED_MIN(position, 2 * length - 1 - position);
}

static double slope(const FacedImage *grid, int y, int x, int down, int across) {
    double after = grid->pixels[clamp(y + down, ROWS) * COLUMNS + clamp(x + across, COLUMNS)];
    double before = grid->pixels[clamp(y - down, ROWS) * COLUMNS + clamp(x - across, COLUMNS)];
    return log((after + 2) / (before + 2)) / 2;
}

// The formula at the head of gradients.c, with angles and in double precision.
static void plain_gradients(const FacedImage *grid, double *matrix) {
    static double strength[ROWS][COLUMNS], angle[ROWS][COLUMNS], local[ROWS][COLUMNS];
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) {
            strength[y][x] = hypot(slope(grid, y, x, 1, 0), slope(grid, y, x, 0, 1));
            angle[y][x] = atan2(slope(grid, y, x, 1, 0), slope(grid, y, x, 0, 1));
        }
    memset(local, 0, sizeof local);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        for (int y = i / COLUMNS - 5; y <= i / COLUMNS + 5; y++)
            for (int x = i % COLUMNS - 5; x <= i % COLUMNS + 5; x++)
                local[i / COLUMNS][i % COLUMNS] +=
                    strength[clamp(y, ROWS)][clamp(x, COLUMNS)] / 121;
    for (int i = 0; i < VALUES; i++) {
        int cell = i / FACED_GRADIENT_DIRECTIONS, direction = i % FACED_GRADIENT_DIRECTIONS;
        double sum = 0;
        for (int down = -5; down <= 5; down++)
            for (int across = -5; across <= 5; across++) {
                int y = mirror(cell / FACED_GRADIENT_CELLS_ACROSS * 5 + 2 + down, ROWS);
                int x = mirror(cell % FACED_GRADIENT_CELLS_ACROSS * 5 + 2 + across, COLUMNS);
                double share = pow(fmax(cos(angle[y][x] - direction * M_PI_4), 0), 4);
                sum += (6 - abs(down)) * (6 - abs(across)) * share * strength[y][x] /
                       (local[y][x] + 0.03);
            }
        matrix[i] = sqrt(sum) / 36;
    }
}

static void gradients_follow_their_formula_at_any_size(void **state) {
    (void)state;
    FacedRandom random = {2};
    for (int round = 0; round < 12; round++) {
        FacedImage image = noise_image(&random, round < 3 ? 3 : 200, 1, round % 2 ? 2 : 256), grid;
        FacedError error;
        assert_true(faced_image_resize(&image, COLUMNS, ROWS, NULL, &grid, &error));
        float fast[VALUES];
        double plain[VALUES];
        describe(recipe_for(FACED_DESCRIPTOR_GRADIENTS, &image), &image, fast);
        plain_gradients(&grid, plain);
        for (int i = 0; i < VALUES; i++)
            assert_near(fast[i], plain[i], 1e-4);
        faced_image_free(&grid);
        faced_image_free(&image);
    }
}

static void gradients_ignore_the_strength_of_the_light(void **state) {
    (void)state;
    FacedRandom random = {3};
    uint8_t dim[ROWS * COLUMNS], bright[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        dim[i] = (uint8_t)(20 + faced_random_below(&random, 60));
        bright[i] = 3 * dim[i];
    }
    FacedImage first = {COLUMNS, ROWS, 1, dim}, second = {COLUMNS, ROWS, 1, bright};
    float of_dim[VALUES], of_bright[VALUES];
    describe(recipe_for(FACED_DESCRIPTOR_GRADIENTS, &first), &first, of_dim);
    describe(recipe_for(FACED_DESCRIPTOR_GRADIENTS, &second), &second, of_bright);
    for (int i = 0; i < VALUES; i++)
        assert_near(of_dim[i], of_bright[i], 0.02 * of_bright[i]);
}

static void recipes_are_refused_with_the_cause(void **state) {
    (void)state;
    const struct {
        FacedInput input;
        FacedDescriptor descriptor;
        FacedShape size;
        const char *code;
    } cases[] = {
        {FACED_INPUT_CROP, FACED_DESCRIPTOR_GRADIENTS, {512, 512}, NULL},
        {FACED_INPUT_CROP, FACED_DESCRIPTOR_PIXELS, {1, 513}, "invalid_size"},
        {FACED_INPUT_CROP, FACED_DESCRIPTOR_PIXELS, {0, 92}, "invalid_size"},
        {FACED_INPUT_CROP, FACED_DESCRIPTOR_NETWORK, {112, 92}, "invalid_descriptor"},
        {FACED_INPUT_PHOTO, FACED_DESCRIPTOR_MATRIX, {112, 92}, "invalid_descriptor"},
        {FACED_INPUT_MATRIX, FACED_DESCRIPTOR_PIXELS, {112, 92}, "invalid_descriptor"},
        {FACED_INPUT_MATRIX, FACED_DESCRIPTOR_MATRIX, {65536, 1}, NULL},
        {FACED_INPUT_MATRIX, FACED_DESCRIPTOR_MATRIX, {65536, 65536}, "invalid_size"},
        {FACED_INPUT_MATRIX, FACED_DESCRIPTOR_MATRIX, {-2, -2}, "invalid_size"},
    };
    for (size_t i = 0; i < FACED_COUNT(cases); i++) {
        FacedRecipe recipe = {
            .input = cases[i].input, .descriptor = cases[i].descriptor, .size = cases[i].size};
        FacedError error;
        assert_int_equal(faced_recipe_check(&recipe, &error), !cases[i].code);
        if (cases[i].code)
            assert_string_equal(error.code, cases[i].code);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pixels_are_grey_levels_moved_only_to_a_mean_of_128),
        cmocka_unit_test(gradients_follow_their_formula_at_any_size),
        cmocka_unit_test(gradients_ignore_the_strength_of_the_light),
        cmocka_unit_test(recipes_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
