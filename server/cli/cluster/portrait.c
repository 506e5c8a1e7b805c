#include "server/cli/cluster/portrait.h"

#include <string.h>

enum { CHANNELS = 3, GREY = 128, JPEG_QUALITY = 92 };

// The part of `box` that lies in `window`, measured from the window's corner.
static FacedBox clip(FacedBox box, FacedBox window) {
    const int left = FACED_MAX(box.x, window.x), top = FACED_MAX(box.y, window.y);
    const int right = FACED_MIN(box.x + box.width, window.x + window.width);
    const int bottom = FACED_MIN(box.y + box.height, window.y + window.height);
    return right > left && bottom > top
               ? (FacedBox){left - window.x, top - window.y, right - left, bottom - top}
               : (FacedBox){0};
}

static uint8_t *pixel(const FacedImage *image, int x, int y) {
    return image->pixels + ((size_t)y * image->width + x) * CHANNELS;
}

// `part` is measured from the corner of the window, which the portrait shows.
static void copy_part(const FacedImage *photo, FacedBox window, FacedBox part,
                      FacedImage *portrait) {
    for (int y = part.y; y < part.y + part.height; y++)
        memcpy(pixel(portrait, part.x, y), pixel(photo, window.x + part.x, window.y + y),
               (size_t)part.width * CHANNELS);
}

static void paint_over(FacedBox part, FacedImage *portrait) {
    for (int y = part.y; y < part.y + part.height; y++)
        memset(pixel(portrait, part.x, y), GREY, (size_t)part.width * CHANNELS);
}

static bool cut(const FacedImage *photo, const FacedDetectedFaces *found, size_t position,
                double share, FacedBuffer *file, FacedError *error) {
    const FacedBox own = found->faces[position].box;
    const int margin = (int)(share * FACED_MAX(own.width, own.height));
    const FacedBox window = clip(
        (FacedBox){own.x - margin, own.y - margin, own.width + 2 * margin, own.height + 2 * margin},
        (FacedBox){0, 0, photo->width, photo->height});
    FacedImage portrait;
    if (!faced_image_allocate(&portrait, window.width, window.height, CHANNELS, error))
        return false;
    copy_part(photo, window, clip(window, window), &portrait);
    for (size_t i = 0; i < found->count; i++)
        paint_over(clip(found->faces[i].box, window), &portrait);
    copy_part(photo, window, clip(own, window), &portrait);
    const bool ok = faced_image_encode_jpeg(&portrait, JPEG_QUALITY, file, error);
    faced_image_free(&portrait);
    return ok;
}

static bool could_be_enrolled(const FacedRecipe *recipe, FacedBytes file, FacedError *error) {
    FacedFrame frame;
    FacedSample sample = {0};
    const bool ok = faced_frame_of_file(file, 0, &frame, error) &&
                    faced_capture(recipe, &frame, &(FacedExtractOptions){.pick = FACED_PICK_ONLY},
                                  &sample, error) &&
                    faced_quality_check(&sample.quality, error);
    faced_sample_free(&sample);
    return ok;
}

bool portrait_cut(const FacedRecipe *recipe, const FacedImage *photo,
                  const FacedDetectedFaces *found, size_t position, FacedBuffer *file,
                  FacedError *error) {
    // In units of the face's size. The wide one may bring to light a face that was missed before.
    static const double margins[] = {0.5, 0.2};
    for (size_t i = 0; i < FACED_COUNT(margins); i++) {
        file->size = 0;
        if (!cut(photo, found, position, margins[i], file, error))
            return false;
        if (could_be_enrolled(recipe, faced_buffer_bytes(file), error))
            return true;
        if (error->kind != FACED_UNUSABLE)
            return false;
    }
    file->size = 0;
    return true;
}
