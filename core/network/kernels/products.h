// From floats to codes, and through a product back to floats. Only for logic.h.
//
// A block of weights is multiplied with every run while it is in the nearest cache. Each tile of a
// run keeps its sums in registers until they are finished values.
#pragma once

#include "core/network/kernels/lanes.h"

enum {
    BLOCK = 2 * LANES,
    // How far a tile prefetches for each plane: a whole block over a batch of 8-bit codes.
    AHEAD = LANES,
};

// Sums may wrap around on their way, though never at their end.
typedef uint32_t Wrapping __attribute__((vector_size(sizeof(Sums))));

KERNEL static FacedRange measure(const FacedRun *vectors, FacedRange range) {
    FacedRun run = *vectors;
    Ranges ranges = {spread(range.low), spread(range.high)};
    for (size_t plane = 0; plane < run.planes; plane++, run.values += run.pitch)
        for (int pixel = 0; pixel < run.count; pixel += 2) {
            const float *first = run.values[pixel],
                        *second = run.values[FACED_MIN(pixel + 1, run.count - 1)];
            FACED_UNROLLED
            for (int at = 0; at < FACED_PANEL; at += LANES) // in pairs, which halves the waiting
                widen(&ranges, minimum(load(first + at), load(second + at)),
                      maximum(load(first + at), load(second + at)));
        }
    return range_of(ranges);
}

FACED_INLINED int stored_zero(const FacedCodes *codes, size_t code_size) {
    return codes->zero + (code_size == 1 ? LOWEST_BYTE : 0);
}

// Around 1.5 x 2^23, floats are whole numbers and their bits count them. So adding that rounds.
KERNEL FACED_INLINED void quantise_to(FacedRun run, const FacedCodes *codes, size_t code_size) {
    const Floats rounder = spread(0x1.8p23f), gain = spread(codes->gain);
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

KERNEL static void quantise(const FacedRun *run, const FacedCodes *codes, size_t code_size) {
    if (code_size == 1)
        quantise_to(*run, codes, 1);
    else
        quantise_to(*run, codes, 2);
}

// What one register of channels needs for a run.
typedef struct {
    Sums start; // takes away what the zero of the codes adds
    Floats scale;
    Epilogue epilogue;
    float *values;
} Part;

// One run and one block of weights.
typedef struct {
    const uint8_t *codes;
    size_t pitch, depth; // the first in bytes
    const uint32_t *weights;
    const uint32_t *ahead; // the next weights to prefetch
    Part parts[2];
} Factors;

KERNEL FACED_INLINED void finish_tile(const Part *part, int first, int size, const Sums *sums,
                                      int stride) {
    Floats values[TILE];
    FACED_UNROLLED
    for (int pixel = 0; pixel < size; pixel++)
        values[pixel] = fused(__builtin_convertvector(sums[pixel * stride], Floats), part->scale,
                              part->epilogue.bias);
    activate(values, size, &part->epilogue);
    FACED_UNROLLED
    for (int pixel = 0; pixel < size; pixel++)
        store(part->values + (first + pixel) * FACED_PANEL, values[pixel]);
}

KERNEL FACED_INLINED void multiply_tile(Factors *f, int first, int size, int parts,
                                        size_t code_size) {
    const size_t panel_size = FACED_PANEL * code_size;
    const uint8_t *codes = f->codes + first * panel_size;
    const uint32_t *weights = f->weights;
    Sums sums[2 * TILE];
    FACED_UNROLLED
    for (int i = 0; i < size * parts; i++)
        sums[i] = f->parts[i % parts].start;
    size_t planes = f->depth;
    do {
        if (size > 1) { // a lone pixel is waiting for its own weights
            __builtin_prefetch(f->ahead, 0, 2);
            f->ahead += AHEAD;
        }
        FACED_UNROLLED
        for (int word = 0; word < (int)(panel_size / sizeof *weights); word++, weights += BLOCK) {
            FACED_UNROLLED
            for (int i = 0; i < size * parts; i++)
                sums[i] = dot(sums[i], codes + i / parts * panel_size, word,
                              weights + i % parts * LANES, code_size);
        }
        codes += f->pitch;
    } while (--planes);
    FACED_UNROLLED
    for (int part = 0; part < parts; part++)
        finish_tile(&f->parts[part], first, size, sums + part, parts);
}

// `parts` is how many registers of channels there are: 2, or 1 if a block is larger than a panel.
KERNEL FACED_INLINED const uint32_t *multiply_run(const FacedProduct *product,
                                                  const FacedCodes *run, size_t channel,
                                                  const uint32_t *ahead, int parts,
                                                  size_t code_size) {
    Factors f = {run->codes, run->pitch * FACED_PANEL * code_size, product->depth,
                 product->words + channel * faced_product_words(product), .ahead = ahead};
    FACED_UNROLLED
    for (int part = 0; part < parts; part++, channel += LANES) {
        const Wrapping totals = *(const Wrapping *)(product->totals + channel);
        f.parts[part].start = (Sums)(totals * (uint32_t)-stored_zero(run, code_size));
        f.parts[part].scale = load(product->scales + channel) * (1 / run->gain);
        f.parts[part].epilogue = epilogue_at(&product->epilogue, channel);
        f.parts[part].values = (float *)run->output.values + offset_of(channel, run->output.pitch);
    }
    const int pixels = run->output.count;
    FACED_UNROLLED
    for (int size = 1; size <= TILE; size++) {
        const Tiles tiles = tiles_of(pixels, TILE, size);
        for (int first = tiles.first; first < tiles.end; first += size)
            multiply_tile(&f, first, size, parts, code_size);
    }
    return f.ahead;
}

KERNEL static void multiply(const FacedProduct *product, const FacedCodes *runs, size_t run_count,
                            size_t first, size_t end) {
    for (size_t channel = first; channel < end; channel += BLOCK) {
        const uint32_t *ahead = product->words + (channel + BLOCK) * faced_product_words(product);
        const bool is_half = PARTS == 1 && channel + LANES == end;
        for (const FacedCodes *run = runs; run < runs + run_count; run++)
            if (is_half && product->code_size == 1)
                ahead = multiply_run(product, run, channel, ahead, 1, 1);
            else if (is_half)
                ahead = multiply_run(product, run, channel, ahead, 1, 2);
            else if (product->code_size == 1)
                ahead = multiply_run(product, run, channel, ahead, 2, 1);
            else
                ahead = multiply_run(product, run, channel, ahead, 2, 2);
    }
}
