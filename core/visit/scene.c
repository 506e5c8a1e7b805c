// A cell is the mean of 8 x 8 pixels, which has an eighth of their noise, and which a JPEG gives
// without its inverse transform. Each cell is compared with what it was when its place was last
// searched, not with the frame before. So the slowest movement adds up to a change in the end.
#include "core/visit/scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Two neighbouring cells must both differ by more grey levels than this.
    NOISE = 5,
    // What has changed may be only a part of a face, so this share of the frame is added around it.
    MARGIN_PER_SIDE = 16,
    // That of a 4K frame. A larger one is always searched, which bounds what a scene holds.
    MAX_CELLS = 512 * 288,
};

FACED_VECTORISED static void add_row(const uint8_t *restrict row, size_t size,
                                     uint16_t *restrict sums) {
    for (size_t i = 0; i < size; i++)
        sums[i] += row[i];
}

// `sums` is room for a row of the image.
static void average(const FacedImage *image, size_t side, uint16_t *sums, FacedImage *cells) {
    const size_t row_size = 3 * (size_t)image->width, cell_size = 3 * side;
    const float share = 1.0f / (float)(cell_size * side);
    uint8_t *cell = cells->pixels;
    for (size_t y = 0; y < (size_t)cells->height; y++) {
        memset(sums, 0, row_size * sizeof *sums);
        for (size_t row = y * side; row < (y + 1) * side; row++)
            add_row(image->pixels + row * row_size, row_size, sums);
        for (size_t x = 0; x < (size_t)cells->width; x++) {
            int sum = 0;
            for (size_t i = x * cell_size; i < (x + 1) * cell_size; i++)
                sum += sums[i];
            *cell++ = (uint8_t)((float)sum * share);
        }
    }
}

// In cells, and with its margin.
static FacedBox difference(const FacedImage *before, const FacedImage *now) {
    const int width = now->width, height = now->height;
    int left = width, right = 0, top = height, bottom = 0;
    for (int y = 0; y < height; y++) {
        const uint8_t *old = before->pixels + y * width, *new = now->pixels + y *width;
        for (int x = 1; x < width; x++)
            if (abs(old[x] - new[x]) > NOISE && abs(old[x - 1] - new[x - 1]) > NOISE) {
                left = FACED_MIN(left, x - 1);
                right = FACED_MAX(right, x + 1);
                top = FACED_MIN(top, y);
                bottom = y + 1;
            }
    }
    if (!bottom)
        return (FacedBox){0};
    const int margin = FACED_MAX(width, height) / MARGIN_PER_SIDE + 2;
    left = FACED_MAX(left - margin, 0);
    top = FACED_MAX(top - margin, 0);
    return (FacedBox){left, top, FACED_MIN(right + margin, width) - left,
                      FACED_MIN(bottom + margin, height) - top};
}

// The pixels past the last whole cell go with it.
static int in_pixels(int cells, int most_cells, int most_pixels) {
    return cells == most_cells ? most_pixels : cells * FACED_SCENE_CELL;
}

static FacedBox take_changes(FacedImage *kept, const FacedImage *now, const FacedFrame *frame) {
    const FacedBox box = difference(kept, now);
    for (int y = box.y; y < box.y + box.height; y++)
        memcpy(kept->pixels + y * now->width + box.x, now->pixels + y * now->width + box.x,
               box.width);
    const int left = box.x * FACED_SCENE_CELL, top = box.y * FACED_SCENE_CELL;
    return (FacedBox){left, top, in_pixels(box.x + box.width, now->width, frame->width) - left,
                      in_pixels(box.y + box.height, now->height, frame->height) - top};
}

bool faced_scene_update(FacedScene *scene, const FacedFrame *frame, const FacedImage *image,
                        FacedBox *changed, FacedError *error) {
    *changed = (FacedBox){0, 0, frame->width, frame->height};
    const int width = frame->width / FACED_SCENE_CELL, height = frame->height / FACED_SCENE_CELL;
    const int side = (int)lround((double)FACED_SCENE_CELL * image->width / frame->width);
    if (width < 2 || height < 2 || (size_t)width * height > MAX_CELLS || side < 1 ||
        side * width > image->width || side * height > image->height) {
        faced_scene_forget(scene);
        return true;
    }
    FacedImage now = {0};
    uint16_t *sums = faced_allocate(3 * sizeof *sums * image->width, error);
    const bool ok = sums && faced_image_allocate(&now, width, height, 1, error);
    if (ok)
        average(image, side, sums, &now);
    free(sums);
    if (ok && scene->cells.width == width && scene->cells.height == height) {
        *changed = take_changes(&scene->cells, &now, frame);
        faced_image_free(&now);
    } else {
        faced_scene_forget(scene);
        scene->cells = now;
    }
    return ok;
}

void faced_scene_forget(FacedScene *scene) {
    faced_image_free(&scene->cells);
}
