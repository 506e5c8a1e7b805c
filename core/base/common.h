// Small definitions that every stage uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define FACED_COUNT(array) (sizeof(array) / sizeof *(array))
#define FACED_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FACED_MAX(a, b) ((a) > (b) ? (a) : (b))

// Compiles a function's plain loops for AVX2 too; the loader picks the version that fits. Its
// resolver would run before ThreadSanitizer has started.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FACED_VECTORISED __attribute__((target_clones("default", "avx2")))
#else
#define FACED_VECTORISED
#endif

// Before a short loop over vectors that must stay in registers.
#define FACED_UNROLLED _Pragma("GCC unroll 16")

// For a function that is fast only with its caller's constants.
#define FACED_INLINED static inline __attribute__((always_inline))

static inline size_t faced_divide_up(size_t total, size_t unit) {
    return (total + unit - 1) / unit;
}

static inline size_t faced_round_up(size_t value, size_t multiple) {
    return faced_divide_up(value, multiple) * multiple;
}

typedef struct {
    int rows, columns;
} FacedShape;

static inline size_t faced_shape_size(FacedShape shape) {
    return (size_t)shape.rows * (size_t)shape.columns;
}
