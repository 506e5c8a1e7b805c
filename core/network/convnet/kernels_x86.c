// The kernels for x86-64, but for the products in multiply_*.c. They work on half a panel at a
// time: the eight floats of an AVX2 register.
#include "core/network/convnet/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>

#define AVX2 __attribute__((target("avx2,fma,prfchw")))

enum { HALF = 8, SIDE = FACED_PATCH_SIDE };

// A FacedEpilogue for eight channels.
typedef struct {
    __m256 bias, limit; // the slope or the ceiling
    enum { LINEAR, LEAKY, CLAMPED } kind;
} Epilogue;

AVX2 static inline __m256 load(const float *values) {
    return _mm256_load_ps(values);
}

AVX2 static inline void store(float *values, __m256 eight) {
    _mm256_store_ps(values, eight);
}

AVX2 static inline Epilogue epilogue_at(const FacedEpilogue *epilogue, size_t channel) {
    const __m256 bias = load(epilogue->bias + channel);
    if (epilogue->slope)
        return (Epilogue){bias, load(epilogue->slope + channel), LEAKY};
    return (Epilogue){bias, _mm256_set1_ps(epilogue->ceiling),
                      epilogue->ceiling > 0 ? CLAMPED : LINEAR};
}

// `sum` has its bias already.
AVX2 static inline __m256 activate(__m256 sum, Epilogue epilogue) {
    if (epilogue.kind == LEAKY)
        return _mm256_blendv_ps(sum, sum * epilogue.limit, sum);
    if (epilogue.kind == CLAMPED)
        return _mm256_min_ps(epilogue.limit, _mm256_max_ps(_mm256_setzero_ps(), sum));
    return sum;
}

// Pixels of one row of the output, and where their vectors go.
typedef struct {
    int x, y, count;
    FacedPanel *vectors;
    size_t pitch;
} Run;

static const FacedPanel *map_row(const FacedMap *map, size_t plane, int y) {
    return map->values + (plane * map->height + y) * map->width;
}

// ---- The first layer's 3 x 3 patches of the image, which are scaled as they are read.

// Outside the canvas is the convolution's own padding.
static float value_at(const FacedStep *step, int x, int y, int colour) {
    const FacedImage *image = step->image;
    if (x < 0 || y < 0 || x >= step->input.width || y >= step->input.height)
        return 0;
    if (x >= image->width || y >= image->height)
        return step->image_port->beyond;
    return image->pixels[3 * ((size_t)y * image->width + x) + colour] *
               step->image_port->gain[colour] +
           step->image_port->offset[colour];
}

static void gather_at_edge(const FacedStep *step, int left, int top, FacedPanel *vector,
                           size_t pitch) {
    FacedPanel patch[FACED_PATCH_PANELS] = {0};
    FACED_UNROLLED
    for (int i = 0; i < SIDE * SIDE; i++)
        for (int colour = 0; colour < 3; colour++) {
            const int at = faced_patch_position(i / SIDE, 3 * (i % SIDE) + colour);
            patch[at / FACED_PANEL][at % FACED_PANEL] =
                value_at(step, left + i % SIDE, top + i / SIDE, colour);
        }
    memcpy(vector, patch[0], sizeof *patch);
    memcpy(vector + pitch, patch[1], sizeof *patch);
}

AVX2 static inline __m256 scaled(__m128i bytes, __m256 gain, __m256 offset) {
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes)), gain, offset);
}

// A value for each colour, in the order of faced_patch_position().
AVX2 static inline __m256 first_eight(const float *of_colour) {
    const float r = of_colour[0], g = of_colour[1], b = of_colour[2];
    return (__m256){r, g, b, r, g, b, r, g};
}

AVX2 static inline __m256 ninths(const float *of_colour) {
    return (__m256){of_colour[2], of_colour[2], of_colour[2]};
}

