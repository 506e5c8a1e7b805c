// The inner loop on AVX-512, where a panel is one register and VNNI multiplies and adds at once.
#include "core/network/convnet/kernels.h"

#ifdef __x86_64__
#ifndef AVX512 // the tests emulate it
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512vnni,prfchw")))
#endif

// A lone panel is multiplied twice, in time that would be spent waiting for its sums.
AVX512 FACED_INLINED void multiply_tile(FacedFactors f, size_t first, int count, __m512i *sums) {
    const size_t last = f.panels - 1;
    const __m512i *left = (const __m512i *)f.weights;
    const __m512i *right = (const __m512i *)(f.weights + last * faced_panel_weights(f.depth));
    __m512i left_sums[FACED_TILE] = {0}, right_sums[FACED_TILE] = {0};
    faced_fetch_for_writing(f.destination + first, count);
    faced_fetch_for_writing(f.destination + last * f.pitch + first, count);
    const FacedCodes *inputs = f.inputs + first;
    for (size_t plane = 0; plane < f.depth; plane++, inputs += f.pixels) {
        FACED_UNROLLED
        for (int at = 0; at < FACED_PANEL; at += 2, left++, right++) {
            FACED_UNROLLED
            for (int pixel = 0; pixel < count; pixel++) {
                const __m512i pair = _mm512_set1_epi32(faced_pair_at(inputs[pixel] + at));
                left_sums[pixel] = _mm512_dpwssd_epi32(left_sums[pixel], pair, *left);
                right_sums[pixel] = _mm512_dpwssd_epi32(right_sums[pixel], pair, *right);
            }
        }
    }
    FACED_UNROLLED
    for (int pixel = 0; pixel < count; pixel++) {
        sums[first + pixel] = left_sums[pixel];
        sums[last * f.pixels + first + pixel] = right_sums[pixel];
    }
}

AVX512 void faced_multiply_avx512(const FacedFactors *factors, FacedSums *sums) {
    const FacedFactors f = *factors;
    size_t pixel = 0;
    for (; pixel + FACED_TILE <= f.pixels; pixel += FACED_TILE)
        multiply_tile(f, pixel, FACED_TILE, (__m512i *)sums);
    for (; pixel < f.pixels; pixel++)
        multiply_tile(f, pixel, 1, (__m512i *)sums);
}
#endif
