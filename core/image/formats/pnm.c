// PGM and PPM: three numbers in text, then the samples in binary (P5, P6) or text (P2, P3).
// Most face data sets come as 8-bit binary PGM, which needs no more than a copy.
#include "core/image/formats/formats.h"

#include <limits.h>

typedef struct {
    FacedBytes unread;
    bool binary;
    int64_t white; // the largest sample
} Samples;

static int next_byte(FacedBytes *text) {
    if (text->size == 0)
        return -1;
    text->size--;
    return *text->data++;
}

// A comment counts as the line break that ends it.
static int next_character(FacedBytes *text) {
    int character = next_byte(text);
    if (character == '#')
        while (character != '\n' && character != '\r' && character != -1)
            character = next_byte(text);
    return character;
}

static bool is_space(int character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

// Also takes the one space that ends the number. -1 if there is no number.
static int64_t next_number(FacedBytes *text) {
    int character = next_character(text);
    while (is_space(character))
        character = next_character(text);
    int64_t number = -1;
    for (; character >= '0' && character <= '9' && number <= INT_MAX;
         character = next_character(text))
        number = FACED_MAX(number, 0) * 10 + (character - '0');
    return is_space(character) || character == -1 ? number : -1;
}

static int64_t next_sample(Samples *samples) {
    if (!samples->binary)
        return next_number(&samples->unread);
    int high = samples->white > 255 ? next_byte(&samples->unread) : 0;
    int low = next_byte(&samples->unread);
    return low < 0 ? -1 : high * 256 + low;
}

static bool read_samples(FacedReading *reading, Samples *samples) {
    FacedImage *image = &reading->image;
    size_t count = faced_image_row_size(image) * (size_t)image->height;
    if (samples->binary && samples->white == 255)
        return faced_bytes_take(&samples->unread, image->pixels, count) ||
               faced_reading_damaged(reading, "it ends early");
    for (size_t i = 0; i < count; i++) {
        int64_t sample = next_sample(samples);
        if (sample < 0 || sample > samples->white)
            return faced_reading_damaged(reading, "a sample is missing or out of range");
        if (samples->white == UINT16_MAX)
            sample = faced_depth_stretch(&reading->colour, (unsigned)sample);
        image->pixels[i] = (uint8_t)((sample * 255 + samples->white / 2) / samples->white);
    }
    return true;
}

bool faced_read_pnm(FacedReading *reading) {
    char kind = (char)reading->file.data[1];
    Samples samples = {.unread = {reading->file.data + 2, reading->file.size - 2},
                       .binary = kind == '5' || kind == '6'};
    int64_t width = next_number(&samples.unread);
    int64_t height = next_number(&samples.unread);
    samples.white = next_number(&samples.unread);
    if (samples.white < 1 || samples.white > UINT16_MAX)
        return faced_reading_damaged(reading, "its header is malformed");
    if (!faced_reading_measure(reading, width, height))
        return false;
    int channels = kind == '2' || kind == '5' ? 1 : 3;
    return !reading->options || (faced_image_allocate(&reading->image, (int)width, (int)height,
                                                      channels, reading->error) &&
                                 read_samples(reading, &samples));
}
