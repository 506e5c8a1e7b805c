#include "core/network/planes.h"

#include "core/base/common.h"

#include <stdlib.h>

FACED_VECTORISED
static void split_row(const uint8_t *restrict pixels, int width, const float *restrict gain,
                      const float *restrict offset, float *restrict red, float *restrict green,
                      float *restrict blue) {
    for (int x = 0; x < width; x++, pixels += 3) {
        red[x] = pixels[0] * gain[0] + offset[0];
        green[x] = pixels[1] * gain[1] + offset[1];
        blue[x] = pixels[2] * gain[2] + offset[2];
    }
}

bool faced_planes_from_canvas(const FacedCanvas *canvas, const FacedScaling *scaling,
                              FacedPlanes *planes, FacedError *error) {
    const FacedImage *image = canvas->image;
    const int width = canvas->width, height = canvas->height;
    const size_t area = (size_t)width * (size_t)height;
    *planes = (FacedPlanes){width, height, calloc(3 * area, sizeof(float))};
    if (!planes->values)
        return faced_out_of_memory(error);
    float *colours[3], gain[3], offset[3];
    faced_scaling_terms(scaling, gain, offset);
    for (int colour = 0; colour < 3; colour++)
        colours[colour] = planes->values + (scaling->blue_first ? 2 - colour : colour) * area;
    for (size_t y = 0; y < (size_t)image->height; y++)
        split_row(image->pixels + 3 * y * image->width, image->width, gain, offset,
                  colours[0] + y * width, colours[1] + y * width, colours[2] + y * width);
    return true;
}
