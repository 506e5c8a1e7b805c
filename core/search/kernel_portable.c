// The lower bound of codes.c in the compiler's own vectors, which become SSE2 or NEON, four faces
// at a time. A 16-bit word holds four codes. A 16-bit sum takes 16 products of at most 15 x 127, so
// none overflows.
#include "core/search/kernel.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "nibbles are counted from the low end");

enum { FACES = 4, NIBBLES = 4 };

typedef uint16_t Words __attribute__((vector_size(16), may_alias));
typedef int32_t Pairs __attribute__((vector_size(16)));

// The query's code for each nibble of each word of a row.
typedef struct {
    Words codes[FACED_CODE_ROWS][NIBBLES];
    const FacedQueryCodes *query;
} SpreadQuery;

// Adds each two neighbouring words as signed numbers.
static inline Pairs add_pairs(Words words) {
    Pairs pairs = (Pairs)words;
    return (pairs >> 16) + (((pairs & 0xffff) ^ 0x8000) - 0x8000);
}

static inline Pairs dot_products(const FacedBlock *block, size_t face, const SpreadQuery *spread) {
    Words sums[2] = {0};
    for (size_t row = 0; row < FACED_CODE_ROWS; row++) {
        Words words = *(const Words *)block->codes[row][face];
        for (int nibble = 0; nibble < NIBBLES; nibble++)
            sums[nibble % 2] += (words >> 4 * nibble & 15) * spread->codes[row][nibble];
    }
    return add_pairs(sums[0]) + add_pairs(sums[1]);
}

FACED_INLINED unsigned prune_one(const FacedBlock *block, const SpreadQuery *spread, float reach,
                                 float *sums) {
    static const unsigned bits[FACED_BLOCK] = {1,   2,   4,    8,    16,   32,   64,    128,
                                               256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    const FacedQueryCodes query = *spread->query;
    int32_t dots[FACED_BLOCK];
    for (size_t face = 0; face < FACED_BLOCK; face += FACES) {
        Pairs four = dot_products(block, face, spread);
        memcpy(dots + face, &four, sizeof four);
    }
    unsigned mask = 0;
    for (size_t face = 0; face < FACED_BLOCK; face++) {
        float dot = ((float)dots[face] - query.offset) * query.step;
        float bound = faced_upper(block->norm_scale[face]) + query.norm -
                      faced_lower(block->norm_scale[face]) * dot -
                      faced_lower(block->error_length[face]) * query.error;
        sums[face] += bound > 0 ? bound : 0;
    }
    for (size_t face = 0; face < FACED_BLOCK; face++)
        mask |= bits[face] & -(unsigned)faced_codes_allow(block, face, sums[face], reach);
    return mask;
}

FACED_INLINED uint32_t prune_block(const FacedBlock *block, const void *queries, int count,
                                   const float *reach, float (*sums)[FACED_BLOCK]) {
    uint32_t mask = 0;
    for (int i = 0; i < count; i++)
        mask |= prune_one(block, (const SpreadQuery *)queries + i, reach[i], sums[i])
                << i * FACED_BLOCK;
    return mask;
}

static void prune(FacedTile *tile, const FacedBlock *blocks, const FacedQueryCodes *queries) {
    SpreadQuery spread[FACED_TILE_QUERIES];
    for (int i = 0; i < (tile->queries == 1 ? 1 : FACED_TILE_QUERIES); i++) {
        spread[i].query = &queries[i];
        for (size_t row = 0; row < FACED_CODE_ROWS; row++)
            for (size_t nibble = 0; nibble < NIBBLES; nibble++) {
                const int8_t *codes =
                    queries[i].codes + nibble % 2 * FACED_SLICE / 2 + 4 * row + nibble / 2;
                uint16_t even = (uint16_t)codes[0], odd = (uint16_t)codes[2];
                spread[i].codes[row][nibble] = (Words){even, odd, even, odd, even, odd, even, odd};
            }
    }
    faced_prune_tile(tile, blocks, spread, prune_block);
}

static bool runs_here(void) {
    return true;
}

const FacedKernel faced_kernel_portable = {"portable", runs_here, prune};
