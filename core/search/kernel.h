// The inner loop of a search, once for each kind of CPU: formulas (1) and (2) of codes.c.
#pragma once

#include "core/search/codes.h"

enum { FACED_TILE_BLOCKS = 1024, FACED_PREFETCH_BLOCKS = 12 };

// A run of blocks on its way through the stages.
typedef struct __attribute__((aligned(64))) {
    float sums[FACED_TILE_BLOCKS][FACED_BLOCK]; // of L, for each face
    uint16_t live[FACED_TILE_BLOCKS];           // the blocks with a face still within reach
    uint16_t lanes[FACED_TILE_BLOCKS];          // for each of those, a bit for each such face
    size_t count;                               // of live blocks
} FacedTile;

typedef struct {
    const char *name;
    bool (*runs_here)(void);
    // Adds one stage to the sums of the live blocks, and keeps those that stay within reach.
    void (*sift)(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probe, float reach);
} FacedKernel;

extern const FacedKernel faced_kernel_avx512, faced_kernel_avx2, faced_kernel_portable;

// The best that this CPU runs, if `name` is NULL.
const FacedKernel *faced_kernel_choose(const char *name, FacedError *error);

// A kernel's own part: adds L to one block's sums, and returns the lanes still within reach.
typedef unsigned FacedBlockSifter(const FacedBlock *block, const void *probe, float reach,
                                  float *sums);

static inline __attribute__((always_inline)) void faced_prefetch(const void *memory, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)memory + offset, 0, 2);
}

// The loop that every kernel wraps around its own part, which is inlined into it.
static inline __attribute__((always_inline)) void faced_kernel_sift(FacedTile *tile,
                                                                    const FacedBlock *blocks,
                                                                    const void *probe, float reach,
                                                                    FacedBlockSifter *sift_block) {
    size_t count = tile->count, kept = 0;
    for (size_t i = 0; i < FACED_PREFETCH_BLOCKS && i < count; i++)
        faced_prefetch(&blocks[tile->live[i]], sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        if (i + FACED_PREFETCH_BLOCKS < count)
            faced_prefetch(&blocks[tile->live[i + FACED_PREFETCH_BLOCKS]], sizeof *blocks);
        uint16_t block = tile->live[i];
        unsigned lanes = sift_block(&blocks[block], probe, reach, tile->sums[block]);
        tile->live[kept] = block;
        tile->lanes[kept] = (uint16_t)lanes;
        kept += lanes != 0;
    }
    tile->count = kept;
}

// The query's codes for one row's low (0) or high (1) nibbles.
static inline int32_t faced_probe_word(const FacedProbe *probe, size_t nibble, size_t row) {
    int32_t word;
    memcpy(&word, probe->codes + nibble * FACED_STAGE / 2 + 4 * row, sizeof word);
    return word;
}
