#include "tests/unit/support/image_files.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#include <gif_lib.h>
#include <jpeglib.h>
#include <tiffio.h>
#include <webp/encode.h>

static size_t sample_count(const FacedImage *image) {
    return (size_t)image->width * image->height * image->channels;
}

static FacedImage new_image(int width, int height, int channels) {
    FacedImage image;
    assert_true(faced_image_allocate(&image, width, height, channels, &(FacedError){0}));
    return image;
}

FacedImage noise_image(FacedRandom *random, int max_side, int channels, int levels) {
    int width = 1 + (int)faced_random_below(random, max_side);
    FacedImage image = new_image(width, 1 + (int)faced_random_below(random, max_side), channels);
    for (size_t i = 0; i < sample_count(&image); i++)
        image.pixels[i] = faced_random_below(random, levels) * 255 / (levels - 1);
    return image;
}

FacedImage smooth_image(int width, int height, int channels) {
    FacedImage image = new_image(width, height, channels);
    uint8_t *sample = image.pixels;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int c = 0; c < channels; c++)
                *sample++ = 20 + 30 * c + 100 * x / width + (60 - 20 * c) * y / height;
    return image;
}

int image_difference(const FacedImage *a, const FacedImage *b) {
    assert_int_equal(a->width, b->width);
    assert_int_equal(a->height, b->height);
    assert_int_equal(a->channels, b->channels);
    int largest = 0;
    for (size_t i = 0; i < sample_count(a); i++)
        if (abs(a->pixels[i] - b->pixels[i]) > largest)
            largest = abs(a->pixels[i] - b->pixels[i]);
    return largest;
}

static void append(FacedBuffer *file, const void *data, size_t size) {
    assert_true(faced_buffer_append(file, data, size, &(FacedError){0}));
}

static void write_jpeg(const FacedImage *image, FacedBuffer *file) {
    assert_true(faced_image_encode_jpeg(image, 95, file, &(FacedError){0}));
}

static void write_progressive_jpeg(const FacedImage *image, FacedBuffer *file) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&codec);
    uint8_t *data = NULL;
    unsigned long size = 0;
    jpeg_mem_dest(&codec, &data, &size);
    codec.image_width = image->width;
    codec.image_height = image->height;
    codec.input_components = 3;
    codec.in_color_space = JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, 95, TRUE);
    jpeg_simple_progression(&codec);
    jpeg_start_compress(&codec, TRUE);
    for (size_t y = 0; y < codec.image_height; y++)
        jpeg_write_scanlines(&codec, &(JSAMPROW){image->pixels + y * image->width * 3}, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    append(file, data, size);
    free(data);
}

static void write_png(const FacedImage *image, FacedBuffer *file) {
    assert_true(faced_image_encode_png(image, file, &(FacedError){0}));
}

static void write_ppm(const FacedImage *image, FacedBuffer *file) {
    char header[40];
    append(file, header,
           snprintf(header, sizeof header, "P6\n%d %d\n255\n", image->width, image->height));
    append(file, image->pixels, sample_count(image));
}

static void write_bmp(const FacedImage *image, FacedBuffer *file) {
    uint32_t header[13] = {0, 0, 54, 40, image->width, image->height, 1 | 24 << 16};
    append(file, "BM", 2);
    append(file, header, sizeof header);
    for (int y = image->height - 1; y >= 0; y--) {
        const uint8_t *pixel = image->pixels + 3 * y * image->width;
        for (int x = 0; x < image->width; x++, pixel += 3)
            append(file, (uint8_t[]){pixel[2], pixel[1], pixel[0]}, 3);
        append(file, "\0\0\0", image->width % 4);
    }
}

static void write_webp(const FacedImage *image, FacedBuffer *file) {
    uint8_t *data;
    size_t size =
        WebPEncodeLosslessRGB(image->pixels, image->width, image->height, 3 * image->width, &data);
    append(file, data, size);
    WebPFree(data);
}

static int on_gif_write(GifFileType *gif, const GifByteType *data, int size) {
    append(gif->UserData, data, size);
    return size;
}

// With two bits for each of red, green and blue.
static void write_gif(const FacedImage *image, FacedBuffer *file) {
    GifColorType colours[64];
    for (int i = 0; i < 64; i++)
        colours[i] = (GifColorType){i / 16 * 85, i / 4 % 4 * 85, i % 4 * 85};
    ColorMapObject palette = {.ColorCount = 64, .BitsPerPixel = 6, .Colors = colours};
    int code;
    GifFileType *gif = EGifOpen(file, on_gif_write, &code);
    assert_true(EGifPutScreenDesc(gif, image->width, image->height, 6, 0, &palette));
    assert_true(EGifPutImageDesc(gif, 0, 0, image->width, image->height, false, NULL));
    for (const uint8_t *rgb = image->pixels; rgb < image->pixels + sample_count(image); rgb += 3)
        assert_true(EGifPutPixel(gif, rgb[0] / 85 * 16 + rgb[1] / 85 * 4 + rgb[2] / 85));
    assert_true(EGifCloseFile(gif, &code));
}

