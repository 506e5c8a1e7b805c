// From a file's bytes to upright pixels: recognise the format, read it, settle the channels, turn.
// A format is recognised by its first bytes, since names and content types are often wrong.
#include "core/image/formats/formats.h"
#include "core/image/frame.h"

#include <libheif/heif.h>
#include <string.h>

typedef struct {
    const char *name;
    bool (*read)(FacedReading *reading); // NULL for a format that we can only name
} Format;

typedef struct {
    size_t offset;
    const char *bytes;
    size_t size;
    Format format;
} Signature;

#define AT(offset, bytes) offset, bytes, sizeof(bytes) - 1
#define PNG_SIGNATURE "\x89PNG"

// The first match counts.
static const Signature signatures[] = {
    {AT(0, PNG_SIGNATURE), {"PNG", faced_read_png}},
    {AT(0, "P5"), {"PGM", faced_read_pnm}},
    {AT(0, "P2"), {"PGM", faced_read_pnm}},
    {AT(0, "P6"), {"PPM", faced_read_pnm}},
    {AT(0, "P3"), {"PPM", faced_read_pnm}},
    {AT(8, "WEBPVP8"), {"WebP", faced_read_webp}},
    {AT(0, "GIF8"), {"GIF", faced_read_gif}},
    {AT(0, "BM"), {"BMP", faced_read_bmp}},
    {AT(0, "II*\0\x10\0\0\0CR"), {"Canon raw (CR2)", NULL}},
    {AT(4, "ftypcrx "), {"Canon raw (CR3)", NULL}},
    {AT(6, "HEAPCCDR"), {"Canon raw (CRW)", NULL}},
    {AT(0, "FUJIFILMCCD-RAW"), {"Fujifilm raw (RAF)", NULL}},
    {AT(0, "\0MRM"), {"Minolta raw (MRW)", NULL}},
    {AT(0, "IIRO"), {"Olympus raw (ORF)", NULL}},
    {AT(0, "IIRS"), {"Olympus raw (ORF)", NULL}},
    {AT(0, "MMOR"), {"Olympus raw (ORF)", NULL}},
    {AT(0, "IIU\0"), {"Panasonic or Leica raw (RW2)", NULL}},
    {AT(8, "IIIICwaR"), {"Phase One raw (IIQ)", NULL}},
    {AT(0, "FOVb"), {"Sigma raw (X3F)", NULL}},
    {AT(0, "II*\0"), {"TIFF", faced_read_tiff}},
    {AT(0, "MM\0*"), {"TIFF", faced_read_tiff}},
    {AT(0, "II+\0"), {"TIFF", faced_read_tiff}},
    {AT(0, "MM\0+"), {"TIFF", faced_read_tiff}},
    {AT(4, "ftyp"), {"MP4 or QuickTime video", NULL}},
    {AT(0, "\x1a\x45\xdf\xa3"), {"WebM or Matroska video", NULL}},
    {AT(8, "AVI "), {"AVI video", NULL}},
    {AT(0, "\xff\x0a"), {"JPEG XL", NULL}},
    {AT(4, "JXL "), {"JPEG XL", NULL}},
    {AT(4, "jP  "), {"JPEG 2000", NULL}},
    {AT(0, "\xff\x4f\xff\x51"), {"JPEG 2000", NULL}},
    {AT(0, "%PDF"), {"PDF", NULL}},
    {AT(0, "%!PS"), {"PostScript", NULL}},
    {AT(0, "8BPS"), {"Photoshop (PSD)", NULL}},
    {AT(0, "\0\0\1\0"), {"Windows icon (ICO)", NULL}},
    {AT(0, "qoif"), {"QOI", NULL}},
    {AT(0, "P1"), {"PBM", NULL}},
    {AT(0, "P4"), {"PBM", NULL}},
    {AT(0, "P7"), {"PAM", NULL}},
    {AT(128, "DICM"), {"DICOM", NULL}},
    {AT(0, "PK\3\4"), {"A ZIP archive", NULL}},
};

// HEIC and AVIF share MP4's container, and differ in the brands that its first box lists.
static const struct {
    const char *brand;
    Format format;
} brands[] = {
    {"heic", {"HEIC", faced_read_heif}},
    {"heix", {"HEIC", faced_read_heif}},
    {"avif", {"AVIF", faced_read_heif}},
    {"avis", {"An AVIF image sequence", NULL}},
    {"msf1", {"A HEIF image sequence", NULL}},
    {"mif1", {"HEIF", faced_read_heif}},
    {"mif3", {"HEIF with a minimised header", NULL}},
};

