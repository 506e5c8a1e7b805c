// Four faces at a time in the compiler's own vectors, which become SSE2 or NEON. A 16-bit word
// holds four codes, and a 16-bit sum takes 16 products of at most 15 x 127, so none overflows.
#include "core/search/kernel.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "nibbles are counted from the low end");

enum { FACES = 4, NIBBLES = 4 };

typedef uint16_t Words __attribute__((vector_size(16), may_alias));
typedef int32_t Pairs __attribute__((vector_size(16)));

// The query's code for each nibble of each word of a row.
typedef struct {
    Words codes[FACED_ROWS][NIBBLES];
    const FacedProbe *probe;
} SpreadProbe;

static inline Pairs add_pairs(Words words) {
    Pairs pairs = (Pairs)words;
    return (pairs >> 16) + (((pairs & 0xffff) ^ 0x8000) - 0x8000);
}

static inline Pairs dot_products(const FacedBlock *block, size_t lane, const SpreadProbe *spread) {
    Words sums[2] = {0};
    for (size_t row = 0; row < FACED_ROWS; row++) {
        Words words = *(const Words *)block->codes[row][lane];
        for (int nibble = 0; nibble < NIBBLES; nibble++)
            sums[nibble % 2] += (words >> 4 * nibble & 15) * spread->codes[row][nibble];
    }
    return add_pairs(sums[0]) + add_pairs(sums[1]);
}

FACED_INLINED unsigned sift_one(const FacedBlock *block, const SpreadProbe *spread, float reach,
                                float *sums) {
    static const unsigned bits[FACED_BLOCK] = {1,   2,   4,    8,    16,   32,   64,    128,
                                               256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    const FacedProbe probe = *spread->probe;
    int32_t dots[FACED_BLOCK];
    for (size_t lane = 0; lane < FACED_BLOCK; lane += FACES) {
        Pairs four = dot_products(block, lane, spread);
        memcpy(dots + lane, &four, sizeof four);
    }
    unsigned lanes = 0;
    for (size_t lane = 0; lane < FACED_BLOCK; lane++) {
        float dot = ((float)dots[lane] - probe.offset) * probe.step;
        float bound = faced_upper(block->norm_scale[lane]) + probe.norm -
                      faced_lower(block->norm_scale[lane]) * dot -
                      faced_lower(block->error_length[lane]) * probe.error;
        sums[lane] += bound > 0 ? bound : 0;
    }
    for (size_t lane = 0; lane < FACED_BLOCK; lane++)
        lanes |= bits[lane] & -(unsigned)faced_codes_allow(block, lane, sums[lane], reach);
    return lanes;
}

FACED_INLINED uint32_t sift_block(const FacedBlock *block, const void *probes, int queries,
                                  const float *reach, float (*sums)[FACED_BLOCK]) {
    uint32_t lanes = 0;
    for (int i = 0; i < queries; i++)
        lanes |= sift_one(block, (const SpreadProbe *)probes + i, reach[i], sums[i])
                 << i * FACED_BLOCK;
    return lanes;
}

static SpreadProbe spread_out(const FacedProbe *probe) {
    SpreadProbe spread = {.probe = probe};
    for (size_t row = 0; row < FACED_ROWS; row++)
        for (size_t nibble = 0; nibble < NIBBLES; nibble++) {
            const int8_t *codes =
                probe->codes + nibble % 2 * FACED_STAGE / 2 + 4 * row + nibble / 2;
            uint16_t even = (uint16_t)codes[0], odd = (uint16_t)codes[2];
            spread.codes[row][nibble] = (Words){even, odd, even, odd, even, odd, even, odd};
        }
    return spread;
}

static void sift(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probes) {
    SpreadProbe spread[FACED_MAX_SHARERS];
    for (int i = 0; i < tile->queries; i++)
        spread[i] = spread_out(&probes[i]);
    faced_kernel_sift(tile, blocks, spread, sift_block);
}

static bool runs_here(void) {
    return true;
}

const FacedKernel faced_kernel_portable = {"portable", runs_here, sift};
