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

// dot() for 16 bits. The load parts the first and second halves of the weights' words.
KERNEL FACED_INLINED Sums dot_wide(Sums sums, const uint8_t *codes, int word,
                                   const uint32_t *weights) {
    const int16x8_t x = (int16x8_t)vld1q_u8(codes + word / 4 * sizeof x);
    const int16x4x2_t w = vld2_s16((const int16_t *)weights);
    sums = vmlal_n_s16(sums, w.val[0], x[word % 4 * 2]);
    return vmlal_n_s16(sums, w.val[1], x[word % 4 * 2 + 1]);
}
