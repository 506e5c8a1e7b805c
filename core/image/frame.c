#include "core/image/frame.h"

#include "core/image/formats/formats.h"

bool faced_frame_of_file(FacedBytes file, int64_t max_pixels, FacedFrame *frame,
                         FacedError *error) {
    FacedImageInfo info;
    if (!faced_image_probe(file, &info, error))
        return false;
    *frame = (FacedFrame){.width = info.width,
                          .height = info.height,
                          .memory = info.memory,
                          .file = file,
                          .max_pixels = max_pixels};
    return faced_check_pixel_count(info.width, info.height, max_pixels, error);
}

FacedFrame faced_frame_of_pixels(const FacedImage *pixels) {
    return (FacedFrame){.width = pixels->width, .height = pixels->height, .pixels = *pixels};
}

bool faced_frame_decode(const FacedFrame *frame, int channels, FacedShape least,
                        FacedImage *storage, FacedImage *image, FacedError *error) {
    *storage = (FacedImage){0};
    if (frame->pixels.channels == channels) {
        *image = frame->pixels;
        return true;
    }
    const FacedDecodeOptions options = {channels, frame->max_pixels, least.columns, least.rows};
    const bool ok = frame->pixels.pixels
                        ? faced_image_convert(&frame->pixels, channels, storage, error)
                        : faced_image_decode(frame->file, &options, storage, NULL, error);
    *image = *storage;
    return ok;
}
