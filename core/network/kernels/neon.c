// ARM64 without dot products, as in a Raspberry Pi 4. Two products of bytes fit in 16 bits.
#include "core/network/kernels/kernels.h"

#ifdef __aarch64__
#define KERNEL
#include "core/network/kernels/neon.h"

enum { TILE = 7 };

FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                       size_t code_size) {
    if (code_size == 2)
        return dot_wide(sums, codes, word, weights);
    const int16x4x2_t x = vld2_dup_s16((const int16_t *)codes + 2 * word);
    const int16x4x2_t w = vld2_s16((const int16_t *)weights);
    const int16x8_t first = vmull_s8((int8x8_t)w.val[0], (int8x8_t)x.val[0]);
    return vpadalq_s16(sums, vmlal_s8(first, (int8x8_t)w.val[1], (int8x8_t)x.val[1]));
}

#include "core/network/kernels/logic.h"

const FacedKernels faced_kernels_neon = KERNEL_TABLE("NEON", NULL);
#endif
