// Decoding, resizing and encoding of images. Every call is safe on any thread.
#pragma once

#include "core/base/bytes.h"
#include "core/base/common.h"
#include "core/base/pool.h"

// The second is the most bytes for each pixel that any decoder holds at once.
enum { FACED_DEFAULT_MAX_PIXELS = 60000000, FACED_MOST_PIXEL_MEMORY = 40 };

// Rows from the top, without padding. Owns `pixels`; all zeros is an empty image.
typedef struct {
    int width, height;
    int channels; // 1 for grey, 3 for RGB
    uint8_t *pixels;
} FacedImage;

// In pixels of the upright image at its full size, and inside it, unless it says otherwise.
typedef struct {
    int x, y, width, height;
} FacedBox;

typedef struct {
    const char *format; // static, such as "JPEG"
    int width, height;  // once upright
    size_t memory;      // about the most bytes that decoding it at full size holds at once
    FacedBox part;      // what the decoded image shows
} FacedImageInfo;

typedef struct {
    int channels;
    int64_t max_pixels; // a larger source is refused before it is decoded; 0 for the default
    // Lets a decoder shrink the image as it loads, but not below this upright size.
    // Zeros ask for the full size.
    int min_width, min_height;
    FacedPool *pool; // lends cores to a HEIC or a PNG; may be NULL
    FacedBox part;   // lets a decoder leave out the rest; zeros ask for all
} FacedDecodeOptions;

// Loads the decoders that are files of their own. Decoding does that too, when it needs them.
void faced_image_load_plugins(void);
// Both read only the first four bytes.
bool faced_image_is_jpeg(FacedBytes file);
bool faced_image_is_png(FacedBytes file);
// Whether a file begins as those that we read do. Its first kilobyte is enough.
bool faced_image_recognise(FacedBytes head);
// Recognises the format by content and reads the size, without decoding.
bool faced_image_read_header(FacedBytes file, FacedImageInfo *info, FacedError *error);
// Gives the upright image. `info`, which may be NULL, receives the size of the source.
bool faced_image_decode(FacedBytes file, const FacedDecodeOptions *options, FacedImage *image,
                        FacedImageInfo *info, FacedError *error);

// As malloc, for memory that may be large and will all be written.
void *faced_allocate_large(size_t size);
// The pixels are not initialised.
bool faced_image_allocate(FacedImage *image, int width, int height, int channels,
                          FacedError *error);
void faced_image_free(FacedImage *image);

// Anti-aliased when it shrinks, and an exact copy at the same size. `pool` may be NULL.
bool faced_image_resize(const FacedImage *source, int width, int height, FacedPool *pool,
                        FacedImage *resized, FacedError *error);
// The same for a part, which is in the source's own pixels.
bool faced_image_resize_part(const FacedImage *source, FacedBox part, int width, int height,
                             FacedPool *pool, FacedImage *resized, FacedError *error);
// A copy with 1 or 3 channels.
bool faced_image_convert(const FacedImage *source, int channels, FacedImage *copy,
                         FacedError *error);

// Both append to `file`.
bool faced_image_encode_png(const FacedImage *image, FacedBuffer *file, FacedError *error);
bool faced_image_encode_jpeg(const FacedImage *image, int quality, FacedBuffer *file,
                             FacedError *error);
