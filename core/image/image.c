// An image's memory, its channels and its orientation.
#include "core/image/formats/formats.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BACKGROUND = 255, HUGE_PAGE = 2 << 20 };

// Faulting in a large photo by ordinary pages takes several times as long as filling them.
void *faced_allocate_large(size_t size) {
    uint8_t *memory = malloc(size);
    const size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && size >= 2 * (size_t)HUGE_PAGE)
        madvise(memory + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

bool faced_image_allocate(FacedImage *image, int width, int height, int channels,
                          FacedError *error) {
    *image = (FacedImage){0};
    if (width < 1 || height < 1)
        return faced_fail(error, FACED_INVALID, "bad_size",
                          "An image cannot be %d x %d pixels. Give each side at least 1.", width,
                          height);
    uint8_t *pixels = faced_allocate_large((size_t)width * (size_t)height * (size_t)channels);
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

// Each of the eight EXIF orientations is undone by a walk over the stored pixels: a corner to start
// from, a step for each upright column and a step for each upright row.
typedef struct {
    const uint8_t *corner;
    ptrdiff_t across, down;
} Walk;

// Columns are copied in bands, so that a quarter turn reads each cache line only once.
enum { BAND = 64 };

static bool starts_at_right(int orientation) {
    return orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
}

static bool starts_at_bottom(int orientation) {
    return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}

static Walk plan_walk(const FacedImage *stored, int orientation) {
    bool from_right = starts_at_right(orientation), from_bottom = starts_at_bottom(orientation);
    ptrdiff_t pixel = stored->channels, row = (ptrdiff_t)faced_image_row_size(stored);
    const uint8_t *corner = faced_image_row(stored, from_bottom ? stored->height - 1 : 0) +
                            (from_right ? row - pixel : 0);
    ptrdiff_t x_step = from_right ? -pixel : pixel, y_step = from_bottom ? -row : row;
    return faced_orientation_swaps_sides(orientation) ? (Walk){corner, y_step, x_step}
                                                      : (Walk){corner, x_step, y_step};
}

// Fills `area`, whose rows are `stride` bytes apart.
static inline void follow(Walk walk, FacedImage area, size_t stride, size_t channels) {
    for (int left = 0; left < area.width; left += BAND) {
        int right = FACED_MIN(left + BAND, area.width);
        for (int y = 0; y < area.height; y++) {
            uint8_t *row = area.pixels + y * stride;
            for (int x = left; x < right; x++)
                memcpy(row + x * channels, walk.corner + y * walk.down + x * walk.across, channels);
        }
    }
}

static FacedBox transposed(FacedBox box, int orientation) {
    return faced_orientation_swaps_sides(orientation)
               ? (FacedBox){box.y, box.x, box.height, box.width}
               : box;
}

// Within the stored image.
static FacedBox mirrored(FacedBox box, int orientation, int upright_width, int upright_height) {
    const FacedBox all = transposed((FacedBox){0, 0, upright_width, upright_height}, orientation);
    return (FacedBox){starts_at_right(orientation) ? all.width - box.x - box.width : box.x,
                      starts_at_bottom(orientation) ? all.height - box.y - box.height : box.y,
                      box.width, box.height};
}

FacedBox faced_box_upright(FacedBox stored, int orientation, int width, int height) {
    return transposed(mirrored(stored, orientation, width, height), orientation);
}

FacedBox faced_box_as_stored(FacedBox upright, int orientation, int width, int height) {
    return mirrored(transposed(upright, orientation), orientation, width, height);
}

void faced_image_place(const FacedImage *part, int left, int top, int orientation,
                       const FacedImage *upright) {
    const bool swapped = faced_orientation_swaps_sides(orientation);
    const FacedBox box = faced_box_upright((FacedBox){left, top, part->width, part->height},
                                           orientation, upright->width, upright->height);
    const size_t stride = faced_image_row_size(upright), channels = part->channels;
    const FacedImage area = {box.width, box.height, part->channels,
                             faced_image_row(upright, box.y) + box.x * channels};
    const Walk walk = plan_walk(part, orientation);
    if (!swapped && walk.across > 0)
        for (int y = 0; y < area.height; y++)
            memcpy(area.pixels + y * stride, walk.corner + y * walk.down, area.width * channels);
    else if (channels == 1) // a constant size turns each copy into a move
        follow(walk, area, stride, 1);
    else
        follow(walk, area, stride, 3);
}

bool faced_image_allocate_upright(FacedImage *upright, const FacedImage *stored, int orientation,
                                  FacedError *error) {
    const bool swapped = faced_orientation_swaps_sides(orientation);
    return faced_image_allocate(upright, swapped ? stored->height : stored->width,
                                swapped ? stored->width : stored->height, stored->channels, error);
}

bool faced_image_turn_upright(FacedImage *image, int orientation, FacedError *error) {
    if (orientation < 2 || orientation > 8)
        return true;
    FacedImage upright;
    if (!faced_image_allocate_upright(&upright, image, orientation, error))
        return false;
    faced_image_place(image, 0, 0, orientation, &upright);
    faced_image_free(image);
    *image = upright;
    return true;
}
