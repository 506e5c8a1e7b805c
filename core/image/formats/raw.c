// Many camera raw files are TIFF files. Their first directory is a thumbnail, or has no picture at
// all, and then libtiff cannot open them. So we look at the tags ourselves.
#include "core/image/formats/formats.h"

#include <libexif/exif-utils.h>
#include <tiff.h>

enum { ENTRY_SIZE = 12, TYPE_AT = 2, COUNT_AT = 4, VALUE_AT = 8, MAX_CHILDREN = 8 };
enum { PHOTOMETRIC_LINEAR_RAW = 34892 };

// 0 past the end.
static uint32_t number_at(FacedBytes file, uint64_t at, size_t size) {
    if (at + size > file.size)
        return 0;
    ExifByteOrder order = file.data[0] == 'I' ? EXIF_BYTE_ORDER_INTEL : EXIF_BYTE_ORDER_MOTOROLA;
    return size == 2 ? exif_get_short(file.data + at, order) : exif_get_long(file.data + at, order);
}

// Where a directory has the tag, or 0.
static uint64_t entry_of(FacedBytes file, uint64_t directory, unsigned tag) {
    uint64_t entry = directory + 2;
    for (uint32_t left = number_at(file, directory, 2); left > 0; left--, entry += ENTRY_SIZE)
        if (number_at(file, entry, 2) == tag)
            return entry;
    return 0;
}

static uint32_t value_of(FacedBytes file, uint64_t directory, unsigned tag) {
    uint64_t entry = entry_of(file, directory, tag);
    size_t size = number_at(file, entry + TYPE_AT, 2) == TIFF_SHORT ? 2 : 4;
    return entry ? number_at(file, entry + VALUE_AT, size) : 0;
}

static bool holds_sensor_data(FacedBytes file, uint64_t directory) {
    uint32_t kind = value_of(file, directory, TIFFTAG_PHOTOMETRIC);
    return kind == PHOTOMETRIC_CFA || kind == PHOTOMETRIC_LINEAR_RAW;
}

bool faced_tiff_is_camera_raw(FacedBytes file) {
    if (number_at(file, 2, 2) != TIFF_VERSION_CLASSIC)
        return false;
    uint32_t first = number_at(file, 4, 4);
    if (holds_sensor_data(file, first) || entry_of(file, first, TIFFTAG_DNGVERSION) ||
        entry_of(file, first, TIFFTAG_DNGPRIVATEDATA)) // which Sony uses too
        return true;
    uint64_t children = entry_of(file, first, TIFFTAG_SUBIFD);
    if (!children)
        return false;
    uint32_t count = number_at(file, children + COUNT_AT, 4);
    uint64_t list = count == 1 ? children + VALUE_AT : number_at(file, children + VALUE_AT, 4);
    for (uint64_t i = 0; i < FACED_MIN(count, MAX_CHILDREN); i++)
        if (holds_sensor_data(file, number_at(file, list + 4 * i, 4)))
            return true;
    // An ordinary TIFF may have children too, but as smaller copies of its own full picture.
    return !value_of(file, first, TIFFTAG_IMAGEWIDTH) ||
           value_of(file, first, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE;
}