AVX2 static void gather_patches(const FacedStep *step, Run run) {
    const FacedWindow window = step->layer->window;
    const FacedImage image = *step->image;
    const __m256 gain = first_eight(step->image_port->gain),
                 offset = first_eight(step->image_port->offset);
    const __m256 last_gain = ninths(step->image_port->gain),
                 last_offset = ninths(step->image_port->offset);
    const size_t row = 3 * (size_t)image.width;
    const int top = run.y * window.stride - window.padding;
    const int last_left = top >= 0 && top + SIDE <= image.height ? image.width - SIDE : -1;
    int left = run.x * window.stride - window.padding;
    for (FacedPanel *vector = run.vectors; vector < run.vectors + run.count;
         vector++, left += window.stride) {
        if (left < 0 || left > last_left) {
            gather_at_edge(step, left, top, vector, run.pitch);
            continue;
        }
        const uint8_t *bytes = image.pixels + top * row + 3 * left;
        const int last = bytes[8] | bytes[row + 8] << 8 | bytes[2 * row + 8] << 16;
        store(*vector, scaled(_mm_loadu_si64(bytes), gain, offset));
        store(*vector + HALF, scaled(_mm_loadu_si64(bytes + row), gain, offset));
        store(vector[run.pitch], scaled(_mm_loadu_si64(bytes + 2 * row), gain, offset));
        store(vector[run.pitch] + HALF, scaled(_mm_cvtsi32_si128(last), last_gain, last_offset));
    }
}

// ---- Depthwise convolutions, in which each channel has a window of weights of its own.

// Eight channels of one plane.
typedef struct {
    size_t plane, channel;
} Eight;

// Three rows of the input, and the 3 x 3 taps for them.
typedef struct {
    const float *rows[3];
    __m256 taps[3][3];
} Band;

static const float *taps_of(const FacedLayer *layer, Eight eight) {
    return layer->taps + eight.plane * layer->window.side * layer->window.side * FACED_PANEL +
           eight.channel;
}

AVX2 static void convolve_any(const FacedStep *step, Run run, Eight eight, Epilogue epilogue) {
    const FacedWindow window = step->layer->window;
    const FacedMap *input = &step->input;
    const float *taps = taps_of(step->layer, eight);
    const int top = run.y * window.stride - window.padding;
    for (int i = 0; i < run.count; i++) {
        const int left = (run.x + i) * window.stride - window.padding;
        __m256 sum = epilogue.bias;
        for (int y = FACED_MAX(top, 0); y < FACED_MIN(top + window.side, input->height); y++)
            for (int x = FACED_MAX(left, 0); x < FACED_MIN(left + window.side, input->width); x++)
                sum += load(map_row(input, eight.plane, y)[x] + eight.channel) *
                       load(taps + ((y - top) * window.side + x - left) * FACED_PANEL);
        store(run.vectors[i] + eight.channel, activate(sum, epilogue));
    }
}

// For a row outside the map, the middle row is read again with taps of zero.
AVX2 FACED_INLINED Band band_around(const FacedStep *step, int middle, Eight eight) {
    static const FacedPanel zeros[3];
    Band band;
    FACED_UNROLLED
    for (int row = 0; row < 3; row++) {
        const int y = middle + row - 1;
        const bool inside = y >= 0 && y < step->input.height;
        const float *taps = inside ? taps_of(step->layer, eight) + 3 * row * FACED_PANEL : *zeros;
        band.rows[row] = *map_row(&step->input, eight.plane, inside ? y : middle) + eight.channel;
        FACED_UNROLLED
        for (int column = 0; column < 3; column++)
            band.taps[row][column] = load(taps + column * FACED_PANEL);
    }
    return band;
}

// Adds the input's column `x`, as the window's `column`.
AVX2 FACED_INLINED __m256 add_column(__m256 sum, const Band *band, ptrdiff_t x, int column) {
    FACED_UNROLLED
    for (int row = 0; row < 3; row++)
        sum =
            _mm256_fmadd_ps(load(band->rows[row] + x * FACED_PANEL), band->taps[row][column], sum);
    return sum;
}

