#include "core/convnet/multiply.h"

#ifdef __x86_64__
#include "core/convnet/lanes.h"

#include <string.h>

AVX2 static inline __m256i multiply_add(__m256i sum, __m256i pair, __m256i weights) {
    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pair, weights));
    __asm__("" : "+x"(sum)); // pins the sum in a register
    return sum;
}

AVX2 static inline void multiply_tile(const int16_t *inputs, size_t pitch, size_t depth,
                                      const __m256i *weights, size_t panel, FacedSums *sums) {
    __m256i low[FACED_TILE], high[FACED_TILE];
    FACED_UNROLLED for (int pixel = 0; pixel < FACED_TILE; pixel++) low[pixel] = high[pixel] =
        _mm256_setzero_si256();
    for (size_t at = 0; at < depth; at += 2, weights += 2)
        FACED_UNROLLED for (int pixel = 0; pixel < FACED_TILE; pixel++) {
            int32_t both;
            memcpy(&both, inputs + pixel * pitch + at, sizeof both);
            const __m256i pair = _mm256_set1_epi32(both);
            low[pixel] = multiply_add(low[pixel], pair, weights[0]);
            high[pixel] = multiply_add(high[pixel], pair, weights[1]);
        }
    FACED_UNROLLED for (int pixel = 0; pixel < FACED_TILE; pixel++) {
        _mm256_store_si256((__m256i *)sums[pixel] + 2 * panel, low[pixel]);
        _mm256_store_si256((__m256i *)sums[pixel] + 2 * panel + 1, high[pixel]);
    }
}

AVX2 void faced_multiply_avx2(const FacedFactors *factors, FacedSums *sums) {
    const FacedFactors f = *factors;
    for (size_t panel = 0; panel < f.panels; panel++)
        for (size_t pixel = 0; pixel < f.tiles * FACED_TILE; pixel += FACED_TILE)
            multiply_tile(f.inputs + pixel * f.pitch, f.pitch, f.depth,
                          (const __m256i *)(f.weights + panel * faced_panel_size(f.depth)), panel,
                          sums + pixel);
}
#endif
