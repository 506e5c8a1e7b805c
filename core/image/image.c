// An image's memory and its channels.
#include "core/image/formats/formats.h"

#include <stdlib.h>
#include <string.h>

enum { BACKGROUND = 255 };

bool faced_image_allocate(FacedImage *image, int width, int height, int channels,
                          FacedError *error) {
    *image = (FacedImage){0};
    if (width < 1 || height < 1)
        return faced_fail(error, FACED_INVALID, "bad_size",
                          "An image cannot be %d x %d pixels. Give each side at least 1.", width,
                          height);
    uint8_t *pixels = malloc((size_t)width * (size_t)height * (size_t)channels);
    if (!pixels)
        return faced_out_of_memory(error);
    *image = (FacedImage){width, height, channels, pixels};
    return true;
}

void faced_image_free(FacedImage *image) {
    if (!image)
        return;
    free(image->pixels);
    *image = (FacedImage){0};
}

// ITU-R BT.601, which is also the Y that a JPEG stores.
static inline uint8_t luma(unsigned red, unsigned green, unsigned blue) {
    return (uint8_t)((19595 * red + 38470 * green + 7471 * blue + 32768) >> 16);
}

static inline uint8_t over_background(unsigned value, unsigned alpha) {
    return (uint8_t)((uint16_t)(value * alpha + BACKGROUND * (255 - alpha) + 127) / 255);
}

// Inlined with constant channel counts, so that each pair becomes a loop that vectorises.
static inline __attribute__((always_inline)) void convert(const uint8_t *restrict from,
                                                          int from_channels, uint8_t *restrict to,
                                                          int to_channels, size_t count) {
    for (size_t i = 0; i < count; i++, from += from_channels, to += to_channels) {
        uint8_t rgb[3];
        for (int c = 0; c < 3; c++) {
            rgb[c] = from[from_channels < 3 ? 0 : c];
            if (from_channels % 2 == 0)
                rgb[c] = over_background(rgb[c], from[from_channels - 1]);
        }
        if (to_channels == 1)
            to[0] = luma(rgb[0], rgb[1], rgb[2]);
        else
            for (int c = 0; c < 3; c++)
                to[c] = rgb[c];
    }
}

FACED_VECTORISED static void convert_pixels(const FacedImage *source, FacedImage *target) {
    size_t count = (size_t)source->width * (size_t)source->height;
#pragma GCC unroll 4
    for (int channels = 1; channels <= 4; channels++) {
        if (source->channels == channels && target->channels == 1)
            convert(source->pixels, channels, target->pixels, 1, count);
        else if (source->channels == channels)
            convert(source->pixels, channels, target->pixels, 3, count);
    }
}

bool faced_image_convert(const FacedImage *source, int channels, FacedImage *copy,
                         FacedError *error) {
    if (!faced_image_allocate(copy, source->width, source->height, channels, error))
        return false;
    convert_pixels(source, copy);
    return true;
}

// Row by row and in place, since a second copy of a large photo may not fit in a small container.
static bool drop_channels(FacedImage *image, int channels, FacedError *error) {
    FacedImage row;
    if (!faced_image_allocate(&row, image->width, 1, channels, error))
        return false;
    const size_t size = faced_image_row_size(&row);
    for (int y = 0; y < image->height; y++) {
        convert_pixels(&(FacedImage){row.width, 1, image->channels, faced_image_row(image, y)},
                       &row);
        memcpy(image->pixels + (size_t)y * size, row.pixels, size);
    }
    faced_image_free(&row);
    image->channels = channels;
    uint8_t *smaller = realloc(image->pixels, size * (size_t)image->height);
    image->pixels = smaller ? smaller : image->pixels;
    return true;
}

bool faced_image_set_channels(FacedImage *image, int channels, FacedError *error) {
    if (image->channels >= channels)
        return image->channels == channels || drop_channels(image, channels, error);
    FacedImage converted;
    if (!faced_image_convert(image, channels, &converted, error))
        return false;
    faced_image_free(image);
    *image = converted;
    return true;
}
