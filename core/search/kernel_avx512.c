// Sixteen faces at a time, with the byte dot products of VNNI. The tests also build this file
// over SIMDe, which defines the intrinsics in plain C, so that any CPU can check its logic.
#include "core/search/kernel.h"

#ifdef __x86_64__
#ifndef AVX512
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512vnni")))
#define SUPPORTS(feature) __builtin_cpu_supports(feature)
#endif

AVX512 static inline __m512 upper(const uint32_t *halves) {
    return _mm512_castsi512_ps(
        _mm512_and_si512(_mm512_load_si512(halves), _mm512_set1_epi32(~0xffff)));
}

AVX512 static inline __m512 lower(const uint32_t *halves) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_load_si512(halves), 16));
}

AVX512 static inline __m512i multiply_add(__m512i sum, __m512i bytes, int32_t query) {
    __m512i codes = _mm512_and_si512(bytes, _mm512_set1_epi8(15));
    return _mm512_dpbusd_epi32(sum, codes, _mm512_set1_epi32(query));
}

AVX512 static inline __m512 dot_products(const FacedBlock *block, const FacedProbe *probe) {
    __m512i low = _mm512_setzero_si512(), high = low;
    for (size_t row = 0; row < FACED_ROWS; row++) {
        __m512i bytes = _mm512_load_si512(block->codes[row]);
        low = multiply_add(low, bytes, faced_probe_word(probe, 0, row));
        high = multiply_add(high, _mm512_srli_epi32(bytes, 4), faced_probe_word(probe, 1, row));
    }
    return _mm512_cvtepi32_ps(_mm512_add_epi32(low, high));
}

AVX512 static inline unsigned sift_one(const FacedBlock *block, const FacedProbe *probe,
                                       float reach, float *sums) {
    __m512 dot = (dot_products(block, probe) - probe->offset) * probe->step;
    __m512 bound = upper(block->norm_scale) + probe->norm - lower(block->norm_scale) * dot -
                   lower(block->error_length) * probe->error;
    __m512 sum = _mm512_load_ps(sums) + _mm512_max_ps(bound, _mm512_setzero_ps());
    __m512 limit = upper(block->error_length) + reach;
    _mm512_store_ps(sums, sum);
    return _mm512_cmp_ps_mask(sum, limit * limit, _CMP_LE_OQ);
}

AVX512 FACED_INLINED uint32_t sift_block(const FacedBlock *block, const void *probes, int queries,
                                         const float *reach, float (*sums)[FACED_BLOCK]) {
    uint32_t lanes = 0;
    for (int i = 0; i < queries; i++)
        lanes |= sift_one(block, (const FacedProbe *)probes + i, reach[i], sums[i])
                 << i * FACED_BLOCK;
    return lanes;
}

AVX512 static void sift(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probes) {
    faced_kernel_sift(tile, blocks, probes, sift_block);
}

static bool runs_here(void) {
    return SUPPORTS("avx512f") && SUPPORTS("avx512vnni");
}

const FacedKernel faced_kernel_avx512 = {"avx512", runs_here, sift};
#endif
