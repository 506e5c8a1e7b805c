// Resizing with a triangle filter that widens as the image shrinks, so that no pixel is skipped:
//
//   out[i] = sum_j w_ij in[j] / sum_j w_ij
//   w_ij   = max(0, 1 - |j + 1/2 - (i + 1/2) s| / max(s, 1))
//
// along each axis, where s is the source's length over the result's. This is Pillow's BILINEAR,
// but nothing is rounded between the axes. Rows are blended first, as that pass vectorises fully.
#include "core/image/formats/formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VECTOR = 4, CACHE_LINE_FLOATS = 16 };
typedef float Vector __attribute__((vector_size(VECTOR * sizeof(float)), aligned(sizeof(float))));

// The source pixels that one output pixel draws on.
typedef struct {
    int first, count;
} Taps;

typedef struct {
    Taps *taps;
    float *weights; // `stride` for each output pixel, padded with zeros
    size_t stride;  // a multiple of VECTOR
} Filter;

static Taps weigh(double centre, double radius, int length, float *weights) {
    int first = FACED_MAX((int)(centre - radius + 0.5), 0);
    int count = FACED_MIN((int)(centre + radius + 0.5), length) - first;
    float total = 0;
    for (int j = 0; j < count; j++)
        total += weights[j] = (float)(radius - fabs(first + j + 0.5 - centre));
    for (int j = 0; j < count; j++)
        weights[j] /= total;
    return (Taps){first, count};
}

static bool make_filter(Filter *filter, int from, int to, FacedError *error) {
    double scale = (double)from / to, radius = fmax(scale, 1);
    filter->stride = ((size_t)(2 * radius) / VECTOR + 1) * VECTOR;
    filter->taps = calloc((size_t)to, sizeof *filter->taps);
    filter->weights = calloc((size_t)to * filter->stride, sizeof *filter->weights);
    if (!filter->taps || !filter->weights)
        return faced_out_of_memory(error);
    for (int i = 0; i < to; i++)
        filter->taps[i] =
            weigh((i + 0.5) * scale, radius, from, filter->weights + i * filter->stride);
    return true;
}

static void free_filter(Filter *filter) {
    free(filter->taps);
    free(filter->weights);
}

// A part of an image, whose rows are `pitch` bytes apart.
typedef struct {
    const uint8_t *pixels;
    size_t row_size, pitch;
} Rows;

// Takes two rows at a time, to halve the traffic to `line`. An odd last row pairs with padding.
FACED_VECTORISED static void blend_rows(Rows source, Taps taps, const float *weights,
                                        float *restrict line) {
    const size_t size = source.row_size;
    memset(line, 0, size * sizeof *line);
    for (int j = 0; j < taps.count; j += 2) {
        const uint8_t *upper = source.pixels + (size_t)(taps.first + j) * source.pitch;
        const uint8_t *lower = j + 1 < taps.count ? upper + source.pitch : upper;
        float upper_weight = weights[j], lower_weight = weights[j + 1];
        for (size_t x = 0; x < size; x++)
            line[x] += upper_weight * upper[x] + lower_weight * lower[x];
    }
}

// A vector holds neighbouring pixels.
FACED_VECTORISED static void blend_grey(const float *line, Filter filter, int width,
                                        float *restrict blended) {
    for (int x = 0; x < width; x++, filter.weights += filter.stride) {
        const float *pixels = line + filter.taps[x].first;
        Vector sum = {0};
        for (size_t j = 0; j < filter.stride; j += VECTOR)
            sum += *(const Vector *)(pixels + j) * *(const Vector *)(filter.weights + j);
        blended[x] = (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
}

// A vector holds red, green, blue and a spare that the next pixel overwrites.
FACED_VECTORISED static void blend_rgb(const float *line, Filter filter, int width,
                                       float *restrict blended) {
    for (int x = 0; x < width; x++, filter.weights += filter.stride) {
        const float *pixel = line + 3 * filter.taps[x].first;
        Vector sum = {0};
        for (int j = 0; j < filter.taps[x].count; j += 2, pixel += 6)
            sum += *(const Vector *)pixel * filter.weights[j] +
                   *(const Vector *)(pixel + 3) * filter.weights[j + 1];
        *(Vector *)(blended + 3 * x) = sum;
    }
}

FACED_VECTORISED static void round_row(const float *blended, size_t size, uint8_t *restrict row) {
    for (size_t x = 0; x < size; x++)
        row[x] = (uint8_t)(int)(blended[x] + 0.5f);
}

typedef struct {
    Rows source;
    const FacedImage *resized;
    Filter across, down;
    size_t bands;
    // For each band, a line of the source and one of the result. Both end in padding, which whole
    // vectors may read or write.
    float *lines;
    size_t source_line, both_lines;
} Resizing;

static void resize_band(void *context, size_t band) {
    const Resizing *work = context;
    const FacedImage *resized = work->resized;
    float *line = work->lines + band * work->both_lines, *blended = line + work->source_line;
    const size_t height = resized->height;
    for (size_t y = height * band / work->bands; y < height * (band + 1) / work->bands; y++) {
        blend_rows(work->source, work->down.taps[y], work->down.weights + y * work->down.stride,
                   line);
        (resized->channels == 1 ? blend_grey : blend_rgb)(line, work->across, resized->width,
                                                          blended);
        round_row(blended, faced_image_row_size(resized), faced_image_row(resized, (int)y));
    }
}

bool faced_image_resize_part(const FacedImage *source, FacedBox part, int width, int height,
                             FacedPool *pool, FacedImage *resized, FacedError *error) {
    if (!faced_image_allocate(resized, width, height, source->channels, error))
        return false;
    const size_t channels = source->channels;
    const Rows rows = {faced_image_row(source, part.y) + part.x * channels, part.width * channels,
                       faced_image_row_size(source)};
    if (width == part.width && height == part.height) {
        for (int y = 0; y < height; y++)
            memcpy(faced_image_row(resized, y), rows.pixels + y * rows.pitch, rows.row_size);
        return true;
    }
    Resizing work = {.source = rows, .resized = resized, .bands = faced_pool_size(pool)};
    bool ok = make_filter(&work.across, part.width, width, error) &&
              make_filter(&work.down, part.height, height, error);
    work.source_line = rows.row_size + work.across.stride + VECTOR;
    work.both_lines = work.source_line + faced_image_row_size(resized) + CACHE_LINE_FLOATS;
    ok = ok && ((work.lines = calloc(work.bands * work.both_lines, sizeof(float))) ||
                faced_out_of_memory(error));
    if (ok)
        faced_pool_run(pool, work.bands, resize_band, &work);
    free(work.lines);
    free_filter(&work.across);
    free_filter(&work.down);
    if (!ok)
        faced_image_free(resized);
    return ok;
}

bool faced_image_resize(const FacedImage *source, int width, int height, FacedPool *pool,
                        FacedImage *resized, FacedError *error) {
    const FacedBox all = {0, 0, source->width, source->height};
    return faced_image_resize_part(source, all, width, height, pool, resized, error);
}
