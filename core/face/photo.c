#include "core/face/photo.h"

#include "core/base/common.h"

#include <math.h>
#include <string.h>

static int scaled(int length, float scale) {
    return FACED_MAX(1, (int)lroundf(length * scale));
}

void faced_photo_close(FacedPhoto *photo) {
    faced_image_free(&photo->storage);
}

float faced_photo_detail(const FacedPhoto *photo) {
    return (float)FACED_MAX(photo->image.width, photo->image.height) /
           FACED_MAX(photo->frame->width, photo->frame->height);
}

bool faced_photo_decode(FacedPhoto *photo, float detail, FacedError *error) {
    const FacedShape least = {scaled(photo->frame->height, fminf(detail, 1)),
                              scaled(photo->frame->width, fminf(detail, 1))};
    if (photo->image.width >= least.columns && photo->image.height >= least.rows)
        return true;
    faced_image_free(&photo->storage);
    return faced_frame_decode(photo->frame, 3, least, &photo->storage, &photo->image, error);
}

float faced_photo_scale_within(const FacedPhoto *photo, int side) {
    return fminf(1, (float)side / FACED_MAX(photo->frame->width, photo->frame->height));
}

bool faced_photo_shrink(FacedPhoto *photo, float scale, FacedImage *copy, FacedError *error) {
    return faced_photo_decode(photo, scale, error) &&
           faced_image_resize(&photo->image, scaled(photo->frame->width, scale),
                              scaled(photo->frame->height, scale), photo->pool, copy, error);
}

bool faced_photo_cut_out(const FacedPhoto *photo, const FacedDetection *face, FacedImage *cutout,
                         FacedSimilarity *to_photo, FacedError *error) {
    const FacedImage *image = &photo->image;
    const float detail = faced_photo_detail(photo);
    const float reach = faced_detection_side(face) * detail * FACED_CUTOUT_SPAN / 2;
    const float x = face->centre.x * detail, y = face->centre.y * detail;
    const int left = fminf(fmaxf(x - reach, 0), image->width - 1);
    const int top = fminf(fmaxf(y - reach, 0), image->height - 1);
    const int width = fmaxf(fminf(x + reach, image->width) - left, 1);
    const int height = fmaxf(fminf(y + reach, image->height) - top, 1);
    const float shrink = fminf(1, (float)FACED_CUTOUT_SIDE / FACED_MAX(width, height));
    *to_photo = (FacedSimilarity){1 / (shrink * detail), 0, {left / detail, top / detail}};
    FacedImage part;
    if (!faced_image_allocate(&part, width, height, 3, error))
        return false;
    for (size_t row = 0; row < (size_t)height; row++)
        memcpy(part.pixels + 3 * row * width,
               image->pixels + 3 * ((top + row) * image->width + left), 3 * (size_t)width);
    const bool done = faced_image_resize(&part, scaled(width, shrink), scaled(height, shrink),
                                         photo->pool, cutout, error);
    faced_image_free(&part);
    return done;
}
