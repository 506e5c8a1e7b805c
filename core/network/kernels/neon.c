// ARM64 without dot products, as in a Raspberry Pi 4. Two products of bytes fit in 16 bits.
#include "core/network/kernels/kernels.h"

#ifdef __aarch64__
#define KERNEL
#include "core/network/kernels/neon.h"

enum { TILE = 7 };

// Four copies of a word's first half, and then four of its second.
FACED_INLINED int32x4_t spread_halves(int16x8_t words, int word) {
    const int32x4_t doubled =
        (int32x4_t)(word < 2 ? vzip1q_s16(words, words) : vzip2q_s16(words, words));
    return word % 2 ? vzip2q_s32(doubled, doubled) : vzip1q_s32(doubled, doubled);
}

FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                       size_t code_size) {
    if (code_size == 2)
        return dot_wide(sums, codes, word, weights);
    const int16x8_t pairs = (int16x8_t)vld1q_u8(codes);
    const int8x16_t x = (int8x16_t)spread_halves(pairs, word), w = (int8x16_t)load_halves(weights);
    return vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(w), vget_low_s8(x)), w, x));
}

#include "core/network/kernels/logic.h"

const FacedKernels faced_kernels_neon = KERNEL_TABLE("NEON", NULL);
#endif
