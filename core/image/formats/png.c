// PNG, on libpng. Samples are taken as stored: gamma and colour profiles are left aside.
// On x86-64, the rows of the plain kind that photos have are read by png_rows.c.
#include "core/image/formats/formats.h"
#include "core/image/formats/png_chunks.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    FacedReading *reading;
    FacedBytes unread;
    bool out_of_memory;
} Source;

static void on_error(png_structp png, const char *cause) {
    Source *source = png_get_error_ptr(png);
    (void)(source->out_of_memory ? faced_out_of_memory(source->reading->error)
                                 : faced_reading_damaged(source->reading, cause));
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *cause) {
    (void)png, (void)cause;
}

// Notes a failure, which libpng would report like any damage to the file.
static void *on_allocate(png_structp png, png_alloc_size_t size) {
    void *memory = malloc(size);
    if (!memory)
        ((Source *)png_get_mem_ptr(png))->out_of_memory = true;
    return memory;
}

static void on_read(png_structp png, png_bytep destination, size_t size) {
    Source *source = png_get_io_ptr(png);
    if (!faced_bytes_take(&source->unread, destination, size))
        png_error(png, "it ends early");
}

// The EXIF chunk may follow the pixels, where libpng would find it only after decoding them.
static bool take_exif(FacedReading *reading) {
    FacedBytes chunks = png_chunks(reading->file);
    for (PngChunk chunk; take_chunk(&chunks, &chunk);)
        if (chunk_is(&chunk, "eXIf"))
            return faced_reading_take_exif(reading, chunk.content);
    return true;
}

// From 16 bits to 8, in place.
static void on_deep_row(png_structp png, png_row_infop row, png_bytep samples) {
    FacedReading *reading = png_get_user_transform_ptr(png);
    int alpha = row->color_type & PNG_COLOR_MASK_ALPHA ? row->channels - 1 : -1;
    for (size_t x = 0, i = 0; x < row->width; x++)
        for (int c = 0; c < row->channels; c++, i++) {
            FacedDepth *depth = c == alpha ? &reading->alpha : &reading->colour;
            unsigned sample = faced_depth_stretch(depth, png_get_uint_16(samples + 2 * i));
            samples[i] = (uint8_t)((sample + 128) / 257);
        }
}

static bool read_pixels(FacedReading *reading, png_structp png, png_infop header) {
#ifdef __x86_64__
    const bool plain = png_get_bit_depth(png, header) == 8 &&
                       png_get_interlace_type(png, header) == PNG_INTERLACE_NONE &&
                       png_get_color_type(png, header) != PNG_COLOR_TYPE_PALETTE &&
                       !png_get_valid(png, header, PNG_INFO_tRNS);
#endif
    png_set_expand(png);
    if (png_get_bit_depth(png, header) == 16) {
        png_set_read_user_transform_fn(png, on_deep_row);
        png_set_user_transform_info(png, reading, 8, 0);
    }
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, header);
    FacedImage *image = &reading->image;
    if (!faced_image_allocate(image, (int)png_get_image_width(png, header),
                              (int)png_get_image_height(png, header), png_get_channels(png, header),
                              reading->error))
        return false;
#ifdef __x86_64__
    if (plain)
        return faced_png_read_rows(reading);
#endif
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < image->height; y++)
            png_read_row(png, faced_image_row(image, y), NULL);
    png_read_end(png, NULL);
    return true;
}

static bool try_read(Source *source, png_structp png, png_infop header) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, source, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // ours give a better message
    // Skips text and profiles, which are compressed and so could be of any size.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, header);
    FacedReading *reading = source->reading;
    return take_exif(reading) &&
           faced_reading_measure(reading, png_get_image_width(png, header),
                                 png_get_image_height(png, header)) &&
           (!reading->options || read_pixels(reading, png, header));
}

bool faced_read_png(FacedReading *reading) {
    Source source = {.reading = reading, .unread = reading->file};
    png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &source, on_error, on_warning,
                                               &source, on_allocate, NULL);
    png_infop header = png_create_info_struct(png);
    bool ok = header ? try_read(&source, png, header) : faced_out_of_memory(reading->error);
    png_destroy_read_struct(&png, &header, NULL);
    return ok;
}

bool faced_image_encode_png(const FacedImage *image, FacedBuffer *file, FacedError *error) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)image->width,
                     .height = (png_uint_32)image->height,
                     .format = image->channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    if (!faced_buffer_reserve(file, size, error))
        return false;
    if (!png_image_write_to_memory(&png, file->data + file->size, &size, 0, image->pixels, 0, NULL))
        return faced_out_of_memory(error);
    file->size += size;
    return true;
}
