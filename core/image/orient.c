// Undoes the eight EXIF orientations. Each is a walk over the stored pixels: a corner to start
// from, a step for each upright column and a step for each upright row.
#include "core/image/formats/formats.h"

#include <string.h>

typedef struct {
    const uint8_t *corner;
    ptrdiff_t across, down;
} Walk;

// Columns are copied in bands, so that a quarter turn reads each cache line only once.
enum { BAND = 64 };

static Walk plan_walk(const FacedImage *stored, int orientation) {
    bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    ptrdiff_t pixel = stored->channels, row = (ptrdiff_t)faced_image_row_size(stored);
    const uint8_t *corner = faced_image_row(stored, from_bottom ? stored->height - 1 : 0) +
                            (from_right ? row - pixel : 0);
    ptrdiff_t x_step = from_right ? -pixel : pixel, y_step = from_bottom ? -row : row;
    return faced_orientation_swaps_sides(orientation) ? (Walk){corner, y_step, x_step}
                                                      : (Walk){corner, x_step, y_step};
}

static inline void follow(Walk walk, FacedImage upright, size_t channels) {
    for (int left = 0; left < upright.width; left += BAND) {
        int right = FACED_MIN(left + BAND, upright.width);
        for (int y = 0; y < upright.height; y++) {
            uint8_t *row = faced_image_row(&upright, y);
            for (int x = left; x < right; x++)
                memcpy(row + x * channels, walk.corner + y * walk.down + x * walk.across, channels);
        }
    }
}

bool faced_image_turn_upright(FacedImage *image, int orientation, FacedError *error) {
    if (orientation < 2 || orientation > 8)
        return true;
    bool swapped = faced_orientation_swaps_sides(orientation);
    FacedImage upright;
    if (!faced_image_allocate(&upright, swapped ? image->height : image->width,
                              swapped ? image->width : image->height, image->channels, error))
        return false;
    // A constant size turns each copy into a move.
    if (image->channels == 1)
        follow(plan_walk(image, orientation), upright, 1);
    else
        follow(plan_walk(image, orientation), upright, 3);
    faced_image_free(image);
    *image = upright;
    return true;
}
