// BMP without compression: a header, a palette or colour masks, then rows padded to four bytes.
// No small library will do: Leptonica 1.82 gives wrong colours for ordinary 32-bit files.
#include "core/image/formats/formats.h"

#include <stdlib.h>

// Where the fields lie in the file.
enum {
    PIXELS_START = 10,
    HEADER_SIZE = 14,
    WIDTH = 18,
    HEIGHT = 22,
    DEPTH = 28,
    COMPRESSION = 30,
    MASKS = 54,
};
enum { SMALLEST_HEADER = 40, SMALLEST_HEADER_WITH_ALPHA = 56 };
enum { UNCOMPRESSED, RUN_LENGTH_8, RUN_LENGTH_4, BIT_FIELDS };

typedef struct {
    int depth;         // bits a pixel
    size_t palette;    // where it starts, for a depth up to 8
    uint32_t masks[4]; // of red, green, blue and alpha, for a greater depth
} Layout;

// Little-endian, and zero past the end of the file.
static uint32_t number_at(FacedBytes file, size_t offset, int size) {
    uint32_t number = 0;
    if (offset + (size_t)size <= file.size)
        for (int i = 0; i < size; i++)
            number |= (uint32_t)file.data[offset + i] << 8 * i;
    return number;
}

static const char *rare_variant(FacedBytes file) {
    uint32_t compression = number_at(file, COMPRESSION, 4), depth = number_at(file, DEPTH, 2);
    if (number_at(file, HEADER_SIZE, 4) < SMALLEST_HEADER)
        return "an OS/2 header";
    if (compression == RUN_LENGTH_8 || compression == RUN_LENGTH_4)
        return "run-length compression";
    if (compression != UNCOMPRESSED && compression != BIT_FIELDS)
        return "an unusual compression";
    bool usual = depth == 1 || depth == 4 || (depth % 8 == 0 && depth >= 8 && depth <= 32);
    return usual ? NULL : "an unusual number of bits a pixel";
}

static Layout layout_of(FacedBytes file) {
    size_t header_size = number_at(file, HEADER_SIZE, 4);
    int depth = (int)number_at(file, DEPTH, 2);
    Layout layout = depth == 16 ? (Layout){.masks = {0x7c00, 0x3e0, 0x1f}}
                                : (Layout){.masks = {0xff0000, 0xff00, 0xff}};
    layout.depth = depth;
    layout.palette = HEADER_SIZE + header_size;
    if (number_at(file, COMPRESSION, 4) == BIT_FIELDS)
        for (int c = 0; c < (header_size >= SMALLEST_HEADER_WITH_ALPHA ? 4 : 3); c++)
            layout.masks[c] = number_at(file, MASKS + 4 * c, 4);
    return layout;
}

static uint32_t colour_at(FacedBytes file, const Layout *layout, size_t row, int x) {
    int bit = x * layout->depth;
    if (layout->depth > 8)
        return number_at(file, row + bit / 8, layout->depth / 8);
    size_t index = (uint8_t)(file.data[row + bit / 8] << bit % 8) >> (8 - layout->depth);
    return number_at(file, layout->palette + 4 * index, 3);
}

static void read_row(FacedBytes file, const Layout *layout, size_t row, FacedImage line) {
    float scales[4];
    for (int c = 0; c < 4; c++)
        scales[c] = layout->masks[c] ? 255.0f / (float)layout->masks[c] : 0;
    for (int x = 0; x < line.width; x++) {
        uint32_t colour = colour_at(file, layout, row, x);
        for (int c = 0; c < line.channels; c++)
            *line.pixels++ = (uint8_t)((float)(colour & layout->masks[c]) * scales[c] + 0.5f);
    }
}

static bool read_pixels(FacedReading *reading, bool top_first) {
    FacedBytes file = reading->file;
    Layout layout = layout_of(file);
    int width = reading->info.width, height = reading->info.height;
    size_t start = number_at(file, PIXELS_START, 4);
    size_t stride = (size_t)(width * layout.depth + 31) / 32 * 4;
    if (start + stride * (size_t)height > file.size)
        return faced_reading_damaged(reading, "it ends early");
    int channels = layout.masks[3] ? 4 : 3;
    if (!faced_image_allocate(&reading->image, width, height, channels, reading->error))
        return false;
    for (int y = 0; y < height; y++)
        read_row(file, &layout, start + stride * (size_t)(top_first ? y : height - 1 - y),
                 (FacedImage){width, 1, channels, faced_image_row(&reading->image, y)});
    return true;
}

bool faced_read_bmp(FacedReading *reading) {
    FacedBytes file = reading->file;
    if (file.size < HEADER_SIZE + SMALLEST_HEADER)
        return faced_reading_damaged(reading, "it ends early");
    const char *variant = rare_variant(file);
    if (variant)
        return faced_reading_rare_variant(reading, variant);
    int32_t height = (int32_t)number_at(file, HEIGHT, 4); // negative when the top row is first
    return faced_reading_measure(reading, (int32_t)number_at(file, WIDTH, 4), llabs(height)) &&
           (!reading->options || read_pixels(reading, height < 0));
}
