// What the gathers and the products share. Only for logic.h.
#pragma once

#include "core/network/kernels/kernels.h"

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

// A FacedEpilogue for one register of channels.
typedef struct {
    Floats bias, leak, ceiling;
} Epilogue;

KERNEL FACED_INLINED Epilogue epilogue_at(const FacedEpilogue *epilogue, size_t channel) {
    return (Epilogue){load(epilogue->bias + channel), load(epilogue->leak + channel),
                      spread(epilogue->ceiling)};
}

// `sum` has its bias already.
KERNEL FACED_INLINED Floats activate(Floats sum, const Epilogue *epilogue) {
    return minimum(fused(minimum(sum, (Floats){0}), epilogue->leak, sum), epilogue->ceiling);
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