// Text may open with anything, so these are looked for anywhere near the start.
static const struct {
    const char *tag;
    Format format;
} tags[] = {
    {"<html", {"An HTML page", NULL}},
    {"<svg", {"SVG", NULL}},
};

static const Format camera_raw = {"Camera raw (NEF, ARW, PEF, DNG or the like)", NULL};

enum { HEAD_SIZE = 1024 };

static bool holds(FacedBytes file, size_t offset, const char *bytes, size_t size) {
    return file.size >= offset + size && memcmp(file.data + offset, bytes, size) == 0;
}

static const Format *format_by_brand(FacedBytes head) {
    for (size_t i = 0; i < FACED_COUNT(brands); i++)
        if (holds(head, 8, brands[i].brand, 4) ||
            heif_has_compatible_brand(head.data, (int)head.size, brands[i].brand) == 1)
            return &brands[i].format;
    return NULL;
}

bool faced_image_is_jpeg(FacedBytes file) {
    return holds(file, AT(0, "\xff\xd8\xff"));
}

bool faced_image_is_png(FacedBytes file) {
    return holds(file, AT(0, PNG_SIGNATURE));
}

// NULL for none that we know.
static const Format *format_of(FacedBytes file) {
    // First, so that no other format's library ever sees a file that passes for a JPEG.
    static const Format jpeg = {"JPEG", faced_read_jpeg};
    if (faced_image_is_jpeg(file))
        return &jpeg;
    FacedBytes head = {file.data, FACED_MIN(file.size, HEAD_SIZE)};
    const Format *branded = holds(head, AT(4, "ftyp")) ? format_by_brand(head) : NULL;
    if (branded)
        return branded;
    for (size_t i = 0; i < FACED_COUNT(signatures); i++) {
        const Format *format = &signatures[i].format;
        if (holds(head, signatures[i].offset, signatures[i].bytes, signatures[i].size))
            return format->read == faced_read_tiff && faced_tiff_is_camera_raw(file) ? &camera_raw
                                                                                     : format;
    }
    for (size_t i = 0; i < FACED_COUNT(tags); i++)
        if (memmem(head.data, head.size, tags[i].tag, strlen(tags[i].tag)))
            return &tags[i].format;
    return NULL;
}

#define READABLE_FORMATS "JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP, TIFF or PGM/PPM"

// Two copies with alpha: one is made from the other in a decoder, or to turn or convert it.
enum { USUAL_PIXEL_MEMORY = 8 };

static bool read_file(FacedReading *reading) {
    if (reading->file.size == 0)
        return faced_fail(reading->error, FACED_UNUSABLE, "bad_image",
                          "The image is empty. Send the contents of an image file.");
    const Format *format = format_of(reading->file);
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
    const Format *format = format_of(head);
    return format && format->read;
}

bool faced_image_read_header(FacedBytes file, FacedImageInfo *info, FacedError *error) {
    FacedReading reading = {.file = file, .error = error};
    if (!read_file(&reading))
        return false;
    *info = reading.info;
    return true;
}

static int64_t pixel_limit(int64_t asked) {
    return asked ? asked : FACED_DEFAULT_MAX_PIXELS;
}

bool faced_image_decode(FacedBytes file, const FacedDecodeOptions *options, FacedImage *image,
                        FacedImageInfo *info, FacedError *error) {
    FacedDecodeOptions limited = *options;
    limited.max_pixels = pixel_limit(options->max_pixels);
    FacedReading reading = {.file = file, .options = &limited, .error = error};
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

bool faced_frame_of_file(FacedBytes file, int64_t max_pixels, FacedFrame *frame,
                         FacedError *error) {
    FacedImageInfo info;
    if (!faced_image_read_header(file, &info, error))
        return false;
    *frame = (FacedFrame){.width = info.width,
                          .height = info.height,
                          .memory = info.memory,
                          .file = file,
                          .max_pixels = max_pixels};
    return faced_check_pixel_count(info.width, info.height, pixel_limit(max_pixels), error);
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
    const FacedDecodeOptions options = {channels, frame->max_pixels, least.columns,
                                        .min_height = least.rows};
    const bool ok = frame->pixels.pixels
                        ? faced_image_convert(&frame->pixels, channels, storage, error)
                        : faced_image_decode(frame->file, &options, storage, NULL, error);
    *image = *storage;
    return ok;
}

bool faced_frame_decode_part(const FacedFrame *frame, FacedShape least, FacedBox *part,
                             FacedImage *image, FacedError *error) {
    const FacedDecodeOptions options = {3, frame->max_pixels, least.columns, least.rows,
                                        .part = *part};
    FacedImageInfo info;
    const bool ok = faced_image_decode(frame->file, &options, image, &info, error);
    *part = info.part;
    return ok;
}
