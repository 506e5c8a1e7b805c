// The lower bound of codes.c in NEON, four faces at a time. There are two kernels, which differ
// only in how they find m . k: the Cortex-A76 and later have byte dot products, and the A72 has
// not.
#include "core/search/kernel.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <sys/auxv.h>

#ifdef __clang__
#define DOTPROD __attribute__((target("dotprod")))
#else
#define DOTPROD __attribute__((target("arch=armv8.2-a+dotprod")))
#endif

enum { FACES = 4, QUARTERS = FACED_BLOCK / FACES };

// The query's four codes for each nibble of each row, once for each of the faces.
typedef struct {
    int8x16_t codes[FACED_CODE_ROWS][2];
    FacedQueryCodes query;
} SpreadQuery;

// m . k for four faces so far. Each kernel uses one member.
typedef struct {
    int32x4_t whole;
    int16x8_t halves[2]; // a lane takes 16 products of at most 15 x 127, so none overflows
} Products;

typedef void MultiplyAdd(Products *sum, uint8x16_t codes, int8x16_t query);
typedef int32x4_t Total(const Products *sum);

// Clang 14 offers the intrinsic only to a program that needs the instruction throughout.
DOTPROD FACED_INLINED void add_whole(Products *sum, uint8x16_t codes, int8x16_t query) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum->whole) : "w"(codes), "w"(query));
}

FACED_INLINED int32x4_t total_of_whole(const Products *sum) {
    return sum->whole;
}

FACED_INLINED void add_halves(Products *sum, uint8x16_t codes, int8x16_t query) {
    const int8x16_t bytes = vreinterpretq_s8_u8(codes);
    sum->halves[0] = vmlal_s8(sum->halves[0], vget_low_s8(bytes), vget_low_s8(query));
    sum->halves[1] = vmlal_high_s8(sum->halves[1], bytes, query);
}

FACED_INLINED int32x4_t total_of_halves(const Products *sum) {
    return vpaddq_s32(vpaddlq_s16(sum->halves[0]), vpaddlq_s16(sum->halves[1]));
}

static inline float32x4_t upper(const uint32_t *pairs) {
    return vreinterpretq_f32_u32(vandq_u32(vld1q_u32(pairs), vdupq_n_u32(0xffff0000)));
}

static inline float32x4_t lower(const uint32_t *pairs) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vld1q_u32(pairs), 16));
}

// Returns each face's bit of the mask in its own lane.
FACED_INLINED uint32x4_t prune_four(const FacedBlock *block, size_t face, int32x4_t products,
                                    const FacedQueryCodes *query, float reach, float *sums) {
    const float32x4_t dot = (vcvtq_f32_s32(products) - query->offset) * query->step;
    const float32x4_t bound = upper(block->norm_scale + face) + query->norm -
                              lower(block->norm_scale + face) * dot -
                              lower(block->error_length + face) * query->error;
    const float32x4_t sum = vld1q_f32(sums + face) + vmaxnmq_f32(bound, vdupq_n_f32(0));
    const float32x4_t limit = upper(block->error_length + face) + reach;
    vst1q_f32(sums + face, sum);
    return vcleq_f32(sum, limit * limit) & (uint32x4_t){1, 2, 4, 8} << face;
}

FACED_INLINED uint32_t prune_block(const FacedBlock *block, const SpreadQuery *queries, int count,
                                   const float *reach, float (*sums)[FACED_BLOCK],
                                   MultiplyAdd *multiply_add, Total *total) {
    Products products[FACED_TILE_QUERIES][QUARTERS] = {0};
#pragma GCC unroll 1 // or the compiler loads every row first, and spills
    for (size_t row = 0; row < FACED_CODE_ROWS; row++)
        for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
            const uint8x16_t bytes = vld1q_u8(block->codes[row][quarter * FACES]);
            for (int i = 0; i < count; i++) {
                multiply_add(&products[i][quarter], bytes & 15, queries[i].codes[row][0]);
                multiply_add(&products[i][quarter], bytes >> 4, queries[i].codes[row][1]);
            }
        }
    uint32x4_t mask = {0};
    FACED_UNROLLED
    for (int i = 0; i < count; i++) {
        const FacedQueryCodes query = queries[i].query;
        FACED_UNROLLED
        for (size_t quarter = 0; quarter < QUARTERS; quarter++)
            mask |= prune_four(block, quarter * FACES, total(&products[i][quarter]), &query,
                               reach[i], sums[i])
                    << i * FACED_BLOCK;
    }
    return vaddvq_u32(mask);
}

static void spread_queries(SpreadQuery *spread, const FacedQueryCodes *queries, int count) {
    for (int i = 0; i < count; i++) {
        spread[i].query = queries[i];
        for (size_t row = 0; row < FACED_CODE_ROWS; row++)
            for (size_t nibble = 0; nibble < 2; nibble++)
                spread[i].codes[row][nibble] =
                    vreinterpretq_s8_s32(vdupq_n_s32(faced_query_word(&queries[i], nibble, row)));
    }
}

DOTPROD FACED_INLINED uint32_t block_with_dot(const FacedBlock *block, const void *queries,
                                              int count, const float *reach,
                                              float (*sums)[FACED_BLOCK]) {
    return prune_block(block, queries, count, reach, sums, add_whole, total_of_whole);
}

FACED_INLINED uint32_t block_without_dot(const FacedBlock *block, const void *queries, int count,
                                         const float *reach, float (*sums)[FACED_BLOCK]) {
    return prune_block(block, queries, count, reach, sums, add_halves, total_of_halves);
}

DOTPROD static void prune_with_dot(FacedTile *tile, const FacedBlock *blocks,
                                   const FacedQueryCodes *queries) {
    SpreadQuery spread[FACED_TILE_QUERIES];
    spread_queries(spread, queries, tile->queries);
    faced_prune_tile(tile, blocks, spread, block_with_dot);
}

static void prune_without_dot(FacedTile *tile, const FacedBlock *blocks,
                              const FacedQueryCodes *queries) {
    SpreadQuery spread[FACED_TILE_QUERIES];
    spread_queries(spread, queries, tile->queries);
    faced_prune_tile(tile, blocks, spread, block_without_dot);
}

static bool has_dot(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

static bool has_neon(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMD;
}

const FacedKernel faced_kernel_dotprod = {"dotprod", has_dot, prune_with_dot};
const FacedKernel faced_kernel_neon = {"neon", has_neon, prune_without_dot};
#endif
