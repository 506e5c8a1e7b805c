// What decode.c and the readers of each format share. Private to core/image.
#pragma once

#include "core/image/image.h"

// Cameras put 10, 12 or 14 bits into 16-bit samples without saying so. A first reading notes which
// bits are in use, and if the top ones are spare, a second one stretches the samples.
typedef struct {
    unsigned seen; // every sample, ORed together
    int spare_bits;
} FacedDepth;

// One file on its way to pixels.
typedef struct {
    FacedBytes file;
    const FacedDecodeOptions *options; // NULL when only the size is wanted
    FacedError *error;
    FacedImageInfo info;
    int orientation;  // as EXIF numbers it; anything but 2 to 8 is upright
    FacedImage image; // as stored, so perhaps on its side; 2 or 4 channels end with alpha
    FacedDepth colour, alpha;
    int pixel_memory; // the most bytes held for each pixel; a reader may correct it
} FacedReading;

// A reader sets `orientation`, calls faced_reading_measure and, unless `options` is NULL, fills
// `image`. The caller frees `image`, also after a failure.
bool faced_read_bmp(FacedReading *reading);
bool faced_read_gif(FacedReading *reading);
bool faced_read_heif(FacedReading *reading);
bool faced_read_jpeg(FacedReading *reading);
bool faced_read_png(FacedReading *reading);
bool faced_read_pnm(FacedReading *reading);
bool faced_read_tiff(FacedReading *reading);
bool faced_read_webp(FacedReading *reading);

// Fills `image`, which is allocated, from a PNG of 8-bit samples that is not interlaced. Only
// on x86-64.
bool faced_png_read_rows(FacedReading *reading);

// For a file that begins as a TIFF does.
bool faced_tiff_is_camera_raw(FacedBytes file);
// The four letters that say how a HEIF's primary image is coded, such as "hvc1". A grid or another
// derived image gives those of its first part. NULL if the file does not tell.
const char *faced_heif_coding(FacedBytes file);

// Fills `copy`, which has the file's size, with a file of the same primary image that libheif
// before 1.18 accepts. False if there are no links to simplify.
bool faced_heif_simplify_links(FacedBytes file, uint8_t *copy);

bool faced_check_pixel_count(int64_t width, int64_t height, int64_t limit, FacedError *error);
// Records the stored size, and refuses one that is empty or past the limits.
bool faced_reading_measure(FacedReading *reading, int64_t width, int64_t height);
// Takes the orientation from an EXIF block, with or without its "Exif" prefix.
bool faced_reading_take_exif(FacedReading *reading, FacedBytes exif);
// Allocates `image` with alpha, wholly transparent.
bool faced_reading_allocate_canvas(FacedReading *reading, int width, int height);

// Both are false, like faced_fail.
#define faced_reading_damaged(reading, cause)                                                      \
    faced_fail((reading)->error, FACED_UNUSABLE, "bad_image",                                      \
               "The %s file is damaged or cut short (%.200s). Send a complete copy.",              \
               (reading)->info.format, cause)
#define faced_reading_rare_variant(reading, variant)                                               \
    faced_fail((reading)->error, FACED_UNSUPPORTED, "unsupported_format",                          \
               "This kind of %s is not supported (%.200s). Save it as an ordinary JPEG or PNG.",   \
               (reading)->info.format, variant)

// Both change `image` in place, and leave it whole if they fail.
// From 1 to 4 channels to 1 or 3, over a white background.
bool faced_image_set_channels(FacedImage *image, int channels, FacedError *error);
bool faced_image_turn_upright(FacedImage *image, int orientation, FacedError *error);
// The steps of turning, for an image that arrives in parts. The first needs no pixels in `stored`.
// The second copies a part of 1 or 3 channels, given its position in the stored image.
bool faced_image_allocate_upright(FacedImage *upright, const FacedImage *stored, int orientation,
                                  FacedError *error);
void faced_image_place(const FacedImage *part, int left, int top, int orientation,
                       const FacedImage *upright);

// Where a box of the stored image lies once that is upright, and the other way round. Both take the
// size of the upright image.
FacedBox faced_box_upright(FacedBox stored, int orientation, int width, int height);
FacedBox faced_box_as_stored(FacedBox upright, int orientation, int width, int height);

// A reader passes each 16-bit sample through this. Repeating the top bits keeps white at 65,535.
static inline uint16_t faced_depth_stretch(FacedDepth *depth, unsigned sample) {
    depth->seen |= sample;
    return (uint16_t)(sample << depth->spare_bits | sample >> (16 - 2 * depth->spare_bits));
}

static inline bool faced_orientation_swaps_sides(int orientation) {
    return orientation >= 5 && orientation <= 8;
}

static inline size_t faced_image_row_size(const FacedImage *image) {
    return (size_t)image->width * (size_t)image->channels;
}

static inline uint8_t *faced_image_row(const FacedImage *image, int y) {
    return image->pixels + (size_t)y * faced_image_row_size(image);
}
