// Tells formats apart by their first bytes. Names and content types are often wrong.
#include "core/image/formats/formats.h"

#include <libheif/heif.h>
#include <string.h>

typedef struct {
    size_t offset;
    const char *bytes;
    size_t size;
    FacedFormat format;
} Signature;

#define AT(offset, bytes) offset, bytes, sizeof(bytes) - 1

// The first match counts.
static const Signature signatures[] = {
    {AT(0, "\x89PNG"), {"PNG", faced_read_png}},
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
    FacedFormat format;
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
    FacedFormat format;
} tags[] = {
    {"<html", {"An HTML page", NULL}},
    {"<svg", {"SVG", NULL}},
};

static const FacedFormat camera_raw = {"Camera raw (NEF, ARW, PEF, DNG or the like)", NULL};

enum { HEAD_SIZE = 1024 };

static bool holds(FacedBytes file, size_t offset, const char *bytes, size_t size) {
    return file.size >= offset + size && memcmp(file.data + offset, bytes, size) == 0;
}

static const FacedFormat *format_by_brand(FacedBytes head) {
    for (size_t i = 0; i < FACED_COUNT(brands); i++)
        if (holds(head, 8, brands[i].brand, 4) ||
            heif_has_compatible_brand(head.data, (int)head.size, brands[i].brand) == 1)
            return &brands[i].format;
    return NULL;
}

bool faced_image_is_jpeg(FacedBytes file) {
    return holds(file, AT(0, "\xff\xd8\xff"));
}

const FacedFormat *faced_format_of(FacedBytes file) {
    // First, so that no other format's library ever sees a file that passes for a JPEG.
    static const FacedFormat jpeg = {"JPEG", faced_read_jpeg};
    if (faced_image_is_jpeg(file))
        return &jpeg;
    FacedBytes head = {file.data, FACED_MIN(file.size, HEAD_SIZE)};
    const FacedFormat *branded = holds(head, AT(4, "ftyp")) ? format_by_brand(head) : NULL;
    if (branded)
        return branded;
    for (size_t i = 0; i < FACED_COUNT(signatures); i++) {
        const FacedFormat *format = &signatures[i].format;
        if (holds(head, signatures[i].offset, signatures[i].bytes, signatures[i].size))
            return format->read == faced_read_tiff && faced_tiff_is_camera_raw(file) ? &camera_raw
                                                                                     : format;
    }
    for (size_t i = 0; i < FACED_COUNT(tags); i++)
        if (memmem(head.data, head.size, tags[i].tag, strlen(tags[i].tag)))
            return &tags[i].format;
    return NULL;
}
