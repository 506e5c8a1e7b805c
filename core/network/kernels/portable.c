// Plain C, for any processor. The tests compare the other tables with this one.
#include "core/network/kernels/kernels.h"

#include <math.h>

#define KERNEL
enum { LANES = 4, TILE = 2, LOWEST_BYTE = 0 };
typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Sums __attribute__((vector_size(16)));

static inline Floats fused(Floats a, Floats b, Floats c) {
    for (int i = 0; i < LANES; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

static inline Floats minimum(Floats a, Floats b) {
    for (int i = 0; i < LANES; i++)
        a[i] = FACED_MIN(a[i], b[i]);
    return a;
}

static inline Floats maximum(Floats a, Floats b) {
    return -minimum(-a, -b);
}

static inline float largest(Floats a) {
    return FACED_MAX(FACED_MAX(a[0], a[1]), FACED_MAX(a[2], a[3]));
}

static inline void store_codes(uint8_t *codes, const Sums *panel, size_t code_size) {
    for (int i = 0; i < FACED_PANEL; i++)
        if (code_size == 1)
            codes[i] = (uint8_t)panel[i / LANES][i % LANES];
        else
            memcpy(codes + 2 * i, &(int16_t){(int16_t)panel[i / LANES][i % LANES]}, 2);
}

static Sums dot(Sums sums, const uint8_t *codes, int word, const uint32_t *weights,
                size_t code_size) {
    const uint8_t *x = codes + 4 * word;
    int16_t wide_x[2];
    memcpy(wide_x, x, sizeof wide_x);
    for (int i = 0; i < LANES; i++) {
        const union {
            uint32_t word;
            int8_t narrow[4];
            int16_t wide[2];
        } w = {weights[i]};
        const int products = code_size == 1 ? x[0] * w.narrow[0] + x[1] * w.narrow[1] +
                                                  x[2] * w.narrow[2] + x[3] * w.narrow[3]
                                            : wide_x[0] * w.wide[0] + wide_x[1] * w.wide[1];
        sums[i] = (int32_t)((uint32_t)sums[i] + products);
    }
    return sums;
}

#include "core/network/kernels/logic.h"

const FacedKernels faced_kernels_portable = KERNEL_TABLE("portable", NULL);