// Slides along the row. A column of the input is added at once to every window that it is in.
AVX2 FACED_INLINED void convolve_3x3(const FacedStep *step, Run run, Eight eight, Epilogue epilogue,
                                     int stride) {
    const Band band = band_around(step, run.y * stride, eight);
    const ptrdiff_t last = (ptrdiff_t)(run.x + run.count - 1) * stride;
    ptrdiff_t x = (ptrdiff_t)run.x * stride;
    float *output = *run.vectors + eight.channel;
    __m256 sum =
        add_column(x > 0 ? add_column(epilogue.bias, &band, x - 1, 0) : epilogue.bias, &band, x, 1);
    __m256 next = stride == 1 ? add_column(epilogue.bias, &band, x, 0) : epilogue.bias;
    for (; x < last; x += stride, output += FACED_PANEL) {
        const __m256 finished = add_column(sum, &band, x + 1, 2);
        const __m256 begun = add_column(epilogue.bias, &band, x + 1, 0);
        sum = add_column(stride == 1 ? next : begun, &band, x + stride, 1);
        next = begun;
        store(output, activate(finished, epilogue));
    }
    store(output,
          activate(x + 1 < step->input.width ? add_column(sum, &band, x + 1, 2) : sum, epilogue));
}

AVX2 static void gather_depthwise(const FacedStep *step, Run run) {
    const FacedWindow window = step->layer->window;
    const bool is_3x3 = window.side == 3 && window.padding == 1;
    for (size_t plane = 0; plane < step->input.planes; plane++, run.vectors += run.pitch)
        for (size_t channel = 0; channel < FACED_PANEL; channel += HALF) {
            const Eight eight = {plane, channel};
            const Epilogue epilogue =
                epilogue_at(&step->layer->after_taps, plane * FACED_PANEL + channel);
            if (is_3x3 && window.stride == 1)
                convolve_3x3(step, run, eight, epilogue, 1);
            else if (is_3x3 && window.stride == 2)
                convolve_3x3(step, run, eight, epilogue, 2);
            else
                convolve_any(step, run, eight, epilogue);
        }
}

// ---- The other gathers.

AVX2 static void gather_max_pool(const FacedStep *step, Run run) {
    const int stride = step->layer->window.stride;
    for (size_t plane = 0; plane < step->input.planes; plane++, run.vectors += run.pitch) {
        const FacedPanel *upper = map_row(&step->input, plane, run.y * stride) + run.x * stride;
        const FacedPanel *lower = upper + step->input.width;
        for (int i = 0; i < run.count; i++, upper += stride, lower += stride)
            for (int at = 0; at < FACED_PANEL; at += HALF)
                store(run.vectors[i] + at,
                      _mm256_max_ps(_mm256_max_ps(load(upper[0] + at), load(upper[1] + at)),
                                    _mm256_max_ps(load(lower[0] + at), load(lower[1] + at))));
    }
}

AVX2 static void gather_upsample(const FacedStep *step, Run run) {
    for (size_t plane = 0; plane < step->input.planes; plane++, run.vectors += run.pitch) {
        const FacedPanel *row = map_row(&step->input, plane, run.y / 2);
        for (int i = 0; i < run.count; i++)
            memcpy(run.vectors[i], row[(run.x + i) / 2], sizeof *row);
    }
}

static void gather(const FacedStep *step, size_t first, size_t count, FacedPanel *vectors,
                   size_t pitch) {
    static void (*const gathers[])(const FacedStep *step,
                                   Run run) = {[FACED_GATHER_PATCH] = gather_patches,
                                               [FACED_GATHER_DEPTHWISE] = gather_depthwise,
                                               [FACED_GATHER_MAX_POOL] = gather_max_pool,
                                               [FACED_GATHER_UPSAMPLE] = gather_upsample};
    const size_t width = step->output.width;
    for (size_t x = first % width, y = first / width; count; x = 0, y++) {
        const size_t length = FACED_MIN(count, width - x);
        gathers[step->layer->gather](step, (Run){(int)x, (int)y, (int)length, vectors, pitch});
        vectors += length;
        count -= length;
    }
}

