#include "core/describe/gradients.h"

#include <math.h>
#include <string.h>

enum { ROWS = 64, COLUMNS = 56, CELL = 8 };

static float level(const uint8_t *pixel) {
    return logf((float)*pixel + 8);
}

bool faced_gradients(const FacedImage *grey, float *matrix, FacedError *error) {
    FacedImage small;
    if (!faced_image_resize(grey, COLUMNS, ROWS, &small, error))
        return false;
    memset(matrix, 0, sizeof *matrix * FACED_GRADIENT_CELLS * FACED_GRADIENT_CHANNELS);
    for (int y = 1; y < ROWS - 1; y++)
        for (int x = 1; x < COLUMNS - 1; x++) {
            const uint8_t *pixel = small.pixels + y * COLUMNS + x;
            float dx = level(pixel + 1) - level(pixel - 1);
            float dy = level(pixel + COLUMNS) - level(pixel - COLUMNS);
            int channel = (dx > 0) + 2 * (dy > 0) + 4 * (fabsf(dx) > fabsf(dy));
            int cell = y / CELL * (COLUMNS / CELL) + x / CELL;
            matrix[cell * FACED_GRADIENT_CHANNELS + channel] += sqrtf(hypotf(dx, dy));
        }
    faced_image_free(&small);
    return true;
}
