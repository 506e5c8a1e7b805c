// AVX2, which adds pairs of bytes' products in 16 bits. The weights' scale keeps those from
// saturating.
#include "core/network/kernels/kernels.h"

#ifdef __x86_64__
#define KERNEL __attribute__((target("avx2,fma")))
#include "core/network/kernels/avx2.h"

enum { TILE = 5 };

KERNEL FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                              size_t code_size) {
    const __m256i x = _mm256_set1_epi32(faced_word_at(codes, word)), w = *(const __m256i *)weights;
    const __m256i products =
        code_size == 1 ? _mm256_madd_epi16(_mm256_maddubs_epi16(x, w), _mm256_set1_epi16(1))
                       : _mm256_madd_epi16(x, w);
    sums = (Sums)_mm256_add_epi32((__m256i)sums, products);
    __asm__("" : "+x"(sums)); // or the compiler regroups the sums, and spills
    return sums;
}

#include "core/network/kernels/logic.h"

const FacedKernels faced_kernels_avx2 = KERNEL_TABLE("AVX2", has_avx2);
#endif
