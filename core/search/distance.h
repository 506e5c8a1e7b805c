// The Euclidean distance in floats, which is the one that a search reports. Safe on any thread.
#pragma once

#include <stddef.h>

float faced_distance(const float *a, const float *b, size_t dimensions);
// Equal to faced_distance() if that is at most `limit`. Otherwise some value above the limit.
float faced_distance_within(const float *a, const float *b, size_t dimensions, float limit);

// Eight neighbours in any array of floats. Sums written with it add in one order on every CPU.
typedef float FacedFloat8 __attribute__((vector_size(32), aligned(4), may_alias));

static inline float faced_float8_sum(const FacedFloat8 *vector) {
    typedef float Float4 __attribute__((vector_size(16)));
    FacedFloat8 all = *vector;
    Float4 half =
        (Float4){all[0], all[1], all[2], all[3]} + (Float4){all[4], all[5], all[6], all[7]};
    return (half[0] + half[2]) + (half[1] + half[3]);
}
