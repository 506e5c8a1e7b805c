// A panel is one register, and VNNI multiplies and adds in one step.
#include "core/convnet/multiply.h"

#ifdef __x86_64__
#include <string.h>

#ifndef AVX512 // the tests emulate it
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512vnni")))
#endif

AVX512 static inline void multiply_tile(const int16_t *inputs, size_t pitch, size_t depth,
                                        const __m512i *first, const __m512i *second,
                                        FacedSums *sums) {
    __m512i low[FACED_TILE], high[FACED_TILE];
    FACED_UNROLLED for (int pixel = 0; pixel < FACED_TILE; pixel++) low[pixel] = high[pixel] =
        _mm512_setzero_si512();
    for (size_t at = 0; at < depth; at += 2, first++, second++)
        FACED_UNROLLED for (int pixel = 0; pixel < FACED_TILE; pixel++) {
            int32_t both;
            memcpy(&both, inputs + pixel * pitch + at, sizeof both);
            const __m512i pair = _mm512_set1_epi32(both);
            low[pixel] = _mm512_dpwssd_epi32(low[pixel], pair, *first);
            high[pixel] = _mm512_dpwssd_epi32(high[pixel], pair, *second);
        }
    FACED_UNROLLED for (int pixel = 0; pixel < FACED_TILE; pixel++) {
        _mm512_store_si512((__m512i *)sums[pixel], low[pixel]);
        _mm512_store_si512((__m512i *)sums[pixel] + 1, high[pixel]);
    }
}

// A lone panel is multiplied twice, in time that would be spent waiting for its sums.
AVX512 void faced_multiply_avx512(const FacedFactors *factors, FacedSums *sums) {
    const FacedFactors f = *factors;
    const int16_t *last = f.weights + (f.panels - 1) * faced_panel_size(f.depth);
    for (size_t pixel = 0; pixel < f.tiles * FACED_TILE; pixel += FACED_TILE)
        multiply_tile(f.inputs + pixel * f.pitch, f.pitch, f.depth, (const __m512i *)f.weights,
                      (const __m512i *)last, sums + pixel);
}
#endif
