// Included ahead of an AVX-512 kernel, this turns its intrinsics into plain C.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define AVX512
#define SUPPORTS(feature) true

// Debian 12's SIMDe lacks this one.
typedef int32_t SixteenIntegers __attribute__((vector_size(64)));
#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps(a) __builtin_convertvector((SixteenIntegers)(a), __m512)
