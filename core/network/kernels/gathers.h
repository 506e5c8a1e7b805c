// The gathers, which make the vectors for a run of pixels. Only for logic.h.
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
    return (const float *)(source->rows[row] + x) + offset_of(channel, source->width);
}

// ---- Windows of 3 x 3: the first layer's patches of the image, and most depthwise convolutions.
// Patches are too shallow to repay quantising.

enum { SIDE = FACED_PATCH_SIDE };

// FACED_UNROLLED, for the 17 columns under a tile at a stride of 2.
#define EACH_COLUMN _Pragma("GCC unroll 17")

// Adds a column of the input to the sum of each pixel of a tile whose window it is in.
KERNEL FACED_INLINED void add_column(Floats *sums, int size, int stride, int column, Floats values,
                                     const Floats *taps) {
    values = in_register(values);
    FACED_UNROLLED
    for (int tap = 0; tap < SIDE; tap++)
        if (column >= tap && (column - tap) % stride == 0 && (column - tap) / stride < size)
            sums[(column - tap) / stride] = fused(values, taps[tap], sums[(column - tap) / stride]);
}

KERNEL FACED_INLINED void add_patches(const FacedGathering *source, const float *weights, int first,
                                      int size, int stride, Floats *sums) {
    const int left = first * source->layer->window.stride;
    for (int row = 0; row < SIDE; row++)
        for (int colour = 0; colour < 3; colour++) {
            const float *colours = source->colours[row] + 3 * left + colour;
            const float *tap = weights + (3 * SIDE * row + colour) * FACED_PANEL;
            const Floats taps[] = {load(tap), load(tap + 3 * FACED_PANEL),
                                   load(tap + 6 * FACED_PANEL)};
            EACH_COLUMN
            for (int column = 0; column < (size - 1) * stride + SIDE; column++)
                add_column(sums, size, stride, column, spread(colours[3 * column]), taps);
        }
}

// The window has a padding of 1, so only a tile's first and last column can lie outside the map.
KERNEL FACED_INLINED void add_depthwise(const FacedGathering *source, const float *weights,
                                        size_t channel, int first, int size, int stride,
                                        Floats *sums) {
    static const FacedPanel padding;
    const int left = (source->x + first) * stride - 1, last = (size - 1) * stride + SIDE - 1;
    FACED_UNROLLED
    for (int row = 0; row < SIDE; row++) {
        if (!source->rows[row])
            continue;
        const float *second = input_at(source, row, left + 1, channel);
        const float *tap = weights + SIDE * row * FACED_PANEL;
        const Floats taps[] = {load(tap), load(tap + FACED_PANEL), load(tap + 2 * FACED_PANEL)};
        EACH_COLUMN
        for (int column = 0; column <= last; column++) {
            const bool outside =
                (column == 0 && left < 0) || (column == last && left + last >= source->width);
            add_column(sums, size, stride, column,
                       load(outside ? padding : second + (column - 1) * FACED_PANEL), taps);
        }
    }
}

KERNEL FACED_INLINED void convolve_tiles(const FacedGathering *source, FacedRun run, Tiles tiles,
                                         int size, int stride, bool patches, Sink *sink) {
    const FacedEpilogue after_taps = source->layer->after_taps;
    const float *all_weights = source->layer->taps;
    for (size_t channel = 0; channel < run.planes * FACED_PANEL; channel += LANES) {
        const Epilogue epilogue = epilogue_at(&after_taps, channel);
        const float *weights = all_weights + offset_of(channel, SIDE * SIDE * (patches ? 3 : 1));
        sink->values = (float *)(run.values + tiles.first) + offset_of(channel, run.pitch);
        for (int first = tiles.first; first < tiles.end; first += size) {
            Floats sums[FACED_MAX_TILE];
            FACED_UNROLLED
            for (int pixel = 0; pixel < size; pixel++)
                sums[pixel] = epilogue.bias;
            if (patches)
                add_patches(source, weights, first, size, stride, sums);
            else
                add_depthwise(source, weights, channel, first, size, stride, sums);
            activate(sums, size, &epilogue);
            FACED_UNROLLED
            for (int pixel = 0; pixel < size; pixel++)
                emit(sink, sums[pixel]);
        }
    }
}

KERNEL FACED_INLINED void convolve_3x3(const FacedGathering *source, FacedRun run, int stride,
                                       Sink *sink) {
    FACED_UNROLLED
    for (int size = 1; size <= FACED_MAX_TILE; size++) {
        const Tiles tiles = tiles_of(run.count, FACED_MAX_TILE, size);
        if (tiles.first < tiles.end)
            convolve_tiles(source, run, tiles, size, stride, false, sink);
    }
}

// Rows of the image are long, so the few pixels that fill no tile go one by one.
KERNEL FACED_INLINED void convolve_patches(const FacedGathering *source, FacedRun run, Sink *sink) {
    const int stride = source->layer->window.stride;
    const Tiles whole = {0, stride > 2 ? 0 : run.count / FACED_MAX_TILE * FACED_MAX_TILE};
    if (stride == 1)
        convolve_tiles(source, run, whole, FACED_MAX_TILE, 1, true, sink);
    else
        convolve_tiles(source, run, whole, FACED_MAX_TILE, 2, true, sink);
    convolve_tiles(source, run, (Tiles){whole.end, run.count}, 1, 1, true, sink);
}

// ---- The other gathers, each of which makes one register of channels.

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
        activate(&sum, 1, &epilogue);
        emit(sink, sum);
    }
}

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

KERNEL FACED_INLINED void gather_others(const FacedGathering *source, FacedRun run, Sink *sink) {
    for (size_t channel = 0; channel < run.planes * FACED_PANEL; channel += LANES) {
        sink->values = (float *)run.values + offset_of(channel, run.pitch);
        if (source->layer->gather == FACED_GATHER_DEPTHWISE)
            convolve_any(source, run.count, channel, sink);
        else if (source->layer->gather == FACED_GATHER_MAX_POOL)
            max_pool(source, run.count, channel, sink);
        else
            upsample(source, run.count, channel, sink);
    }
}

KERNEL static FacedRange gather(const FacedGathering *source, const FacedRun *vectors) {
    const FacedRun run = *vectors;
    const FacedGather kind = source->layer->gather;
    const FacedWindow window = source->layer->window;
    const bool is_3x3 =
        kind == FACED_GATHER_DEPTHWISE && window.side == SIDE && window.padding == 1;
    Sink sink = {0};
    if (is_3x3 && window.stride == 1)
        convolve_3x3(source, run, 1, &sink);
    else if (is_3x3 && window.stride == 2)
        convolve_3x3(source, run, 2, &sink);
    else if (kind == FACED_GATHER_PATCH)
        convolve_patches(source, run, &sink);
    else
        gather_others(source, run, &sink);
    return range_of(sink.ranges);
}
