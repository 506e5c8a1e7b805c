// AVX-512, where a panel is one register and VNNI multiplies and adds at once.
#include "core/network/kernels/kernels.h"

#ifdef __x86_64__
#ifndef AVX512 // the tests emulate it
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512vnni")))
#define SUPPORTS(feature) __builtin_cpu_supports(feature)
#endif
#define KERNEL AVX512

enum { LANES = 16, TILE = 8, LOWEST_BYTE = 0 };
typedef float Floats __attribute__((vector_size(64)));
typedef int32_t Sums __attribute__((vector_size(64)));

KERNEL FACED_INLINED Floats fused(Floats a, Floats b, Floats c) {
    return _mm512_fmadd_ps(a, b, c);
}

KERNEL FACED_INLINED Floats minimum(Floats a, Floats b) {
    return _mm512_min_ps(a, b);
}

KERNEL FACED_INLINED Floats maximum(Floats a, Floats b) {
    return _mm512_max_ps(a, b);
}

KERNEL FACED_INLINED float largest(Floats a) {
    const __m256 eight = _mm256_max_ps(__builtin_shufflevector(a, a, 0, 1, 2, 3, 4, 5, 6, 7),
                                       __builtin_shufflevector(a, a, 8, 9, 10, 11, 12, 13, 14, 15));
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    return FACED_MAX(FACED_MAX(four[0], four[1]), FACED_MAX(four[2], four[3]));
}

KERNEL FACED_INLINED void store_codes(uint8_t *codes, const Sums *panel, size_t code_size) {
    if (code_size == 1)
        *(__m128i *)codes = _mm512_cvtepi32_epi8((__m512i)*panel);
    else
        *(__m256i *)codes = _mm512_cvtepi32_epi16((__m512i)*panel);
}

KERNEL FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                              size_t code_size) {
    const __m512i x = _mm512_set1_epi32(faced_word_at(codes, word)), w = *(const __m512i *)weights;
    return (Sums)(code_size == 1 ? _mm512_dpbusd_epi32((__m512i)sums, x, w)
                                 : _mm512_dpwssd_epi32((__m512i)sums, x, w));
}

#include "core/network/kernels/logic.h"

static bool supported(void) {
    return SUPPORTS("avx512vnni");
}

const FacedKernels faced_kernels_avx512 = KERNEL_TABLE("AVX-512 VNNI", supported);
#endif
