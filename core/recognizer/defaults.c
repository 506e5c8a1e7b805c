// Model 0 must work before anyone is enrolled, so its L and R are fixed: low frequencies of the
// discrete cosine transform, which hold most of a face and little of its noise.
// docs/internals/accuracy.md has the measurements behind these choices, and behind the default
// training.
#include "core/recognizer/defaults.h"

#include "core/describe/gradients.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const FacedShape PIXEL_WAVES = {14, 12};
static const FacedShape CELL_WAVES = {FACED_GRADIENT_WAVES_DOWN, FACED_GRADIENT_WAVES_ACROSS};
static const FacedShape PIXEL_DIMS = {12, 8}, GRADIENT_DIMS = {32, 8};
static const double PIXEL_RIDGE = 3, GRADIENT_RIDGE = 0.5;

static FacedShape at_most(FacedShape shape, FacedShape limit) {
    return (FacedShape){FACED_MIN(shape.rows, limit.rows), FACED_MIN(shape.columns, limit.columns)};
}

// The first `count` vectors of the orthonormal cosine transform, or NULL. The caller frees them.
static float *waves(int count, int length) {
    float *vectors = malloc((size_t)count * length * sizeof *vectors);
    for (int i = 0; vectors && i < count * length; i++) {
        int frequency = i / length, position = i % length;
        vectors[i] = (float)(sqrt((frequency ? 2.0 : 1.0) / length) *
                             cos(M_PI * frequency * (position + 0.5) / length));
    }
    return vectors;
}

static FacedModel *fixed_for_pixels(FacedShape input, FacedError *error) {
    FacedShape output = at_most(PIXEL_WAVES, input);
    float *left = waves(output.rows, input.rows), *right = waves(output.columns, input.columns);
    FacedModel *model = (left && right) || faced_out_of_memory(error)
                            ? faced_model_new(input, output, NULL, left, right, error)
                            : NULL;
    free(left);
    free(right);
    return model;
}

// L keeps the low frequencies over the cells, without their mean. R keeps the orientation of an
// edge and drops its sign, which changes with the side that the light comes from.
static FacedModel *fixed_for_gradients(FacedShape input, FacedError *error) {
    enum { ACROSS = FACED_GRADIENT_CELLS_ACROSS, CELLS = FACED_GRADIENT_CELLS };
    static const float right[2][FACED_GRADIENT_DIRECTIONS] = {{.5F, 0, -.5F, 0, .5F, 0, -.5F, 0},
                                                              {0, .5F, 0, -.5F, 0, .5F, 0, -.5F}};
    // Not quite zero, so that a blank image is an ordinary stranger and not a zero vector.
    static const float mean[CELLS * FACED_GRADIENT_DIRECTIONS] = {1e-4F};
    FacedShape output = {(int)faced_shape_size(CELL_WAVES) - 1, 2};
    float *down = waves(CELL_WAVES.rows, FACED_GRADIENT_CELLS_DOWN);
    float *across = waves(CELL_WAVES.columns, ACROSS);
    float *left = malloc((size_t)output.rows * CELLS * sizeof *left);
    bool ok = (down && across && left) || faced_out_of_memory(error);
    for (int i = 0; ok && i < output.rows * CELLS; i++) {
        int vector = i / CELLS + 1, cell = i % CELLS;
        left[i] = down[vector / CELL_WAVES.columns * FACED_GRADIENT_CELLS_DOWN + cell / ACROSS] *
                  across[vector % CELL_WAVES.columns * ACROSS + cell % ACROSS];
    }
    FacedModel *model = ok ? faced_model_new(input, output, mean, left, *right, error) : NULL;
    free(down);
    free(across);
    free(left);
    return model;
}

FacedModel *faced_fixed_model(const FacedRecipe *recipe, FacedError *error) {
    FacedShape input = faced_recipe_shape(recipe);
    switch (recipe->descriptor) {
    case FACED_DESCRIPTOR_GRADIENTS:
        return fixed_for_gradients(input, error);
    case FACED_DESCRIPTOR_PIXELS:
        return fixed_for_pixels(input, error);
    default:
        return faced_model_new(input, input, NULL, NULL, NULL, error);
    }
}

FacedTrainOptions faced_default_options(const FacedRecipe *recipe) {
    FacedTrainOptions options = faced_train_options();
    bool gradients = recipe->descriptor == FACED_DESCRIPTOR_GRADIENTS;
    if (!gradients && recipe->descriptor != FACED_DESCRIPTOR_PIXELS)
        return options;
    FacedShape dims = gradients ? GRADIENT_DIMS : at_most(PIXEL_DIMS, recipe->size);
    strcpy(options.method, "2dlda-parallel");
    options.dims[0] = dims.rows;
    options.dims[1] = dims.columns;
    options.ridge = gradients ? GRADIENT_RIDGE : PIXEL_RIDGE;
    options.whiten = true;
    return options;
}
