// What AVX2 and AVX-VNNI share: all that logic.h needs but KERNEL, TILE and dot().
#pragma once

#include "core/network/kernels/kernels.h"

#include <immintrin.h>

enum { LANES = 8, LOWEST_BYTE = 0 };
typedef float Floats __attribute__((vector_size(32)));
typedef int32_t Sums __attribute__((vector_size(32)));

KERNEL FACED_INLINED Floats fused(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
}

KERNEL FACED_INLINED Floats minimum(Floats a, Floats b) {
    return _mm256_min_ps(a, b);
}

KERNEL FACED_INLINED Floats maximum(Floats a, Floats b) {
    return _mm256_max_ps(a, b);
}

KERNEL FACED_INLINED float largest(Floats a) {
    a = maximum(a, _mm256_permute2f128_ps(a, a, 1));
    return FACED_MAX(FACED_MAX(a[0], a[1]), FACED_MAX(a[2], a[3]));
}

KERNEL FACED_INLINED void store_codes(uint8_t *codes, const Sums *panel, size_t code_size) {
    const __m256i mixed = _mm256_packs_epi32((__m256i)panel[0], (__m256i)panel[1]);
    const __m256i wide = _mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0));
    if (code_size == 1)
        *(__m128i *)codes =
            _mm_packus_epi16(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
    else
        *(__m256i *)codes = wide;
}

static inline bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
