#include "core/network/kernels/kernels.h"

const FacedKernels *faced_network_kernels(size_t rank) {
    static const FacedKernels *const tables[] = {
#if defined(__x86_64__)
        &faced_kernels_avx512,
        &faced_kernels_avx_vnni,
        &faced_kernels_avx2,
        &faced_kernels_sse2,
#elif defined(__aarch64__)
        &faced_kernels_neon_dot,
        &faced_kernels_neon,
#endif
        &faced_kernels_portable
    };
    for (size_t i = 0; i < FACED_COUNT(tables); i++)
        if ((!tables[i]->supported || tables[i]->supported()) && rank-- == 0)
            return tables[i];
    return NULL;
}
