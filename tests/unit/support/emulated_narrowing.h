// Adds to the emulation of AVX-512 what the networks' kernels use and Debian 12's SIMDe lacks.
#pragma once

#include "tests/unit/support/emulated_avx512.h"

#define NARROWED(a, type)                                                                          \
    __builtin_convertvector((int32_t __attribute__((vector_size(64))))(a),                         \
                            type __attribute__((vector_size(16 * sizeof(type)))))
#undef _mm512_cvtepi32_epi8
#undef _mm512_cvtepi32_epi16
#define _mm512_cvtepi32_epi8(a) (__m128i) NARROWED(a, uint8_t)
#define _mm512_cvtepi32_epi16(a) (__m256i) NARROWED(a, uint16_t)
