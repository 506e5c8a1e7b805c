// From a file's bytes to upright pixels: recognise, read, settle the channels, turn.
#include "core/image/formats/formats.h"

#define READABLE_FORMATS "JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP, TIFF or PGM/PPM"

// Two copies with alpha: one is made from the other in a decoder, or to turn or convert it.
enum { USUAL_PIXEL_MEMORY = 8 };

static bool read_file(FacedReading *reading) {
    if (reading->file.size == 0)
        return faced_fail(reading->error, FACED_UNUSABLE, "bad_image",
                          "The image is empty. Send the contents of an image file.");
    const FacedFormat *format = faced_format_of(reading->file);
    if (!format)
        return faced_fail(reading->error, FACED_UNSUPPORTED, "unsupported_format",
                          "These %zu bytes are not an image in any known format. "
                          "Send " READABLE_FORMATS ".",
                          reading->file.size);
    if (!format->read)
        return faced_fail(reading->error, FACED_UNSUPPORTED, "unsupported_format",
                          "%s is not supported. Send " READABLE_FORMATS ".", format->name);
    reading->info.format = format->name;
    reading->pixel_memory = USUAL_PIXEL_MEMORY;
    if (!format->read(reading))
        return false;
    FacedImageInfo *info = &reading->info;
    info->memory = (size_t)info->width * (size_t)info->height * (size_t)reading->pixel_memory;
    return true;
}

// Sensors have an even number of bits, and at least 8.
static bool find_spare_bits(FacedDepth *depth) {
    while (depth->seen && depth->spare_bits < 8 && depth->seen >> (14 - depth->spare_bits) == 0)
        depth->spare_bits += 2;
    return depth->spare_bits > 0;
}

// Reading twice spares a buffer of 16-bit samples, which would double the memory.
static bool read_at_true_depth(FacedReading *reading) {
    if (!read_file(reading))
        return false;
    if (!find_spare_bits(&reading->colour))
        return true;
    find_spare_bits(&reading->alpha);
    faced_image_free(&reading->image);
    return read_file(reading);
}

bool faced_image_recognise(FacedBytes head) {
    const FacedFormat *format = faced_format_of(head);
    return format && format->read;
}

bool faced_image_probe(FacedBytes file, FacedImageInfo *info, FacedError *error) {
    FacedReading reading = {.file = file, .error = error};
    if (!read_file(&reading))
        return false;
    *info = reading.info;
    return true;
}

bool faced_image_decode(FacedBytes file, const FacedDecodeOptions *options, FacedImage *image,
                        FacedImageInfo *info, FacedError *error) {
    FacedReading reading = {.file = file, .options = options, .error = error};
    bool ok = read_at_true_depth(&reading) &&
              faced_image_set_channels(&reading.image, options->channels, error) &&
              faced_image_turn_upright(&reading.image, reading.orientation, error);
    if (!ok)
        faced_image_free(&reading.image);
    *image = reading.image;
    if (info)
        *info = reading.info;
    return ok;
}
