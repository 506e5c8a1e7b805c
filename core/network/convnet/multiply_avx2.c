// The inner loop of a network on AVX2. One instruction multiplies a pair of a pixel's codes by the
// matching pairs of weights of eight channels, and adds up each pair.
#include "core/network/convnet/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#define AVX2 __attribute__((target("avx2,fma,prfchw")))

AVX2 static inline __m256i multiply_add(__m256i sum, __m256i pair, __m256i weights) {
    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pair, weights));
    __asm__("" : "+x"(sum)); // or the compiler regroups the sums, and spills
    return sum;
}

AVX2 FACED_INLINED void multiply_tile(FacedFactors f, const __m256i *weights, size_t first,
                                      int count, __m256i *sums) {
    __m256i low[FACED_TILE] = {0}, high[FACED_TILE] = {0};
    faced_fetch_for_writing(f.destination + first, count);
    const FacedCodes *inputs = f.inputs + first;
    for (size_t plane = 0; plane < f.depth; plane++, inputs += f.pixels) {
        FACED_UNROLLED
        for (int at = 0; at < FACED_PANEL; at += 2, weights += 2) {
            FACED_UNROLLED
            for (int pixel = 0; pixel < count; pixel++) {
                const __m256i pair = _mm256_set1_epi32(faced_pair_at(inputs[pixel] + at));
                low[pixel] = multiply_add(low[pixel], pair, weights[0]);
                high[pixel] = multiply_add(high[pixel], pair, weights[1]);
            }
        }
    }
    FACED_UNROLLED
    for (int pixel = 0; pixel < count; pixel++) {
        sums[2 * pixel] = low[pixel];
        sums[2 * pixel + 1] = high[pixel];
    }
}

AVX2 void faced_multiply_avx2(const FacedFactors *factors, FacedSums *sums) {
    FacedFactors f = *factors;
    for (size_t panel = 0; panel < f.panels; panel++, sums += f.pixels, f.destination += f.pitch) {
        const __m256i *weights =
            (const __m256i *)(f.weights + panel * faced_panel_weights(f.depth));
        size_t pixel = 0;
        for (; pixel + FACED_TILE <= f.pixels; pixel += FACED_TILE)
            multiply_tile(f, weights, pixel, FACED_TILE, (__m256i *)sums[pixel]);
        for (; pixel < f.pixels; pixel++)
            multiply_tile(f, weights, pixel, 1, (__m256i *)sums[pixel]);
    }
}
#endif
