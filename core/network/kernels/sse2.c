// SSE2, which every x86-64 has. Small Celerons and some virtual machines offer no AVX2.
#include "core/network/kernels/kernels.h"

#ifdef __x86_64__
#include <emmintrin.h>

#define KERNEL
enum { LANES = 4, TILE = 4, LOWEST_BYTE = 0 };
typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Sums __attribute__((vector_size(16)));

// Rounds twice.
FACED_INLINED Floats fused(Floats a, Floats b, Floats c) {
    return a * b + c;
}

FACED_INLINED Floats minimum(Floats a, Floats b) {
    return _mm_min_ps(a, b);
}

FACED_INLINED Floats maximum(Floats a, Floats b) {
    return _mm_max_ps(a, b);
}

FACED_INLINED float largest(Floats a) {
    return FACED_MAX(FACED_MAX(a[0], a[1]), FACED_MAX(a[2], a[3]));
}

FACED_INLINED void store_codes(uint8_t *codes, const Sums *panel, size_t code_size) {
    const __m128i low = _mm_packs_epi32((__m128i)panel[0], (__m128i)panel[1]);
    const __m128i high = _mm_packs_epi32((__m128i)panel[2], (__m128i)panel[3]);
    ((__m128i *)codes)[0] = code_size == 1 ? _mm_packus_epi16(low, high) : low;
    if (code_size == 2)
        ((__m128i *)codes)[1] = high;
}

// Bytes are multiplied as 16-bit numbers: first the even ones, and then the odd.
FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                       size_t code_size) {
    __m128i x = _mm_set1_epi32(faced_word_at(codes, word)), w = *(const __m128i *)weights;
    if (code_size == 1) {
        const __m128i even = _mm_madd_epi16(_mm_and_si128(x, _mm_set1_epi16(0xFF)),
                                            _mm_srai_epi16(_mm_slli_epi16(w, 8), 8));
        sums = (Sums)_mm_add_epi32((__m128i)sums, even);
        x = _mm_srli_epi16(x, 8);
        w = _mm_srai_epi16(w, 8);
    }
    sums = (Sums)_mm_add_epi32((__m128i)sums, _mm_madd_epi16(x, w));
    __asm__("" : "+x"(sums)); // or the compiler regroups the sums, and spills
    return sums;
}

#include "core/network/kernels/logic.h"

const FacedKernels faced_kernels_sse2 = KERNEL_TABLE("SSE2", NULL);
#endif