static void write_tiff(const FacedImage *image, FacedBuffer *file) {
    int memory = memfd_create("tiff", 0);
    TIFF *tiff = TIFFFdOpen(dup(memory), "", "w");
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, image->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, image->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 3);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    assert_true(TIFFWriteEncodedStrip(tiff, 0, image->pixels, sample_count(image)) > 0);
    TIFFClose(tiff);
    char block[4096];
    lseek(memory, 0, SEEK_SET);
    for (ssize_t size; (size = read(memory, block, sizeof block)) > 0;)
        append(file, block, size);
    close(memory);
}

const ImageWriter image_writers[IMAGE_WRITER_COUNT] = {
    {"JPEG", false, write_jpeg}, {"PNG", true, write_png},
    {"PPM", true, write_ppm},    {"BMP", true, write_bmp},
    {"WebP", true, write_webp},  {"GIF", true, write_gif},
    {"TIFF", true, write_tiff},  {"JPEG", false, write_progressive_jpeg},
};

// clang-format off
static const uint8_t linked_boxes[] =
    "\0\0\0\x18" "ftyp" "heic" "\0\0\0\0" "mif1" "heic"
    "\0\0\x01\x66" "meta" "\0\0\0\0"
        "\0\0\0\x0e" "pitm" "\0\0\0\0" "\0\2"
        "\0\0\0\x4a" "iinf" "\0\0\0\0" "\0\3"
            "\0\0\0\x14" "infe" "\2\0\0\0" "\0\1" "\0\0" "hvc1"
            "\0\0\0\x14" "infe" "\2\0\0\0" "\0\2" "\0\0" "grid"
            "\0\0\0\x14" "infe" "\2\0\0\0" "\0\3" "\0\0" "tmap"
        "\0\0\0\x30" "iloc" "\1\0\0\0" "\x44\0" "\0\2"
            "\0\1" "\0\0" "\0\0" "\0\1" "\0\0\x01\x86" "\0\0\0\4"
            "\0\2" "\0\1" "\0\0" "\0\1" "\0\0\0\0" "\0\0\0\x08"
        "\0\0\0\x78" "iprp"
            "\0\0\0\x55" "ipco"
                "\0\0\0\x14" "ispe" "\0\0\0\0" "\0\0\0\x40" "\0\0\0\x40"
                "\0\0\0\x14" "ispe" "\0\0\0\0" "\0\0\0\x64" "\0\0\0\x3c"
                "\0\0\0\x09" "hvcC" "\1"
                "\0\0\0\x13" "colr" "nclx" "\0\1" "\0\1" "\0\x09" "\x80"
                "\0\0\0\x09" "irot" "\3"
            "\0\0\0\x1b" "ipma" "\0\0\0\0" "\0\0\0\2" "\0\1" "\2\1\x83" "\0\2" "\3\2\4\x85"
        "\0\0\0\x4a" "iref" "\0\0\0\0"
            "\0\0\0\x10" "dimg" "\0\2" "\0\2" "\0\1\0\1"
            "\0\0\0\x10" "auxl" "\0\4" "\0\2" "\0\2\0\3"
            "\0\0\0\x10" "cdsc" "\0\5" "\0\2" "\0\3\0\2"
            "\0\0\0\x0e" "cdsc" "\0\6" "\0\1" "\0\3"
        "\0\0\0\x10" "idat" "\0\0" "\0\1" "\0\x64" "\0\x3c"
    "\0\0\0\x0c" "mdat" "data";
// clang-format on
const FacedBytes linked_heif = {linked_boxes, sizeof linked_boxes - 1};

FacedBuffer spliced(const FacedBuffer *file, size_t at, const void *bytes, size_t size) {
    FacedBuffer result = {0};
    FacedError error;
    assert_true(faced_buffer_append(&result, file->data, at, &error) &&
                faced_buffer_append(&result, bytes, size, &error) &&
                faced_buffer_append(&result, file->data + at, file->size - at, &error));
    return result;
}

FacedBuffer with_orientation(const FacedBuffer *jpeg, int orientation) {
    char segment[] = "\xff\xe1\0\x22"
                     "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0?\0\0\0\0\0\0";
    *(char *)memchr(segment, '?', sizeof segment) = (char)orientation;
    return spliced(jpeg, 2, segment, sizeof segment - 1);
}

FacedBox random_box(FacedRandom *random, int width, int height) {
    const int x = (int)faced_random_below(random, width),
              y = (int)faced_random_below(random, height);
    return (FacedBox){x, y, 1 + (int)faced_random_below(random, width - x),
                      1 + (int)faced_random_below(random, height - y)};
}
