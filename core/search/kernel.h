// The inner loop of a search, formulas (1) and (2) of codes.c. Each kernel_*.c computes them for
// one block in its CPU's instructions, and has the loop over the blocks inlined from here.
#pragma once

#include "core/search/codes.h"

// Two queries go through a block together, so that its codes are unpacked once for both.
enum { FACED_TILE_BLOCKS = 1024, FACED_TILE_QUERIES = 2, FACED_PREFETCH_BLOCKS = 20 };

// A run of blocks on its way through the slices. A block is live while (2) allows one of the faces
// that are searched. They are read in order, as several streams can halve a Zen 5's bandwidth.
typedef struct __attribute__((aligned(64))) {
    float sums[FACED_TILE_BLOCKS][FACED_BLOCK]; // of L for each face, by block and then by query
    uint16_t live[FACED_TILE_BLOCKS];
    uint32_t masks[FACED_TILE_BLOCKS]; // of each live block: 16 bits a query, for the faces allowed
    size_t count;                      // of live blocks
    int queries;
    bool fresh; // no slice has been added, and the sums are not set
    float reach[FACED_TILE_QUERIES];
} FacedTile;

typedef struct {
    const char *name;
    bool (*runs_here)(void);
    // Adds one slice to the sums of the live blocks, and drops those that are live no more.
    void (*prune)(FacedTile *tile, const FacedBlock *blocks, const FacedQueryCodes *queries);
} FacedKernel;

extern const FacedKernel faced_kernel_avx512, faced_kernel_avx2, faced_kernel_dotprod,
    faced_kernel_neon, faced_kernel_portable;

// A kernel's own part: adds L to one block's sums for `count` queries, and returns its mask.
typedef uint32_t FacedBlockPruner(const FacedBlock *block, const void *queries, int count,
                                  const float *reach, float (*sums)[FACED_BLOCK]);

FACED_INLINED void faced_prefetch(const void *memory, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)memory + offset);
}

FACED_INLINED void faced_prune_blocks(FacedTile *tile, const FacedBlock *blocks,
                                      const void *queries, int count, FacedBlockPruner *prune) {
    size_t live = tile->count, kept = 0;
    const bool fresh = tile->fresh;
    for (size_t i = 0; i < FACED_PREFETCH_BLOCKS && i < live; i++)
        faced_prefetch(&blocks[tile->live[i]], sizeof *blocks);
    for (size_t i = 0; i < live; i++) {
        if (i + FACED_PREFETCH_BLOCKS < live)
            faced_prefetch(&blocks[tile->live[i + FACED_PREFETCH_BLOCKS]], sizeof *blocks);
        uint16_t at = tile->live[i];
        if (fresh)
            memset(tile->sums + at * count, 0, count * sizeof *tile->sums);
        uint32_t mask = prune(&blocks[at], queries, count, tile->reach, tile->sums + at * count) &
                        tile->masks[i];
        tile->live[kept] = at;
        tile->masks[kept] = mask;
        kept += mask != 0;
    }
    tile->count = kept;
    tile->fresh = false;
}

// Compiles the loop once for each number of queries, so that their sums stay in registers.
FACED_INLINED void faced_prune_tile(FacedTile *tile, const FacedBlock *blocks, const void *queries,
                                    FacedBlockPruner *prune) {
    if (tile->queries == 1)
        faced_prune_blocks(tile, blocks, queries, 1, prune);
    else
        faced_prune_blocks(tile, blocks, queries, FACED_TILE_QUERIES, prune);
}

// The four codes of a query that go with one row's low (0) or high (1) nibbles.
static inline int32_t faced_query_word(const FacedQueryCodes *query, size_t nibble, size_t row) {
    int32_t word;
    memcpy(&word, query->codes + nibble * FACED_SLICE / 2 + 4 * row, sizeof word);
    return word;
}
