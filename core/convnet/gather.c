#include "core/convnet/step.h"

#ifdef __x86_64__
#include "core/convnet/lanes.h"

#include <string.h>

// Pixels of one row of the output, and where their vectors go.
typedef struct {
    int x, y, count;
    float *vectors;
    size_t pitch;
} Run;

// The taps of a window along one axis that fall inside the map. Tap 0 lies at `origin`.
typedef struct {
    int origin, first, end;
} Reach;

static inline Reach reach_of(FacedWindow window, int position, int length) {
    const int origin = position * window.stride - window.padding;
    return (Reach){origin, FACED_MAX(-origin, 0), FACED_MIN(window.side, length - origin)};
}

static inline const float *pixel_at(const FacedMap *map, int x, int y) {
    return map->values + ((size_t)y * map->width + x) * map->pitch;
}

static Run part_of(Run run, int from, int to) {
    return (Run){from, run.y, to - from, run.vectors + (from - run.x) * run.pitch, run.pitch};
}

AVX2 static void gather_image(const FacedStep *step, Run run) {
    const FacedImage *image = step->image;
    const int inside =
        run.y < image->height ? FACED_MAX(FACED_MIN(run.count, image->width - run.x), 0) : 0;
    for (int at = 3 * inside; at < 3 * run.count; at++)
        run.vectors[at] = step->network->beyond;
    if (!inside)
        return;
    float gain[3 * LANES], offset[3 * LANES];
    for (int i = 0; i < 3 * LANES; i++) {
        gain[i] = step->network->gain[i % 3];
        offset[i] = step->network->offset[i % 3];
    }
    const uint8_t *bytes = image->pixels + 3 * ((size_t)run.y * image->width + run.x);
    int at = 0;
    for (; at + LANES <= 3 * inside; at += LANES) {
        const __m256i eight = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(bytes + at)));
        store(run.vectors + at, _mm256_fmadd_ps(_mm256_cvtepi32_ps(eight), load(gain + at % 3),
                                                load(offset + at % 3)));
    }
    for (; at < 3 * inside; at++)
        run.vectors[at] = __builtin_fmaf(bytes[at], gain[at % 3], offset[at % 3]);
}

static void gather_edge_patches(const FacedStep *step, Run run) {
    const FacedWindow window = step->layer->window;
    const FacedMap *input = &step->input;
    const Reach down = reach_of(window, run.y, input->height);
    memset(run.vectors, 0, run.count * run.pitch * sizeof(float));
    for (int x = run.x; x < run.x + run.count; x++, run.vectors += run.pitch) {
        const Reach across = reach_of(window, x, input->width);
        for (int row = down.first; row < down.end; row++)
            memcpy(run.vectors + (row * window.side + across.first) * input->pitch,
                   pixel_at(input, across.origin + across.first, down.origin + row),
                   sizeof(float) * (across.end - across.first) * input->pitch);
    }
}

// Copies whole vectors. What spills over is overwritten by the next row, or by the padding.
AVX2 static void gather_inner_patches(const FacedStep *step, Run run) {
    const FacedWindow window = step->layer->window;
    const FacedMap input = step->input;
    const size_t length = (size_t)window.side * input.pitch;
    const float *corner = pixel_at(&input, run.x * window.stride - window.padding,
                                   run.y * window.stride - window.padding);
    for (int i = 0; i < run.count; i++, corner += window.stride * input.pitch) {
        float *patch = run.vectors + i * run.pitch;
        const float *row = corner;
        for (int y = 0; y < window.side; y++, patch += length, row += input.width * input.pitch)
            for (size_t at = 0; at < length; at += LANES) {
                store(patch + at, load(row + at));
                __asm__(""); // or the compiler calls memcpy, for nine floats
            }
        store(patch, _mm256_setzero_ps());
        store(patch + LANES, _mm256_setzero_ps());
    }
}

AVX2 static void convolve_edge(const FacedStep *step, Run run) {
    const FacedLayer *layer = step->layer;
    const FacedMap input = step->input;
    const Reach down = reach_of(layer->window, run.y, input.height);
    for (int x = run.x; x < run.x + run.count; x++, run.vectors += run.pitch) {
        const Reach across = reach_of(layer->window, x, input.width);
        const float *corner =
            pixel_at(&input, across.origin + across.first, down.origin + down.first);
        const float *first_tap =
            layer->taps + (down.first * layer->window.side + across.first) * input.pitch;
        const size_t length = (size_t)(across.end - across.first) * input.pitch;
        for (int channel = 0; channel < input.pitch; channel += FACED_PANEL) {
            const EightEndings low_ending = endings_at(&layer->after_taps, channel);
            const EightEndings high_ending = endings_at(&layer->after_taps, channel + LANES);
            __m256 low = low_ending.bias, high = high_ending.bias;
            const float *row = corner + channel, *taps = first_tap + channel;
            for (int y = down.first; y < down.end;
                 y++, row += input.width * input.pitch, taps += layer->window.side * input.pitch)
                for (size_t at = 0; at < length; at += input.pitch) {
                    low = _mm256_fmadd_ps(load(row + at), load(taps + at), low);
                    high = _mm256_fmadd_ps(load(row + at + LANES), load(taps + at + LANES), high);
                }
            store(run.vectors + channel, activate(low, low_ending));
            store(run.vectors + channel + LANES, activate(high, high_ending));
        }
    }
}

