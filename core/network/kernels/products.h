// From floats to codes, and through a product back to floats. Only for logic.h.
//
// A block of weights is multiplied with every run while it is in the nearest cache. Each tile of a
// run keeps its sums in registers until they are finished values.
#pragma once

#include "core/network/kernels/lanes.h"

enum { BLOCK = 2 * LANES };

// Sums may wrap around on their way, though never at their end.
typedef uint32_t Wrapping __attribute__((vector_size(sizeof(Sums))));

KERNEL static FacedRange measure(FacedRun run, FacedRange range) {
    Ranges ranges = {spread(range.low), spread(range.high)};
    for (size_t plane = 0; plane < run.planes; plane++, run.values += run.pitch)
        for (int at = 0; at < run.count * FACED_PANEL; at += LANES)
            widen(&ranges, load((float *)run.values + at), load((float *)run.values + at));
    return range_of(ranges);
}

FACED_INLINED int stored_zero(const FacedCodes *codes, size_t code_size) {
    return codes->zero + (code_size == 1 ? LOWEST_BYTE : 0);
}

// Around 1.5 x 2^23, floats are whole numbers and their bits count them. So adding that rounds.
KERNEL FACED_INLINED void quantise_to(FacedRun run, const FacedCodes *codes, size_t code_size) {
    const Floats rounder = spread(0x1.8p23f), gain = spread(1 / codes->scale);
    const Floats offset = rounder + (float)stored_zero(codes, code_size);
    const size_t size = FACED_PANEL * code_size, pitch = codes->pitch * size;
    uint8_t *first = codes->codes;
    for (size_t plane = 0; plane < run.planes; plane++, run.values += run.pitch, first += pitch)
        for (int pixel = 0; pixel < run.count; pixel++) {
            Sums panel[PARTS];
            FACED_UNROLLED
            for (int i = 0; i < PARTS; i++)
                panel[i] =
                    (Sums)((Wrapping)fused(load(run.values[pixel] + i * LANES), gain, offset) -
                           (Wrapping)rounder);
            store_codes(first + pixel * size, panel, code_size);
        }
}

KERNEL static void quantise(FacedRun run, const FacedCodes *codes, size_t code_size) {
    if (code_size == 1)
        quantise_to(run, codes, 1);
    else
        quantise_to(run, codes, 2);
}

// Some pixels of a run, and some channels of a block.
typedef struct {
    const FacedProduct *product;
    const FacedCodes *run;
    const uint32_t *weights;
    size_t channel;
    int first; // pixel
} Tile;

KERNEL FACED_INLINED void finish_tile(Tile tile, int count, int part, Sums sums[TILE][2]) {
    const size_t channel = tile.channel + part * LANES;
    const Epilogue epilogue = epilogue_at(&tile.product->epilogue, channel);
    const Floats scale = load(tile.product->scales + channel) * tile.run->scale;
    const FacedRun output = tile.run->output;
    float *values = output.values[tile.first] + offset_of(channel, output.pitch);
    FACED_UNROLLED
    for (int pixel = 0; pixel < count; pixel++) {
        const Floats sum = __builtin_convertvector(sums[pixel][part], Floats);
        store(values + pixel * FACED_PANEL, activate(fused(sum, scale, epilogue.bias), &epilogue));
    }
}

// `parts` is how many registers of channels there are: 2, or 1 if a block is larger than a panel.
KERNEL FACED_INLINED void multiply_tile(Tile tile, int count, int parts, size_t code_size) {
    const size_t size = FACED_PANEL * code_size, pitch = tile.run->pitch * size;
    const int words = (int)(size / sizeof *tile.weights);
    Sums sums[TILE][2];
    FACED_UNROLLED
    for (int part = 0; part < parts; part++) {
        const Wrapping totals = ((const Wrapping *)(tile.product->totals + tile.channel))[part];
        FACED_UNROLLED
        for (int pixel = 0; pixel < count; pixel++)
            sums[pixel][part] = (Sums)(totals * (uint32_t)-stored_zero(tile.run, code_size));
    }
    const uint8_t *codes = tile.run->codes + tile.first * size;
    const uint32_t *weights = tile.weights;
    size_t planes = tile.product->depth;
    do {
        FACED_UNROLLED
        for (int word = 0; word < words; word++, weights += BLOCK) {
            FACED_UNROLLED
            for (int i = 0; i < count * parts; i++) {
                Sums *sum = &sums[i / parts][i % parts];
                *sum = dot(*sum, codes + i / parts * size, word, weights + i % parts * LANES,
                           code_size);
            }
        }
        codes += pitch;
    } while (--planes);
    FACED_UNROLLED
    for (int part = 0; part < parts; part++)
        finish_tile(tile, count, part, sums);
}

// Cuts the run into tiles of nearly equal size, each of which has a loop compiled for it.
KERNEL FACED_INLINED void multiply_run(Tile tile, int parts, size_t code_size) {
    const int pixels = tile.run->output.count, tiles = (pixels + TILE - 1) / TILE;
    const int size = pixels / tiles, larger = pixels % tiles;
    for (int i = 0; i < tiles; i++) {
        const int wanted = size + (i < larger);
        FACED_UNROLLED
        for (int count = 1; count <= TILE; count++)
            if (count == wanted)
                multiply_tile(tile, count, parts, code_size);
        tile.first += wanted;
    }
}

KERNEL static void multiply(const FacedProduct *product, const FacedCodes *runs, size_t run_count,
                            size_t first, size_t end) {
    for (size_t channel = first; channel < end; channel += BLOCK) {
        const uint32_t *weights = product->words + channel * faced_product_words(product);
        const bool is_half = PARTS == 1 && channel + LANES == end;
        for (const FacedCodes *run = runs; run < runs + run_count; run++) {
            const Tile tile = {product, run, weights, channel, 0};
            if (is_half && product->code_size == 1)
                multiply_run(tile, 1, 1);
            else if (is_half)
                multiply_run(tile, 1, 2);
            else if (product->code_size == 1)
                multiply_run(tile, 2, 1);
            else
                multiply_run(tile, 2, 2);
        }
    }
}
