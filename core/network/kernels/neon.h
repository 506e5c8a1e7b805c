// What ARM64 has with and without dot products: all that logic.h needs but KERNEL, TILE and dot().
#pragma once

#include "core/network/kernels/kernels.h"

#include <arm_neon.h>

enum { LANES = 4, LOWEST_BYTE = INT8_MIN };
typedef float32x4_t Floats;
typedef int32x4_t Sums;

KERNEL FACED_INLINED Floats fused(Floats a, Floats b, Floats c) {
    return vfmaq_f32(c, a, b);
}

KERNEL FACED_INLINED Floats minimum(Floats a, Floats b) {
    return vminq_f32(a, b);
}

KERNEL FACED_INLINED Floats maximum(Floats a, Floats b) {
    return vmaxq_f32(a, b);
}

KERNEL FACED_INLINED float largest(Floats a) {
    return vmaxvq_f32(a);
}

KERNEL FACED_INLINED void store_codes(uint8_t *codes, const Sums *panel, size_t code_size) {
    const uint8x16_t low = (uint8x16_t)vuzp1q_s16((int16x8_t)panel[0], (int16x8_t)panel[1]);
    const uint8x16_t high = (uint8x16_t)vuzp1q_s16((int16x8_t)panel[2], (int16x8_t)panel[3]);
    vst1q_u8(codes, code_size == 1 ? vuzp1q_u8(low, high) : low);
    if (code_size == 2)
        vst1q_u8(codes + sizeof low, high);
}

// Returns `operation(arguments..., lane)` for a lane of 0 to 3, which intrinsics take as a literal.
#define RETURN_FOR_LANE(lane, operation, ...)                                                      \
    return (lane) == 0   ? operation(__VA_ARGS__, 0)                                               \
           : (lane) == 1 ? operation(__VA_ARGS__, 1)                                               \
           : (lane) == 2 ? operation(__VA_ARGS__, 2)                                               \
                         : operation(__VA_ARGS__, 3)

// The first halves of four words, and then their second halves.
KERNEL FACED_INLINED int16x8_t load_halves(const uint32_t *words) {
    const uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return (int16x8_t)vqtbl1q_u8((uint8x16_t)vld1q_u32(words), order);
}

#define ADD_WIDE(sums, w, x, word)                                                                 \
    vmlal_high_laneq_s16(vmlal_laneq_s16(sums, vget_low_s16(w), x, 2 * (word)), w, x,              \
                         2 * (word) + 1)

// dot() for 16 bits.
KERNEL FACED_INLINED Sums dot_wide(Sums sums, const uint8_t *codes, int word,
                                   const uint32_t *weights) {
    const int16x8_t x = (int16x8_t)vld1q_u8(codes + word / 4 * sizeof x), w = load_halves(weights);
    RETURN_FOR_LANE(word % 4, ADD_WIDE, sums, w, x);
}
