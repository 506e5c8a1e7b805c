// Eight floats at a time, for the files that compute a layer on x86-64.
#pragma once

#include "core/convnet/layer.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))

enum { LANES = 8 };

// The part of an ending that belongs to eight channels.
typedef struct {
    __m256 bias, slope, ceiling;
    bool activates;
} EightEndings;

AVX2 static inline __m256 load(const float *values) {
    return _mm256_loadu_ps(values);
}

AVX2 static inline void store(float *values, __m256 eight) {
    _mm256_storeu_ps(values, eight);
}

AVX2 static inline EightEndings endings_at(const FacedEnding *ending, size_t channel) {
    const __m256 bias = load(ending->bias + channel);
    return (EightEndings){bias, ending->slope ? load(ending->slope + channel) : bias,
                          _mm256_set1_ps(ending->ceiling), ending->slope != NULL};
}

// `x` has its bias already.
AVX2 static inline __m256 activate(__m256 x, EightEndings ending) {
    return ending.activates
               ? _mm256_min_ps(ending.ceiling, _mm256_blendv_ps(x, x * ending.slope, x))
               : x;
}
