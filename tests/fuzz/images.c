// Recognising and decoding images. Only our own readers give the fuzzer coverage to steer by.
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/image_files.h"

enum { MAX_PIXELS = 1 << 16 };

static void seed_image(void) {
    FacedImage image = smooth_image(9, 7, 3);
    for (int i = 0; i < IMAGE_WRITER_COUNT; i++) {
        FacedBuffer file = {0};
        image_writers[i].write(&image, &file);
        add_seed(faced_buffer_bytes(&file));
        faced_buffer_free(&file);
    }
    faced_image_free(&image);
    add_text_seed("P2\n# a\n2 2\n15\n0 5\n10 15\n");
    add_text_seed("P3 1 1 65535 1 2 3");
    add_text_seed("P5 2 1 1000\n\1\2\3\4");
    add_seed(linked_heif);
    // A TIFF whose one tag lists a child directory, as in camera raw.
    static const uint8_t raw[] = "II*\0\x08\0\0\0\1\0\x4a\1\4\0\1\0\0\0\x08\0\0\0";
    add_seed((FacedBytes){raw, sizeof raw});
}

static void decode(FacedBytes input, FacedDecodeOptions options) {
    FacedImage image;
    FacedImageInfo info;
    FacedError error;
    if (!faced_image_decode(input, &options, &image, &info, &error)) {
        require_explained(&error);
        return;
    }
    size_t pixels = (size_t)image.width * (size_t)image.height;
    require(pixels > 0 && pixels <= MAX_PIXELS && image.channels == options.channels);
    require(options.min_width ||
            (image.width == info.part.width && image.height == info.part.height));
    free(copy_input((FacedBytes){image.pixels, pixels * (size_t)image.channels}));
    faced_image_free(&image);
}

static void run_image(FacedBytes input) {
    FacedImageInfo info;
    FacedError error;
    if (!faced_image_read_header(input, &info, &error)) {
        require_explained(&error);
    } else if (faced_image_is_jpeg(input)) {
        const FacedBox middle = {info.width / 2, info.height / 2, info.width / 4 + 1,
                                 info.height / 4 + 1};
        const int min_width = info.width >> input.size % 3;
        decode(input, (FacedDecodeOptions){3, MAX_PIXELS, min_width, .part = middle});
    }
    decode(input, (FacedDecodeOptions){.channels = 3, .max_pixels = MAX_PIXELS});
    decode(input, (FacedDecodeOptions){1, MAX_PIXELS, .min_width = 2, .min_height = 2});
}

const FuzzTarget image_target = {"image", seed_image, run_image};
