// Images, and files of them in every format that we read. A failure fails the running test.
#pragma once

#include "core/base/random.h"
#include "core/image/image.h"

typedef struct {
    const char *name; // as faced_image_read_header gives it for an RGB image
    bool lossless;
    // Appends an RGB image to `file`. GIF is exact only for noise_image's few levels.
    void (*write)(const FacedImage *image, FacedBuffer *file);
} ImageWriter;

enum { PROGRESSIVE_JPEG_WRITER = 7, IMAGE_WRITER_COUNT };
extern const ImageWriter image_writers[IMAGE_WRITER_COUNT];

// Of a random size up to `max_side`, each sample one of `levels` evenly spaced values.
FacedImage noise_image(FacedRandom *random, int max_side, int channels, int levels);
// Of at least one pixel, within an image of this size.
FacedBox random_box(FacedRandom *random, int width, int height);
// Gentle slopes of colour, which survive lossy coding.
FacedImage smooth_image(int width, int height, int channels);

// Copies of a file: with bytes put in at an offset, and of a JPEG with an EXIF orientation.
FacedBuffer spliced(const FacedBuffer *file, size_t at, const void *bytes, size_t size);
FacedBuffer with_orientation(const FacedBuffer *jpeg, int orientation);

// The boxes of a HEIC with an iPhone's links: a grid of HEVC tiles, and an HDR version. No pixels.
extern const FacedBytes linked_heif;

// The largest difference between two images, which must have one shape.
int image_difference(const FacedImage *a, const FacedImage *b);
