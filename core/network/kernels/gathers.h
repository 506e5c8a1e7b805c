// The gathers, each of which makes one register of channels for a run of pixels. Only for logic.h.
#pragma once

#include "core/network/kernels/lanes.h"

// Where the next pixel's values go, and the range of those so far.
typedef struct {
    float *values;
    Ranges ranges;
} Sink;

KERNEL FACED_INLINED void emit(Sink *sink, Floats values) {
    store(sink->values, values);
    sink->values += FACED_PANEL;
    widen(&sink->ranges, values, values);
}

FACED_INLINED const float *input_at(const FacedGathering *source, int row, int x, size_t channel) {
    return source->rows[row][x] + offset_of(channel, source->width);
}

// ---- The first layer's 3 x 3 patches of the image. They are too shallow to repay quantising.

KERNEL FACED_INLINED void convolve_patches(const FacedGathering *source, int count, size_t channel,
                                           Sink *sink, int stride) {
    enum { ROW = 3 * FACED_PATCH_SIDE };
    const Epilogue epilogue = epilogue_at(&source->layer->after_taps, channel);
    for (int first = 0; first < count; first += FACED_MAX_TILE) {
        const float *taps = source->layer->taps + offset_of(channel, FACED_PATCH_SIDE * ROW);
        Floats sums[FACED_MAX_TILE];
        FACED_UNROLLED
        for (int pixel = 0; pixel < FACED_MAX_TILE; pixel++)
            sums[pixel] = epilogue.bias;
        for (int row = 0; row < FACED_PATCH_SIDE; row++) {
            const float *colours = source->colours[row] + 3 * stride * first;
            FACED_UNROLLED
            for (int at = 0; at < ROW; at++, taps += FACED_PANEL) {
                FACED_UNROLLED
                for (int pixel = 0; pixel < FACED_MAX_TILE; pixel++)
                    sums[pixel] =
                        fused(load(taps), spread(colours[3 * stride * pixel + at]), sums[pixel]);
            }
        }
        FACED_UNROLLED
        for (int pixel = 0; pixel < FACED_MAX_TILE; pixel++)
            if (first + pixel < count)
                emit(sink, activate(sums[pixel], &epilogue));
    }
}

// ---- Depthwise convolutions, in which each channel has a window of weights of its own.

KERNEL FACED_INLINED void convolve_any(const FacedGathering *source, int count, size_t channel,
                                       Sink *sink) {
    const FacedWindow window = source->layer->window;
    const Epilogue epilogue = epilogue_at(&source->layer->after_taps, channel);
    const float *taps = source->layer->taps + offset_of(channel, window.side * window.side);
    for (int i = 0; i < count; i++) {
        const int left = (source->x + i) * window.stride - window.padding;
        const int end = FACED_MIN(left + window.side, source->width);
        Floats sum = epilogue.bias;
        for (int row = 0; row < window.side; row++)
            for (int x = FACED_MAX(left, 0); source->rows[row] && x < end; x++)
                sum = fused(load(input_at(source, row, x, channel)),
                            load(taps + (row * window.side + x - left) * FACED_PANEL), sum);
        emit(sink, activate(sum, &epilogue));
    }
}

// Three rows of the input, and the 3 x 3 taps for them.
typedef struct {
    const float *rows[3];
    Floats taps[3][3];
} Band;

// For a row outside the map, the middle row is read again with taps of zero.
KERNEL FACED_INLINED Band band_of(const FacedGathering *source, size_t channel) {
    static const FacedPanel zeros[3];
    const float *all_taps = source->layer->taps + offset_of(channel, 3 * 3);
    Band band;
    FACED_UNROLLED
    for (int row = 0; row < 3; row++) {
        const float *taps = source->rows[row] ? all_taps + 3 * row * FACED_PANEL : *zeros;
        band.rows[row] = input_at(source, source->rows[row] ? row : 1, 0, channel);
        FACED_UNROLLED
        for (int column = 0; column < 3; column++)
            band.taps[row][column] = load(taps + column * FACED_PANEL);
    }
    return band;
}

// Adds the input's column `x`, as the window's `column`.
KERNEL FACED_INLINED Floats add_column(Floats sum, const Band *band, ptrdiff_t x, int column) {
    FACED_UNROLLED
    for (int row = 0; row < 3; row++)
        sum = fused(load(band->rows[row] + x * FACED_PANEL), band->taps[row][column], sum);
    return sum;
}

// Slides along the row. A column of the input is added at once to every window that it is in.
KERNEL FACED_INLINED void convolve_3x3(const FacedGathering *source, int count, size_t channel,
                                       Sink *sink, int stride) {
    const Epilogue epilogue = epilogue_at(&source->layer->after_taps, channel);
    const Band band = band_of(source, channel);
    const ptrdiff_t last = (ptrdiff_t)(source->x + count - 1) * stride;
    ptrdiff_t x = (ptrdiff_t)source->x * stride;
    Floats sum =
        add_column(x > 0 ? add_column(epilogue.bias, &band, x - 1, 0) : epilogue.bias, &band, x, 1);
    Floats next = stride == 1 ? add_column(epilogue.bias, &band, x, 0) : epilogue.bias;
    for (; x < last; x += stride) {
        const Floats finished = add_column(sum, &band, x + 1, 2);
        const Floats begun = add_column(epilogue.bias, &band, x + 1, 0);
        sum = add_column(stride == 1 ? next : begun, &band, x + stride, 1);
        next = begun;
        emit(sink, activate(finished, &epilogue));
    }
    emit(sink, activate(x + 1 < source->width ? add_column(sum, &band, x + 1, 2) : sum, &epilogue));
}

// ---- The other gathers.

KERNEL FACED_INLINED void max_pool(const FacedGathering *source, int count, size_t channel,
                                   Sink *sink) {
    const int stride = source->layer->window.stride;
    const float *upper = input_at(source, 0, source->x * stride, channel);
    const float *lower = input_at(source, 1, source->x * stride, channel);
    for (int i = 0; i < count; i++, upper += stride * FACED_PANEL, lower += stride * FACED_PANEL)
        emit(sink, maximum(maximum(load(upper), load(upper + FACED_PANEL)),
                           maximum(load(lower), load(lower + FACED_PANEL))));
}

KERNEL FACED_INLINED void upsample(const FacedGathering *source, int count, size_t channel,
                                   Sink *sink) {
    for (int x = source->x; x < source->x + count; x++)
        emit(sink, load(input_at(source, 0, x / 2, channel)));
}

KERNEL static FacedRange gather(const FacedGathering *source, FacedRun run) {
    const FacedGather kind = source->layer->gather;
    const FacedWindow window = source->layer->window;
    const bool is_3x3 = kind == FACED_GATHER_DEPTHWISE && window.side == 3 && window.padding == 1;
    Sink sink = {0};
    for (size_t channel = 0; channel < run.planes * FACED_PANEL; channel += LANES) {
        sink.values = *run.values + offset_of(channel, run.pitch);
        if (is_3x3 && window.stride == 1)
            convolve_3x3(source, run.count, channel, &sink, 1);
        else if (is_3x3 && window.stride == 2)
            convolve_3x3(source, run.count, channel, &sink, 2);
        else if (kind == FACED_GATHER_DEPTHWISE)
            convolve_any(source, run.count, channel, &sink);
        else if (kind == FACED_GATHER_PATCH)
            convolve_patches(source, run.count, channel, &sink, window.stride);
        else if (kind == FACED_GATHER_MAX_POOL)
            max_pool(source, run.count, channel, &sink);
        else
            upsample(source, run.count, channel, &sink);
    }
    return range_of(sink.ranges);
}
