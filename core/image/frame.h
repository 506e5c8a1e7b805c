// The pipeline's input: an image file whose header has been read, or pixels that are already
// decoded. A frame borrows either, and never changes, so it is safe on any thread.
#pragma once

#include "core/image/image.h"

typedef struct {
    int width, height; // upright, and at full size
    size_t memory;     // about the most bytes that decoding it holds at once
    // One of these two.
    FacedBytes file;
    FacedImage pixels;
    int64_t max_pixels;
} FacedFrame;

// Reads the header, and refuses an image of more than `max_pixels`. 0 stands for the default.
bool faced_frame_of_file(FacedBytes file, int64_t max_pixels, FacedFrame *frame, FacedError *error);
FacedFrame faced_frame_of_pixels(const FacedImage *pixels);

// Gives the frame with 1 or 3 channels, perhaps shrunk, but not below `least`. The image borrows
// the frame's pixels if they will do, and else those of `storage`, which the caller frees.
bool faced_frame_decode(const FacedFrame *frame, int channels, FacedShape least,
                        FacedImage *storage, FacedImage *image, FacedError *error);
// For a frame of a file: decodes a part of it in RGB, at a scale that would give the whole at least
// `least`. `part` is widened to what the image shows, which may be all. The caller frees `image`.
bool faced_frame_decode_part(const FacedFrame *frame, FacedShape least, FacedBox *part,
                             FacedImage *image, FacedError *error);
