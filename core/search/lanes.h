// Eight floats at a time, in whatever instructions the compiler has. Sums written this way have
// one order of addition on every CPU.
#pragma once

#include <stdint.h>

enum { FACED_LANES = 8 };

// May be read from, and written to, any array of floats.
typedef float FacedLanes __attribute__((vector_size(32), aligned(4), may_alias));

static inline const FacedLanes *faced_lanes(const float *values) {
    return (const FacedLanes *)values;
}

static inline float faced_lanes_sum(const FacedLanes *lanes) {
    typedef float Half __attribute__((vector_size(16)));
    FacedLanes all = *lanes;
    Half half = (Half){all[0], all[1], all[2], all[3]} + (Half){all[4], all[5], all[6], all[7]};
    return (half[0] + half[2]) + (half[1] + half[3]);
}
