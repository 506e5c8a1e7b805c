#include "core/recognizer/basis.h"

#include "core/image/image.h"
#include "core/subspace/model.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void shade(const float *pattern, size_t size, uint8_t *pixels) {
    float peak = FLT_MIN;
    for (size_t i = 0; i < size; i++)
        peak = fmaxf(peak, fabsf(pattern[i]));
    for (size_t i = 0; i < size; i++)
        pixels[i] = (uint8_t)lroundf(127.5F * (1 + pattern[i] / peak));
}

// A one-sided model applies the same vector to every row, and one row of it is too thin to see.
static void repeat_row(const FacedModel *model, size_t index, float *pattern) {
    const FacedParts *parts = faced_model_parts(model);
    if (parts->sides.left || !parts->sides.right || parts->whitening)
        return;
    size_t columns = parts->input.columns, drawn = index / parts->sides.output.columns;
    for (size_t row = 0; row < (size_t)parts->input.rows; row++)
        memmove(pattern + row * columns, pattern + drawn * columns, columns * sizeof *pattern);
}

bool faced_draw_basis(const FacedModel *model, size_t index, FacedBuffer *file, FacedError *error) {
    FacedShape shape = faced_model_input(model);
    float *pattern = malloc(faced_shape_size(shape) * sizeof *pattern);
    if (!pattern)
        return faced_out_of_memory(error);
    FacedImage image = {0};
    bool ok = faced_model_basis(model, index, pattern, error) &&
              faced_image_allocate(&image, shape.columns, shape.rows, 1, error);
    if (ok) {
        repeat_row(model, index, pattern);
        shade(pattern, faced_shape_size(shape), image.pixels);
        ok = faced_image_encode_png(&image, file, error);
    }
    faced_image_free(&image);
    free(pattern);
    return ok;
}
