// From a video codec's planes to RGB (ITU-T H.273). With Y in 0..1 and Cb and Cr in -1/2..1/2,
//
//   R = Y + 2 (1 - Kr) Cr      B = Y + 2 (1 - Kb) Cb      G = (Y - Kr R - Kb B) / (1 - Kr - Kb).
//
// A chroma sample serves each of the pixels that it covers.
#include "core/image/formats/hevc.h"

#include <math.h>

enum {
    IDENTITY = 0,
    BT709 = 1,
    FCC = 4,
    SMPTE240 = 7,
    YCGCO = 8,
    BT2020 = 9,
    BT2020_CONSTANT = 10
};
enum { FRACTION_BITS = 20, RUN = 256 };

// A colour is the sum of its weights times the three samples, and its offset.
typedef struct {
    int32_t weights[3][3], offsets[3];
} Conversion;

typedef struct {
    float rows[3][3];
} Matrix;

static Matrix matrix_of_weights(float red, float blue) {
    const float to_red = 2 * (1 - red), to_blue = 2 * (1 - blue), green = 1 - red - blue;
    return (Matrix){
        {{1, 0, to_red}, {1, -to_blue * blue / green, -to_red * red / green}, {1, to_blue, 0}}};
}

static Matrix matrix_numbered(int number) {
    switch (number) {
    case IDENTITY:
        return (Matrix){{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
    case YCGCO:
        return (Matrix){{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    case BT709:
        return matrix_of_weights(0.2126f, 0.0722f);
    case FCC:
        return matrix_of_weights(0.30f, 0.11f);
    case SMPTE240:
        return matrix_of_weights(0.212f, 0.087f);
    case BT2020:
    case BT2020_CONSTANT:
        return matrix_of_weights(0.2627f, 0.0593f);
    default: // BT.601
        return matrix_of_weights(0.299f, 0.114f);
    }
}

static Conversion conversion_of(const FacedPlanes *planes) {
    const bool grey = !planes->planes[1], full = planes->colours.full_range;
    const int number = grey ? BT709 : planes->colours.matrix, extra_bits = planes->bits - 8;
    const Matrix matrix = matrix_numbered(number);
    Conversion conversion = {0};
    for (int plane = 0; plane < (grey ? 1 : 3); plane++) {
        const bool is_chroma = plane > 0 && number != IDENTITY;
        const int zero = (is_chroma ? 128 : full ? 0 : 16) << extra_bits;
        const int span = full ? (1 << planes->bits) - 1 : (is_chroma ? 224 : 219) << extra_bits;
        for (int c = 0; c < 3; c++) {
            const float weight = matrix.rows[c][plane] * (255 << FRACTION_BITS) / span;
            conversion.weights[c][plane] = (int32_t)lroundf(weight);
            conversion.offsets[c] -= conversion.weights[c][plane] * zero;
        }
    }
    return conversion;
}

// Samples of any depth and spacing, as one number for each pixel.
FACED_INLINED void widen(const uint8_t *row, bool deep, bool halved, int left, int count,
                         uint16_t *restrict samples) {
    const uint16_t *deep_row = (const uint16_t *)row;
    if (halved)
        for (int i = 0; i < (count + 1) / 2; i++)
            samples[2 * i] = samples[2 * i + 1] = deep ? deep_row[left / 2 + i] : row[left / 2 + i];
    else
        for (int i = 0; i < count; i++)
            samples[i] = deep ? deep_row[left + i] : row[left + i];
}

FACED_VECTORISED static void convert_run(const FacedPlanes *planes, Conversion conversion, int y,
                                         int left, int count, uint8_t *restrict rgb) {
    uint16_t samples[3][RUN];
    for (int plane = 0; plane < 3; plane++) {
        const int source = planes->planes[1] ? plane : 0; // a grey picture gives chroma no weight
        const uint8_t *row = planes->planes[source] +
                             planes->strides[source] * (source && planes->half_height ? y / 2 : y);
        widen(row, planes->bits > 8, source && planes->half_width, left, count, samples[plane]);
    }
    for (int i = 0; i < count; i++)
        for (int c = 0; c < 3; c++) {
            // Unsigned, since a damaged picture may hold samples beyond its depth.
            uint32_t sum = conversion.offsets[c] + (1 << (FRACTION_BITS - 1));
            for (int plane = 0; plane < 3; plane++)
                sum += (uint32_t)conversion.weights[c][plane] * samples[plane][i];
            const int32_t level = FACED_MAX((int32_t)sum >> FRACTION_BITS, 0);
            rgb[3 * i + c] = (uint8_t)FACED_MIN(level, 255);
        }
}

void faced_planes_to_rgb(const FacedPlanes *planes, int top, const FacedImage *band) {
    const Conversion conversion = conversion_of(planes);
    for (int y = 0; y < band->height; y++)
        for (int left = 0; left < band->width; left += RUN)
            convert_run(planes, conversion, top + y, left, FACED_MIN(RUN, band->width - left),
                        faced_image_row(band, y) + 3 * (size_t)left);
}
