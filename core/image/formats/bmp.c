// BMP, on Leptonica. That learns a BMP's size only by decoding it, so the header is read here.
#include "core/image/formats/formats.h"

#include <endian.h>
#include <leptonica/allheaders.h>
#include <pthread.h>
#include <stdlib.h>

// Little-endian.
typedef struct __attribute__((packed)) {
    uint8_t file_header[14];
    uint32_t header_size, width, height; // a negative height puts the top row first
    uint16_t planes, depth;
    uint32_t compression;
} Header;

enum { WINDOWS_HEADER_SIZE = 40 };
enum { UNCOMPRESSED, RUN_LENGTH_8, RUN_LENGTH_4, BIT_FIELDS };

static void silence_leptonica(void) {
    setMsgSeverity(L_SEVERITY_NONE);
}

static const char *rare_variant(const Header *header) {
    uint32_t compression = le32toh(header->compression);
    if (le32toh(header->header_size) < WINDOWS_HEADER_SIZE)
        return "an OS/2 header";
    if (compression == RUN_LENGTH_8 || compression == RUN_LENGTH_4)
        return "run-length compression";
    if (le16toh(header->depth) == 16)
        return "16 bits a pixel";
    if (compression == BIT_FIELDS)
        return "bit fields";
    return compression == UNCOMPRESSED ? NULL : "an embedded JPEG or PNG";
}

static void copy_pixels(PIX *colours, FacedImage *image) {
    const l_uint32 *words = pixGetData(colours);
    for (size_t i = 0; i < (size_t)image->width * (size_t)image->height; i++) {
        image->pixels[3 * i] = (uint8_t)(words[i] >> L_RED_SHIFT);
        image->pixels[3 * i + 1] = (uint8_t)(words[i] >> L_GREEN_SHIFT);
        image->pixels[3 * i + 2] = (uint8_t)(words[i] >> L_BLUE_SHIFT);
    }
}

static bool read_pixels(FacedReading *reading) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, silence_leptonica);
    PIX *stored = pixReadMemBmp(reading->file.data, reading->file.size);
    if (!stored)
        return faced_reading_damaged(reading, "its pixels do not fit its header");
    PIX *colours = pixGetDepth(stored) == 32 ? pixClone(stored) : pixConvertTo32(stored);
    pixDestroy(&stored);
    bool ok = colours ? faced_image_allocate(&reading->image, pixGetWidth(colours),
                                             pixGetHeight(colours), 3, reading->error)
                      : faced_out_of_memory(reading->error);
    if (ok)
        copy_pixels(colours, &reading->image);
    pixDestroy(&colours);
    return ok;
}

bool faced_read_bmp(FacedReading *reading) {
    Header header;
    if (!faced_bytes_take(&(FacedBytes){reading->file.data, reading->file.size}, &header,
                          sizeof header))
        return faced_reading_damaged(reading, "it ends early");
    const char *variant = rare_variant(&header);
    if (variant)
        return faced_reading_rare_variant(reading, variant);
    return faced_reading_measure(reading, (int32_t)le32toh(header.width),
                                 llabs((int32_t)le32toh(header.height))) &&
           (!reading->options || read_pixels(reading));
}
