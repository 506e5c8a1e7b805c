// What the gathers and the products share. Only for logic.h.
#pragma once

#include "core/network/kernels/kernels.h"

#include <math.h>

enum { PARTS = FACED_PANEL / LANES }; // the registers of a panel

KERNEL FACED_INLINED Floats load(const float *values) {
    return *(const Floats *)values;
}

KERNEL FACED_INLINED void store(float *values, Floats lanes) {
    *(Floats *)values = lanes;
}

KERNEL FACED_INLINED Floats spread(float value) {
    return value - (Floats){0};
}

// Where a channel starts, in floats, if each panel has `pitch` places.
FACED_INLINED size_t offset_of(size_t channel, size_t pitch) {
    return channel / FACED_PANEL * pitch * FACED_PANEL + channel % FACED_PANEL;
}

// For a value that is used several times. On x86, GCC would rather load it anew for each.
KERNEL FACED_INLINED Floats in_register(Floats lanes) {
#if defined(__x86_64__) && defined(__OPTIMIZE__)
    __asm__("" : "+v"(lanes));
#endif
    return lanes;
}

// A FacedEpilogue for one register of channels.
typedef struct {
    Floats bias, leak;
    float ceiling;
    bool activates, clamps;
} Epilogue;

KERNEL FACED_INLINED Epilogue epilogue_at(const FacedEpilogue *epilogue, size_t channel) {
    return (Epilogue){load(epilogue->bias + channel), load(epilogue->leak + channel),
                      epilogue->ceiling, epilogue->activates, epilogue->ceiling < INFINITY};
}

// The sums have their bias already.
KERNEL FACED_INLINED void activate(Floats *sums, int count, const Epilogue *epilogue) {
    if (!epilogue->activates)
        return;
    FACED_UNROLLED
    for (int i = 0; i < count; i++)
        sums[i] = fused(minimum(sums[i], (Floats){0}), epilogue->leak, sums[i]);
    if (!epilogue->clamps)
        return;
    FACED_UNROLLED
    for (int i = 0; i < count; i++)
        sums[i] = minimum(sums[i], spread(epilogue->ceiling));
}

// A FacedRange for each lane.
typedef struct {
    Floats low, high;
} Ranges;

KERNEL FACED_INLINED void widen(Ranges *ranges, Floats low, Floats high) {
    *ranges = (Ranges){minimum(ranges->low, low), maximum(ranges->high, high)};
}

KERNEL FACED_INLINED FacedRange range_of(Ranges ranges) {
    return (FacedRange){-largest(-ranges.low), largest(ranges.high)};
}

// Consecutive tiles of pixels, all of one size.
typedef struct {
    int first, end; // pixels
} Tiles;

// A run is cut into as few tiles of nearly equal size as can be. A kernel has a loop compiled for
// each size, and asks this for the tiles of that size. Most sizes have none.
FACED_INLINED Tiles tiles_of(int pixels, int largest_size, int size) {
    const int count = (pixels + largest_size - 1) / largest_size, small = pixels / count;
    const int border = pixels % count * (small + 1);
    return (Tiles){size == small ? border : 0, size == small       ? pixels
                                               : size == small + 1 ? border
                                                                   : 0};
}
