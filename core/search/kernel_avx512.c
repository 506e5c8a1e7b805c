// The lower bound of codes.c in AVX-512, sixteen faces at a time, with VNNI's byte dot products.
// The tests also build this file over SIMDe's plain C intrinsics, so that any CPU can check it.
#include "core/search/kernel.h"

#ifdef __x86_64__
#ifndef AVX512
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512vnni")))
#define SUPPORTS(feature) __builtin_cpu_supports(feature)
#endif

AVX512 static inline __m512 upper(const uint32_t *pairs) {
    return _mm512_castsi512_ps(
        _mm512_and_si512(_mm512_load_si512(pairs), _mm512_set1_epi32(~0xffff)));
}

AVX512 static inline __m512 lower(const uint32_t *pairs) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_load_si512(pairs), 16));
}

AVX512 static inline __m512i multiply_add(__m512i sum, __m512i bytes, int32_t word) {
    __m512i codes = _mm512_and_si512(bytes, _mm512_set1_epi8(15));
    return _mm512_dpbusd_epi32(sum, codes, _mm512_set1_epi32(word));
}

AVX512 static inline __m512 dot_products(const FacedBlock *block, const FacedQueryCodes *query) {
    __m512i low = _mm512_setzero_si512(), high = low;
    for (size_t row = 0; row < FACED_CODE_ROWS; row++) {
        __m512i bytes = _mm512_load_si512(block->codes[row]);
        low = multiply_add(low, bytes, faced_query_word(query, 0, row));
        high = multiply_add(high, _mm512_srli_epi32(bytes, 4), faced_query_word(query, 1, row));
    }
    return _mm512_cvtepi32_ps(_mm512_add_epi32(low, high));
}

AVX512 FACED_INLINED uint32_t prune_block(const FacedBlock *block, const void *queries, int count,
                                          const float *reach, float (*sums)[FACED_BLOCK]) {
    uint32_t mask = 0;
    for (int i = 0; i < count; i++) {
        const FacedQueryCodes *query = (const FacedQueryCodes *)queries + i;
        __m512 dot = (dot_products(block, query) - query->offset) * query->step;
        __m512 bound = upper(block->norm_scale) + query->norm - lower(block->norm_scale) * dot -
                       lower(block->error_length) * query->error;
        __m512 sum = _mm512_load_ps(sums[i]) + _mm512_max_ps(bound, _mm512_setzero_ps());
        __m512 limit = upper(block->error_length) + reach[i];
        _mm512_store_ps(sums[i], sum);
        mask |= (uint32_t)_mm512_cmp_ps_mask(sum, limit * limit, _CMP_LE_OQ) << i * FACED_BLOCK;
    }
    return mask;
}

AVX512 static void prune(FacedTile *tile, const FacedBlock *blocks,
                         const FacedQueryCodes *queries) {
    faced_prune_tile(tile, blocks, queries, prune_block);
}

static bool runs_here(void) {
    return SUPPORTS("avx512f") && SUPPORTS("avx512vnni");
}

const FacedKernel faced_kernel_avx512 = {"avx512", runs_here, prune};
#endif