// The nine taps of eight channels stay in registers along the run.
AVX2 static void convolve_inner_3x3(const FacedStep *step, Run run) {
    const FacedLayer *layer = step->layer;
    const FacedWindow window = layer->window;
    const size_t pitch = step->input.pitch, row = step->input.width * pitch;
    const float *corner = pixel_at(&step->input, run.x * window.stride - window.padding,
                                   run.y * window.stride - window.padding);
    for (size_t channel = 0; channel < pitch; channel += LANES) {
        const EightEndings ending = endings_at(&layer->after_taps, channel);
        __m256 taps[9];
        FACED_UNROLLED for (int tap = 0; tap < 9; tap++) taps[tap] =
            load(layer->taps + tap * pitch + channel);
        const float *at = corner + channel;
        for (int i = 0; i < run.count; i++, at += window.stride * pitch) {
            __m256 sum = ending.bias;
            FACED_UNROLLED for (int tap = 0; tap < 9; tap++) sum =
                _mm256_fmadd_ps(load(at + tap / 3 * row + tap % 3 * pitch), taps[tap], sum);
            store(run.vectors + i * run.pitch + channel, activate(sum, ending));
        }
    }
}

// The window has no padding.
AVX2 static void gather_largest(const FacedStep *step, Run run) {
    const FacedWindow window = step->layer->window;
    const FacedMap input = step->input;
    for (int x = run.x; x < run.x + run.count; x++, run.vectors += run.pitch) {
        const float *corner = pixel_at(&input, x * window.stride, run.y * window.stride);
        const float *below = corner + input.width * input.pitch;
        for (int at = 0; at < input.pitch; at += LANES)
            store(run.vectors + at,
                  _mm256_max_ps(_mm256_max_ps(load(corner + at), load(corner + input.pitch + at)),
                                _mm256_max_ps(load(below + at), load(below + input.pitch + at))));
    }
}

static void gather_enlarged(const FacedStep *step, Run run) {
    for (int x = run.x; x < run.x + run.count; x++, run.vectors += run.pitch)
        memcpy(run.vectors, pixel_at(&step->input, x / 2, run.y / 2), run.pitch * sizeof(float));
}

typedef void Gatherer(const FacedStep *step, Run run);

// Gives `inner` the pixels whose windows lie wholly inside the map, and `edge` the others.
static void split_at_edges(const FacedStep *step, Run run, Gatherer *edge, Gatherer *inner) {
    const FacedWindow window = step->layer->window;
    const Reach down = reach_of(window, run.y, step->input.height);
    const int end = run.x + run.count, spare = step->input.width + window.padding - window.side;
    const int left = FACED_MAX((window.padding + window.stride - 1) / window.stride, run.x);
    const int right = FACED_MIN(spare < 0 ? 0 : spare / window.stride + 1, end);
    if (down.end - down.first < window.side || left >= right) {
        edge(step, run);
        return;
    }
    edge(step, part_of(run, run.x, left));
    inner(step, part_of(run, left, right));
    edge(step, part_of(run, right, end));
}

static void gather_run(const FacedStep *step, Run run) {
    const FacedGather gather = step->layer->gather;
    if (gather == FACED_GATHER_IMAGE)
        gather_image(step, run);
    else if (gather == FACED_GATHER_PATCH)
        split_at_edges(step, run, gather_edge_patches, gather_inner_patches);
    else if (gather == FACED_GATHER_DEPTHWISE)
        split_at_edges(step, run, convolve_edge,
                       step->layer->window.side == 3 ? convolve_inner_3x3 : convolve_edge);
    else if (gather == FACED_GATHER_LARGEST)
        gather_largest(step, run);
    else
        gather_enlarged(step, run);
}

void faced_gather(const FacedStep *step, size_t first, size_t count, size_t pitch, float *vectors) {
    const size_t width = step->output.width;
    for (size_t x = first % width, y = first / width; count; x = 0, y++) {
        const size_t length = FACED_MIN(count, width - x);
        gather_run(step, (Run){(int)x, (int)y, (int)length, vectors, pitch});
        vectors += length * pitch;
        count -= length;
    }
}
#endif
