// The inner loop of a search, once for each kind of CPU: formulas (1) and (2) of codes.c.
#pragma once

#include "core/base/common.h"
#include "core/search/codes.h"

enum { FACED_TILE_BLOCKS = 1024, FACED_PREFETCH_BLOCKS = 12 };

// Two queries that meet a block together unpack its codes only once.
enum { FACED_MAX_SHARERS = 2 };

// A run of blocks on its way through the stages, for one query or two.
typedef struct __attribute__((aligned(64))) {
    float sums[FACED_TILE_BLOCKS][FACED_BLOCK]; // of L for each face, by block and then by query
    uint16_t live[FACED_TILE_BLOCKS];           // the blocks with a face still within reach
    uint32_t lanes[FACED_TILE_BLOCKS]; // for each of those, a bit for each such face of each query
    size_t count;                      // of live blocks
    int queries;
    float reach[FACED_MAX_SHARERS];
} FacedTile;

typedef struct {
    const char *name;
    bool (*runs_here)(void);
    // Adds one stage to the sums of the live blocks, and keeps those that stay within reach.
    void (*sift)(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probes);
} FacedKernel;

extern const FacedKernel faced_kernel_avx512, faced_kernel_avx2, faced_kernel_portable;

// The best that this CPU runs, if `name` is NULL.
const FacedKernel *faced_kernel_choose(const char *name, FacedError *error);

// A kernel's own part: adds L to one block's sums, and returns the lanes still within reach.
typedef uint32_t FacedBlockSifter(const FacedBlock *block, const void *probes, int queries,
                                  const float *reach, float (*sums)[FACED_BLOCK]);

FACED_INLINED void faced_prefetch(const void *memory, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)memory + offset, 0, 2);
}

FACED_INLINED void faced_sift_for(int queries, FacedTile *tile, const FacedBlock *blocks,
                                  const void *probes, FacedBlockSifter *sift_block) {
    size_t count = tile->count, kept = 0;
    for (size_t i = 0; i < FACED_PREFETCH_BLOCKS && i < count; i++)
        faced_prefetch(&blocks[tile->live[i]], sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        if (i + FACED_PREFETCH_BLOCKS < count)
            faced_prefetch(&blocks[tile->live[i + FACED_PREFETCH_BLOCKS]], sizeof *blocks);
        uint16_t block = tile->live[i];
        uint32_t lanes =
            sift_block(&blocks[block], probes, queries, tile->reach, tile->sums + block * queries);
        tile->live[kept] = block;
        tile->lanes[kept] = lanes;
        kept += lanes != 0;
    }
    tile->count = kept;
}

// The loop that every kernel wraps around its own part, which is inlined into it.
FACED_INLINED void faced_kernel_sift(FacedTile *tile, const FacedBlock *blocks, const void *probes,
                                     FacedBlockSifter *sift_block) {
    if (tile->queries == 1)
        faced_sift_for(1, tile, blocks, probes, sift_block);
    else
        faced_sift_for(FACED_MAX_SHARERS, tile, blocks, probes, sift_block);
}

// The query's codes for one row's low (0) or high (1) nibbles.
static inline int32_t faced_probe_word(const FacedProbe *probe, size_t nibble, size_t row) {
    int32_t word;
    memcpy(&word, probe->codes + nibble * FACED_STAGE / 2 + 4 * row, sizeof word);
    return word;
}
