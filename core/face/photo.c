#include "core/face/photo.h"

#include <math.h>

static int scaled(int length, float scale) {
    return FACED_MAX(1, (int)lroundf(length * scale));
}

static FacedShape size_at(const FacedFrame *frame, float scale) {
    return (FacedShape){scaled(frame->height, fminf(scale, 1)),
                        scaled(frame->width, fminf(scale, 1))};
}

static FacedBox all_of(const FacedFrame *frame) {
    return (FacedBox){0, 0, frame->width, frame->height};
}

// The whole pixels of an area that lie in a picture of this size. There is at least one.
static FacedBox pixels_within(FacedArea area, int width, int height) {
    const int left = fminf(fmaxf(area.from.x, 0), width - 1);
    const int top = fminf(fmaxf(area.from.y, 0), height - 1);
    return (FacedBox){left, top, fmaxf(fminf(area.to.x, width) - left, 1),
                      fmaxf(fminf(area.to.y, height) - top, 1)};
}

static FacedExcerpt excerpt_of(FacedImage image, FacedBox shown) {
    return (FacedExcerpt){image,
                          {shown.x, shown.y},
                          (float)FACED_MAX(image.width, image.height) /
                              FACED_MAX(shown.width, shown.height)};
}

static bool has_size(const FacedImage *image, FacedShape least) {
    return image->width >= least.columns && image->height >= least.rows;
}

static bool is_detailed(const FacedPhoto *photo, FacedArea area) {
    const FacedBox box = pixels_within(area, photo->frame->width, photo->frame->height);
    const FacedBox shown = photo->detailed;
    return photo->detail.pixels && box.x >= shown.x && box.y >= shown.y &&
           box.x + box.width <= shown.x + shown.width &&
           box.y + box.height <= shown.y + shown.height;
}

bool faced_photo_decode(FacedPhoto *photo, float scale, FacedError *error) {
    const FacedShape least = size_at(photo->frame, scale);
    if (has_size(&photo->whole, least))
        return true;
    faced_photo_free(photo);
    return faced_frame_decode(photo->frame, 3, least, &photo->storage, &photo->whole, error);
}

bool faced_photo_decode_area(FacedPhoto *photo, FacedArea area, float scale, FacedError *error) {
    const FacedFrame *frame = photo->frame;
    if (!frame->file.size)
        return faced_photo_decode(photo, scale, error);
    const FacedShape least = size_at(frame, scale);
    if (has_size(&photo->whole, least) || faced_photo_pixels(photo, area).scale >= fminf(scale, 1))
        return true;
    faced_image_free(&photo->detail);
    photo->detailed = pixels_within(area, frame->width, frame->height);
    return faced_frame_decode_part(frame, least, &photo->detailed, &photo->detail, error);
}

void faced_photo_free(FacedPhoto *photo) {
    faced_image_free(&photo->storage);
    faced_image_free(&photo->detail);
}

FacedExcerpt faced_photo_pixels(const FacedPhoto *photo, FacedArea area) {
    return is_detailed(photo, area) ? excerpt_of(photo->detail, photo->detailed)
                                    : excerpt_of(photo->whole, all_of(photo->frame));
}

static FacedPoint in_excerpt(const FacedExcerpt *excerpt, FacedPoint point) {
    return (FacedPoint){(point.x - excerpt->corner.x) * excerpt->scale,
                        (point.y - excerpt->corner.y) * excerpt->scale};
}

bool faced_photo_copy(const FacedPhoto *photo, FacedArea area, float scale, int side,
                      FacedExcerpt *copy, FacedError *error) {
    const FacedExcerpt source = faced_photo_pixels(photo, area);
    const FacedImage *image = &source.image;
    const FacedBox box =
        pixels_within((FacedArea){in_excerpt(&source, area.from), in_excerpt(&source, area.to)},
                      image->width, image->height);
    const float fit =
        fminf(fminf(1, scale / source.scale), (float)side / FACED_MAX(box.width, box.height));
    *copy = (FacedExcerpt){
        .corner = {source.corner.x + box.x / source.scale, source.corner.y + box.y / source.scale},
        .scale = fit * source.scale};
    return faced_image_resize_part(image, box, scaled(box.width, fit), scaled(box.height, fit),
                                   photo->pool, &copy->image, error);
}

bool faced_photo_shrink(FacedPhoto *photo, float scale, FacedExcerpt *copy, FacedError *error) {
    const FacedShape size = size_at(photo->frame, scale);
    *copy = (FacedExcerpt){.scale = scale};
    return faced_photo_decode(photo, scale, error) &&
           faced_image_resize(&photo->whole, size.columns, size.rows, photo->pool, &copy->image,
                              error);
}

FacedSimilarity faced_excerpt_to_photo(const FacedExcerpt *excerpt) {
    return (FacedSimilarity){1 / excerpt->scale, 0, excerpt->corner};
}