// ---- From floats to codes, and from the sums of their products back to floats.

// For each element of a register, the largest sum of squares among `count` vectors.
AVX2 FACED_INLINED __m256 most_squares(const FacedPanel *vectors, int count, size_t pitch,
                                       size_t depth) {
    __m256 squares[2 * FACED_TILE] = {0}, most = {0};
    for (size_t plane = 0; plane < depth; plane++, vectors += pitch) {
        FACED_UNROLLED
        for (int i = 0; i < 2 * count; i++) {
            const __m256 eight = load(vectors[i / 2] + i % 2 * HALF);
            squares[i] = _mm256_fmadd_ps(eight, eight, squares[i]);
        }
    }
    FACED_UNROLLED
    for (int i = 0; i < count; i++)
        most = _mm256_max_ps(most, squares[2 * i] + squares[2 * i + 1]);
    return most;
}

// An upper bound on the vectors' lengths, which is cheaper to find than the longest.
AVX2 static float longest(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth) {
    __m256 most = _mm256_set1_ps(1e-30f);
    size_t pixel = 0;
    for (; pixel + FACED_TILE <= count; pixel += FACED_TILE)
        most = _mm256_max_ps(most, most_squares(vectors + pixel, FACED_TILE, pitch, depth));
    for (; pixel < count; pixel++)
        most = _mm256_max_ps(most, most_squares(vectors + pixel, 1, pitch, depth));
    float squares = 0;
    for (int i = 0; i < HALF; i++)
        squares += most[i];
    return sqrtf(squares);
}

AVX2 static float quantise(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth,
                           FacedCodes *codes) {
    const float gain = FACED_INPUT_LENGTH / longest(vectors, count, pitch, depth);
    for (size_t plane = 0; plane < depth; plane++, vectors += pitch)
        for (size_t pixel = 0; pixel < count; pixel++) {
            const __m256i mixed =
                _mm256_packs_epi32(_mm256_cvtps_epi32(load(vectors[pixel]) * gain),
                                   _mm256_cvtps_epi32(load(vectors[pixel] + HALF) * gain));
            *(__m256i *)codes++ = _mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0));
        }
    return 1 / gain;
}

AVX2 static inline __m256 dequantise_eight(const int32_t *sums, __m256 scale, Epilogue epilogue) {
    const __m256 sum = _mm256_cvtepi32_ps(*(const __m256i *)sums);
    return activate(_mm256_fmadd_ps(sum, scale, epilogue.bias), epilogue);
}

AVX2 static void dequantise(const FacedProduct *product, size_t panel, const FacedSums *sums,
                            size_t count, float scale, FacedPanel *values) {
    const size_t channel = panel * FACED_PANEL;
    const Epilogue low = epilogue_at(&product->epilogue, channel);
    Epilogue high = epilogue_at(&product->epilogue, channel + HALF);
    high.kind = low.kind; // always so, and it spares the loop a branch
    const __m256 low_scale = load(product->scales + channel) * scale;
    const __m256 high_scale = load(product->scales + channel + HALF) * scale;
    for (size_t pixel = 0; pixel < count; pixel++) {
        store(values[pixel], dequantise_eight(sums[pixel], low_scale, low));
        store(values[pixel] + HALF, dequantise_eight(sums[pixel] + HALF, high_scale, high));
    }
}

const FacedKernels faced_kernels_avx2 = {gather, quantise, faced_multiply_avx2, dequantise};
const FacedKernels faced_kernels_avx512 = {gather, quantise, faced_multiply_avx512, dequantise};
#endif
