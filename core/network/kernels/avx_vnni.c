// VNNI on the registers of AVX2, for Intel's processors that lack AVX-512.
#include "core/network/kernels/kernels.h"

#ifdef __x86_64__
#define KERNEL __attribute__((target("avx2,fma,avxvnni")))
#include "core/network/kernels/avx2.h"

#include <cpuid.h>

enum { TILE = 6 };

KERNEL FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                              size_t code_size) {
    const __m256i x = _mm256_set1_epi32(faced_word_at(codes, word)), w = *(const __m256i *)weights;
    return (Sums)(code_size == 1 ? _mm256_dpbusd_avx_epi32((__m256i)sums, x, w)
                                 : _mm256_dpwssd_avx_epi32((__m256i)sums, x, w));
}

#include "core/network/kernels/logic.h"

// Clang's __builtin_cpu_supports() does not know this feature.
static bool supported(void) {
    unsigned a, b, c, d;
    return has_avx2() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & bit_AVXVNNI;
}

const FacedKernels faced_kernels_avx_vnni = KERNEL_TABLE("AVX-VNNI", supported);
#endif
