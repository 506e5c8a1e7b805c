// ARM64 with dot products, as in a Raspberry Pi 5 and in servers.
#include "core/network/kernels/kernels.h"

#ifdef __aarch64__
#define KERNEL __attribute__((target("arch=armv8.2-a+dotprod")))
#include "core/network/kernels/neon.h"

#include <sys/auxv.h>

enum { TILE = 7 };

KERNEL FACED_INLINED Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                              size_t code_size) {
    if (code_size == 2)
        return dot_wide(sums, codes, word, weights);
    const int8x16_t x = (int8x16_t)vld1q_u8(codes), w = (int8x16_t)vld1q_u32(weights);
    RETURN_FOR_LANE(word, vdotq_laneq_s32, sums, w, x);
}

#include "core/network/kernels/logic.h"

static bool supported(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

const FacedKernels faced_kernels_neon_dot = KERNEL_TABLE("NEON with dot products", supported);
#endif
