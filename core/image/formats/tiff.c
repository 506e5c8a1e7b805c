// TIFF, on libtiff's RGBA interface. A file of several pages gives its first.
#include "core/image/formats/formats.h"

#include <stdio.h>
#include <tiffio.h>

enum { MAX_PIXEL_SIZE = 8, SPARE_BYTES = 4 << 20 };

typedef struct {
    FacedBytes file;
    uint64_t position;
} Source;

static tmsize_t on_read(thandle_t handle, void *destination, tmsize_t size) {
    Source *source = handle;
    size_t at = FACED_MIN(source->position, source->file.size);
    FacedBytes unread = {source->file.data + at, source->file.size - at};
    if (!faced_bytes_take(&unread, destination, (size_t)size))
        return 0;
    source->position += (uint64_t)size;
    return size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    Source *source = handle;
    uint64_t base = whence == SEEK_END   ? source->file.size
                    : whence == SEEK_CUR ? source->position
                                         : 0;
    return source->position = base + offset;
}

static toff_t on_size(thandle_t handle) {
    return ((Source *)handle)->file.size;
}

static int on_close(thandle_t handle) {
    (void)handle;
    return 0;
}

// Claiming a message keeps it off stderr. It may quote the file, so it is not passed on.
static int on_message(TIFF *tiff, void *context, const char *module, const char *format,
                      va_list arguments) {
    (void)tiff, (void)context, (void)module, (void)format, (void)arguments;
    return 1;
}

static TIFF *open_source(Source *source, TIFFOpenOptions *options,
                         const FacedDecodeOptions *limits) {
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
    // A small file can declare vast tables and strips.
    int64_t pixels = limits ? FACED_MIN(limits->max_pixels, INT32_MAX) : 0;
    TIFFOpenOptionsSetMaxSingleMemAlloc(
        options, (tmsize_t)(MAX_PIXEL_SIZE * pixels + source->file.size + SPARE_BYTES));
    // Nothing is written in mode "r", but libtiff wants a function there too.
    return TIFFClientOpenExt("", "r", source, on_read, on_read, on_seek, on_close, on_size, NULL,
                             NULL, options);
}

// libtiff packs pixels into words, and multiplies colours, but not greys, by their alpha.
static void unpack(FacedImage *image, bool multiplied) {
    size_t count = (size_t)image->width * (size_t)image->height;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = ((const uint32_t *)image->pixels)[i], alpha = TIFFGetA(word);
        uint32_t colours[3] = {TIFFGetR(word), TIFFGetG(word), TIFFGetB(word)};
        for (int c = 0; c < 3; c++) {
            if (multiplied && alpha > 0 && alpha < 255)
                colours[c] = FACED_MIN((colours[c] * 255 + alpha / 2) / alpha, 255);
            image->pixels[4 * i + c] = (uint8_t)colours[c];
        }
        image->pixels[4 * i + 3] = (uint8_t)alpha;
    }
}

// Tiles may overhang the image and pixels may have any number of samples, so the limit on pixels
// alone does not bound the work.
static bool is_mostly_padding(TIFF *tiff, uint64_t pixels) {
    double bytes = TIFFIsTiled(tiff) ? (double)TIFFTileSize64(tiff) * TIFFNumberOfTiles(tiff)
                                     : (double)TIFFStripSize64(tiff) * TIFFNumberOfStrips(tiff);
    return bytes > (double)(4 * MAX_PIXEL_SIZE * pixels + SPARE_BYTES);
}

static bool read_pixels(FacedReading *reading, TIFF *tiff, uint32_t width, uint32_t height) {
    if (is_mostly_padding(tiff, (uint64_t)width * height))
        return faced_reading_rare_variant(reading, "far more data than its pixels need");
    char variant[1024];
    TIFFRGBAImage reader;
    if (!TIFFRGBAImageBegin(&reader, tiff, true, variant))
        return faced_reading_rare_variant(reading, variant);
    reader.req_orientation = reader.orientation; // libtiff can flip, but not turn
    bool ok = faced_reading_allocate_canvas(reading, (int)width, (int)height) &&
              (TIFFRGBAImageGet(&reader, (uint32_t *)reading->image.pixels, width, height) ||
               faced_reading_damaged(reading, "its pixels cannot be decoded"));
    if (ok)
        unpack(&reading->image, reader.photometric == PHOTOMETRIC_RGB);
    TIFFRGBAImageEnd(&reader);
    return ok;
}

static bool read_page(FacedReading *reading, TIFF *tiff) {
    uint32_t width = 0, height = 0;
    uint16_t orientation = 0;
    uint8_t *version;
    // What libtiff would find in a raw file is its thumbnail.
    if (TIFFGetField(tiff, TIFFTAG_DNGVERSION, &version))
        return faced_reading_rare_variant(reading, "DNG camera raw");
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    reading->orientation = orientation;
    return faced_reading_measure(reading, width, height) &&
           (!reading->options || read_pixels(reading, tiff, width, height));
}

bool faced_read_tiff(FacedReading *reading) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return faced_out_of_memory(reading->error);
    Source source = {.file = reading->file};
    TIFF *tiff = open_source(&source, options, reading->options);
    TIFFOpenOptionsFree(options);
    if (!tiff)
        return faced_reading_damaged(reading, "its directory cannot be read");
    bool ok = read_page(reading, tiff);
    TIFFClose(tiff);
    return ok;
}
