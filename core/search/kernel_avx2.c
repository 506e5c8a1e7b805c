// The lower bound of codes.c in AVX2, eight faces at a time. A 16-bit sum takes 16 products of at
// most 15 x 127, so none overflows.
#include "core/search/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))

// m . k for eight faces, as running sums over their low and their high nibbles.
typedef struct {
    __m256i low, high;
} Products;

AVX2 static inline __m256i load(const void *memory) {
    return _mm256_load_si256(memory);
}

AVX2 static inline __m256 upper(const uint32_t *pairs) {
    return _mm256_castsi256_ps(_mm256_and_si256(load(pairs), _mm256_set1_epi32(~0xffff)));
}

AVX2 static inline __m256 lower(const uint32_t *pairs) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(load(pairs), 16));
}

AVX2 static inline __m256i multiply_add(__m256i sum, __m256i codes, int32_t word) {
    sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(codes, _mm256_set1_epi32(word)));
    __asm__("" : "+x"(sum)); // or the compiler regroups the sums, and spills
    return sum;
}

AVX2 FACED_INLINED void add_row(Products *products, __m256i bytes, size_t row,
                                const FacedQueryCodes *queries, int count) {
    __asm__("" : "+x"(bytes)); // or the compiler loads it twice
    const __m256i low = _mm256_and_si256(bytes, _mm256_set1_epi8(15));
    const __m256i high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
    for (int i = 0; i < count; i++) {
        products[i].low = multiply_add(products[i].low, low, faced_query_word(queries + i, 0, row));
        products[i].high =
            multiply_add(products[i].high, high, faced_query_word(queries + i, 1, row));
    }
}

AVX2 static inline __m256 dot_products(Products products) {
    __m256i ones = _mm256_set1_epi16(1);
    return _mm256_cvtepi32_ps(_mm256_add_epi32(_mm256_madd_epi16(products.low, ones),
                                               _mm256_madd_epi16(products.high, ones)));
}

AVX2 static inline unsigned prune_eight(const FacedBlock *block, size_t face, Products products,
                                        const FacedQueryCodes *query, float reach, float *sums) {
    // The products arrive last, so as little as possible waits for them.
    __m256 known = upper(block->norm_scale + face) + query->norm -
                   lower(block->error_length + face) * query->error;
    __m256 scale = lower(block->norm_scale + face) * query->step;
    __m256 bound = known - scale * (dot_products(products) - query->offset);
    __m256 sum = _mm256_load_ps(sums + face) + _mm256_max_ps(bound, _mm256_setzero_ps());
    __m256 limit = upper(block->error_length + face) + reach;
    _mm256_store_ps(sums + face, sum);
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(sum, limit * limit, _CMP_LE_OQ)) << face;
}

AVX2 FACED_INLINED uint32_t prune_block(const FacedBlock *block, const void *coded, int count,
                                        const float *reach, float (*sums)[FACED_BLOCK]) {
    const FacedQueryCodes *queries = coded;
    Products first[FACED_TILE_QUERIES] = {0}, second[FACED_TILE_QUERIES] = {0};
    FACED_UNROLLED
    for (size_t row = 0; row < FACED_CODE_ROWS; row++) {
        add_row(first, load(block->codes[row][0]), row, queries, count);
        add_row(second, load(block->codes[row][8]), row, queries, count);
    }
    uint32_t mask = 0;
    FACED_UNROLLED
    for (int i = 0; i < count; i++)
        mask |= (prune_eight(block, 0, first[i], queries + i, reach[i], sums[i]) |
                 prune_eight(block, 8, second[i], queries + i, reach[i], sums[i]))
                << i * FACED_BLOCK;
    return mask;
}

AVX2 static void prune(FacedTile *tile, const FacedBlock *blocks, const FacedQueryCodes *queries) {
    faced_prune_tile(tile, blocks, queries, prune_block);
}

static bool runs_here(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

const FacedKernel faced_kernel_avx2 = {"avx2", runs_here, prune};
#endif
