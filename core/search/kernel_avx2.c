// Eight faces at a time. A 16-bit sum takes 16 products of at most 15 x 127, so none overflows.
#include "core/search/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))

AVX2 static inline __m256 widen(const FacedHalf *halves) {
    __m256i words = _mm256_cvtepu16_epi32(_mm_load_si128((const __m128i *)halves));
    return _mm256_castsi256_ps(_mm256_slli_epi32(words, 16));
}

AVX2 static inline __m256i multiply_add(__m256i sum, __m256i bytes, int32_t query) {
    __m256i codes = _mm256_and_si256(bytes, _mm256_set1_epi8(15));
    return _mm256_add_epi16(sum, _mm256_maddubs_epi16(codes, _mm256_set1_epi32(query)));
}

AVX2 static inline __m256 dot_products(const FacedBlock *block, size_t lane,
                                       const FacedProbe *probe) {
    __m256i low = _mm256_setzero_si256(), high = low, ones = _mm256_set1_epi16(1);
    for (size_t row = 0; row < FACED_ROWS; row++) {
        __m256i bytes = _mm256_load_si256((const __m256i *)block->codes[row][lane]);
        low = multiply_add(low, bytes, faced_probe_word(probe, 0, row));
        high = multiply_add(high, _mm256_srli_epi16(bytes, 4), faced_probe_word(probe, 1, row));
    }
    return _mm256_cvtepi32_ps(
        _mm256_add_epi32(_mm256_madd_epi16(low, ones), _mm256_madd_epi16(high, ones)));
}

AVX2 static inline unsigned sift_eight(const FacedBlock *block, size_t lane,
                                       const FacedProbe *probe, float reach, float *sums) {
    __m256 dot = (dot_products(block, lane, probe) - probe->offset) * probe->step;
    __m256 bound = widen(block->norm + lane) + probe->norm - widen(block->scale + lane) * dot -
                   widen(block->length + lane) * probe->error;
    __m256 sum = _mm256_load_ps(sums + lane) + _mm256_max_ps(bound, _mm256_setzero_ps());
    __m256 limit = widen(block->error + lane) + reach;
    _mm256_store_ps(sums + lane, sum);
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(sum, limit * limit, _CMP_LE_OQ)) << lane;
}

AVX2 static inline unsigned sift_block(const FacedBlock *block, const void *probe, float reach,
                                       float *sums) {
    return sift_eight(block, 0, probe, reach, sums) | sift_eight(block, 8, probe, reach, sums);
}

AVX2 static void sift(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probe,
                      float reach) {
    faced_kernel_sift(tile, blocks, probe, reach, sift_block);
}

static bool runs_here(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const FacedKernel faced_kernel_avx2 = {"avx2", runs_here, sift};
#endif
