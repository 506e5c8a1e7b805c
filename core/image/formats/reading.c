// The steps that every reader takes: limits and orientation.
#include "core/image/formats/formats.h"

#include <inttypes.h>
#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

// JPEG's own limit. It bounds the tables that libraries and the resizer keep for each row.
enum { MAX_SIDE = 65535 };

bool faced_check_pixel_count(int64_t width, int64_t height, int64_t limit, FacedError *error) {
    return width * height <= limit ||
           faced_fail(error, FACED_TOO_LARGE, "image_too_large",
                      "The image has %" PRId64 " pixels (%" PRId64 " x %" PRId64
                      "), and the limit is %" PRId64 ". Scale it down, or raise max_pixels.",
                      width * height, width, height, limit);
}

bool faced_reading_measure(FacedReading *reading, int64_t width, int64_t height) {
    if (width < 1 || height < 1)
        return faced_reading_damaged(reading, "its header gives no size");
    if (width > MAX_SIDE || height > MAX_SIDE)
        return faced_fail(reading->error, FACED_TOO_LARGE, "image_too_large",
                          "The image is %" PRId64 " x %" PRId64
                          " pixels, and the limit is %d a side. Scale it down.",
                          width, height, MAX_SIDE);
    if (reading->options &&
        !faced_check_pixel_count(width, height, reading->options->max_pixels, reading->error))
        return false;
    bool swapped = faced_orientation_swaps_sides(reading->orientation);
    reading->info.width = (int)(swapped ? height : width);
    reading->info.height = (int)(swapped ? width : height);
    reading->info.part = (FacedBox){0, 0, reading->info.width, reading->info.height};
    return true;
}

static int orientation_in(ExifData *data) {
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
        return 0;
    return exif_get_short(entry->data, exif_data_get_byte_order(data));
}

bool faced_reading_take_exif(FacedReading *reading, FacedBytes exif) {
    static const char prefix[6] = "Exif\0";
    // libexif wants the prefix, and reads no more than a JPEG segment can hold.
    bool prefixed = exif.size >= sizeof prefix && memcmp(exif.data, prefix, sizeof prefix) == 0;
    FacedBuffer block = {0};
    ExifData *data = exif_data_new();
    bool ok = (data || faced_out_of_memory(reading->error)) &&
              (prefixed || faced_buffer_append(&block, prefix, sizeof prefix, reading->error)) &&
              faced_buffer_append(&block, exif.data, FACED_MIN(exif.size, 65535), reading->error);
    if (ok) {
        exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(data, block.data, (unsigned)block.size);
        reading->orientation = orientation_in(data);
    }
    exif_data_unref(data);
    faced_buffer_free(&block);
    return ok;
}

bool faced_reading_allocate_canvas(FacedReading *reading, int width, int height) {
    reading->image = (FacedImage){width, height, 4, calloc((size_t)width * (size_t)height, 4)};
    return reading->image.pixels || faced_out_of_memory(reading->error);
}
