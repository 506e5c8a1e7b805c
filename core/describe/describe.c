#include "core/describe/describe.h"

#include "core/describe/gradients.h"

static const double MID_GREY = 128;

FACED_VECTORISED static double mean_level(const uint8_t *pixels, size_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += pixels[i];
    return (double)sum / (double)count;
}

FACED_VECTORISED static void shift_levels(const uint8_t *restrict pixels, size_t count, float shift,
                                          float *restrict matrix) {
    for (size_t i = 0; i < count; i++)
        matrix[i] = (float)pixels[i] + shift;
}

bool faced_describe_grey(const FacedRecipe *recipe, const FacedImage *grey, float *matrix,
                         FacedError *error) {
    if (recipe->descriptor == FACED_DESCRIPTOR_GRADIENTS)
        return faced_gradients(grey, matrix, error);
    size_t count = faced_shape_size(recipe->size);
    bool centre = recipe->normalize == FACED_NORMALIZE_MEAN;
    double shift = centre ? MID_GREY - mean_level(grey->pixels, count) : 0;
    shift_levels(grey->pixels, count, (float)shift, matrix);
    return true;
}
