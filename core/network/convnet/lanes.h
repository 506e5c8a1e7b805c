// Eight floats at a time, for the files that compute a layer on x86-64.
#pragma once

#include "core/base/common.h"
#include "core/network/convnet/layer.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma,prfchw")))

enum { LANES = 8 };

// A FacedEnding for eight channels.
typedef struct {
    __m256 bias, limit; // the slope or the ceiling
    enum { LINEAR, LEAKY, CLAMPED } kind;
} Ending;

AVX2 static inline __m256 load(const float *values) {
    return _mm256_load_ps(values);
}

AVX2 static inline void store(float *values, __m256 eight) {
    _mm256_store_ps(values, eight);
}

AVX2 static inline Ending ending_at(const FacedEnding *ending, size_t channel) {
    const __m256 bias = load(ending->bias + channel);
    if (ending->slope)
        return (Ending){bias, load(ending->slope + channel), LEAKY};
    return (Ending){bias, _mm256_set1_ps(ending->ceiling), ending->ceiling > 0 ? CLAMPED : LINEAR};
}

// `sum` has its bias already.
AVX2 static inline __m256 activate(__m256 sum, Ending ending) {
    if (ending.kind == LEAKY)
        return _mm256_blendv_ps(sum, sum * ending.limit, sum);
    if (ending.kind == CLAMPED)
        return _mm256_min_ps(ending.limit, _mm256_max_ps(_mm256_setzero_ps(), sum));
    return sum;
}
