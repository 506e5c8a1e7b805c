// TIFF, on libtiff's RGBA interface. A file of several pages gives its first full picture.
#include "core/image/formats/formats.h"

#include <stdio.h>
#include <tiffio.h>

enum { MAX_PIXEL_SIZE = 8, SPARE_BYTES = 4 << 20, MAX_THUMBNAILS = 8 };

typedef struct {
    FacedBytes file;
    uint64_t position;
} Source;

// libtiff hands each strip or tile to a `put` function, which we may wrap.
typedef struct {
    TIFFRGBAImage rgba; // first, since it is all that those functions are given
    FacedReading *reading;
    tileContigRoutine put_pixels;
    tileSeparateRoutine put_planes;
} Reader;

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

// Without a mapping, libtiff 4.5 refuses uncompressed tiles that are not whole kilobytes.
static int on_map(thandle_t handle, void **data, toff_t *size) {
    Source *source = handle;
    *data = (void *)source->file.data;
    *size = source->file.size;
    return true;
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
    return TIFFClientOpenExt("", "r", source, on_read, on_read, on_seek, on_close, on_size, on_map,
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

// One channel, whose samples lie `step` apart.
static void stretch(FacedDepth *depth, void *channel, size_t step, size_t count) {
    uint16_t *samples = channel;
    for (size_t i = 0; i < count; i++)
        samples[i * step] = faced_depth_stretch(depth, samples[i * step]);
}

// Row by row, because libtiff 4.5 miscounts the `skew` unused pixels after a row of 16-bit grey.
static void put_deep_pixels(TIFFRGBAImage *rgba, uint32_t *to, uint32_t x, uint32_t y,
                            uint32_t width, uint32_t height, int32_t skew, int32_t to_skew,
                            uint8_t *samples) {
    Reader *reader = (Reader *)rgba;
    size_t colours = rgba->photometric == PHOTOMETRIC_RGB ? 3 : 1, step = rgba->samplesperpixel;
    for (int64_t i = 0; i < height; i++) {
        uint8_t *row = samples + 2 * step * i * ((int64_t)width + skew);
        for (size_t c = 0; c < FACED_MIN(colours + 1, step); c++)
            stretch(c < colours ? &reader->reading->colour : &reader->reading->alpha, row + 2 * c,
                    step, width);
        reader->put_pixels(rgba, to + i * ((int64_t)width + to_skew), x, y + i, width, 1, 0, 0,
                           row);
    }
}

static void put_deep_planes(TIFFRGBAImage *rgba, uint32_t *to, uint32_t x, uint32_t y,
                            uint32_t width, uint32_t height, int32_t skew, int32_t to_skew,
                            uint8_t *red, uint8_t *green, uint8_t *blue, uint8_t *alpha) {
    Reader *reader = (Reader *)rgba;
    uint8_t *planes[] = {red, green, blue};
    for (int64_t i = 0; i < height; i++) {
        int64_t row = 2 * i * ((int64_t)width + skew);
        for (int c = 0; c < (green == red ? 1 : 3); c++) // grey comes as one plane, three times
            stretch(&reader->reading->colour, planes[c] + row, 1, width);
        if (alpha)
            stretch(&reader->reading->alpha, alpha + row, 1, width);
    }
    reader->put_planes(rgba, to, x, y, width, height, skew, to_skew, red, green, blue, alpha);
}

static void watch_depth(Reader *reader) {
    TIFFRGBAImage *rgba = &reader->rgba;
    if (rgba->bitspersample != 16 || rgba->photometric > PHOTOMETRIC_RGB) // not grey or RGB
        return;
    if (rgba->isContig) {
        reader->put_pixels = rgba->put.contig;
        rgba->put.contig = put_deep_pixels;
    } else {
        reader->put_planes = rgba->put.separate;
        rgba->put.separate = put_deep_planes;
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
    Reader reader = {.reading = reading};
    TIFFRGBAImage *rgba = &reader.rgba;
    if (!TIFFRGBAImageBegin(rgba, tiff, true, variant))
        return faced_reading_rare_variant(reading, variant);
    rgba->req_orientation = rgba->orientation; // libtiff can flip, but not turn
    watch_depth(&reader);
    bool ok = faced_reading_allocate_canvas(reading, (int)width, (int)height) &&
              (TIFFRGBAImageGet(rgba, (uint32_t *)reading->image.pixels, width, height) ||
               faced_reading_damaged(reading, "its pixels cannot be decoded"));
    if (ok)
        unpack(&reading->image, rgba->photometric == PHOTOMETRIC_RGB);
    TIFFRGBAImageEnd(rgba);
    return ok;
}

static bool skip_thumbnails(TIFF *tiff) {
    for (int page = 0; page <= MAX_THUMBNAILS; page++) {
        uint32_t kind = 0;
        TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
        if (!(kind & FILETYPE_REDUCEDIMAGE))
            return true;
        if (!TIFFReadDirectory(tiff))
            break;
    }
    return false;
}

static bool read_page(FacedReading *reading, TIFF *tiff) {
    uint32_t width = 0, height = 0;
    uint16_t orientation = 0;
    if (!skip_thumbnails(tiff))
        return faced_reading_rare_variant(reading, "only a thumbnail, as in a camera raw file");
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
    reading->orientation = orientation;
    if (!faced_reading_measure(reading, width, height))
        return false;
    // libtiff holds a whole strip or tile, which may be the whole image.
    uint64_t piece = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    reading->pixel_memory += (int)FACED_MIN(
        piece / width / height, (uint64_t)(FACED_MOST_PIXEL_MEMORY - reading->pixel_memory));
    return !reading->options || read_pixels(reading, tiff, width, height);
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
