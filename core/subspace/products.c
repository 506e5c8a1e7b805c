// The two products of a projection: dot products between rows, for XR, and weighted sums of rows,
// for L'X. Each keeps a tile of sums in vector registers, so that a value that is loaded once
// serves several sums. Tile functions are inlined with constant sizes, so that their loops unroll.
#include "core/subspace/products.h"

#include <string.h>

// FACED_VECTORISED leaves out fused multiply-add, which is all that these loops do.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FUSED __attribute__((target_clones("default", "fma")))
#else
#define FUSED
#endif

// A register holds a RUN of floats. A tile is TALL x WIDE registers.
enum { RUN = 8, TALL = 3, WIDE = 4, BAND = 4 * TALL };
typedef float Eight __attribute__((vector_size(RUN * sizeof(float)), aligned(4), may_alias));
typedef float Four __attribute__((vector_size(4 * sizeof(float))));

// Adds up each of four registers.
FACED_INLINED Four sum_elements(const Eight sums[WIDE]) {
    Four q[WIDE];
    for (int j = 0; j < WIDE; j++) {
        Eight s = sums[j];
        q[j] = (Four){s[0], s[1], s[2], s[3]} + (Four){s[4], s[5], s[6], s[7]};
    }
    Four low =
        (Four){q[0][0], q[1][0], q[0][1], q[1][1]} + (Four){q[0][2], q[1][2], q[0][3], q[1][3]};
    Four high =
        (Four){q[2][0], q[3][0], q[2][1], q[3][1]} + (Four){q[2][2], q[3][2], q[2][3], q[3][3]};
    return (Four){low[0], low[1], high[0], high[1]} + (Four){low[2], low[3], high[2], high[3]};
}

// `tall` vectors from `a` against WIDE vectors `b`, of which the first `kept` are stored.
FACED_INLINED void dot_tile(int tall, const float *a, size_t stride, const float *const b[WIDE],
                            size_t kept, size_t length, float *out, size_t out_stride) {
    static const float tail_weights[2 * RUN] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    Eight sums[TALL][WIDE];
    // The last RUN values cover what the loop leaves over; weights of zero cancel the overlap.
    size_t last = length - RUN, left_over = (length - 1) % RUN + 1;
    for (int i = 0; i < tall; i++) {
        Eight tail = *(const Eight *)(a + i * stride + last);
        tail *= *(const Eight *)(tail_weights + left_over);
        for (int j = 0; j < WIDE; j++)
            sums[i][j] = tail * *(const Eight *)(b[j] + last);
    }
    for (size_t k = 0; k < last; k += RUN)
        for (int j = 0; j < WIDE; j++)
            for (int i = 0; i < tall; i++)
                sums[i][j] += *(const Eight *)(a + i * stride + k) * *(const Eight *)(b[j] + k);
    for (int i = 0; i < tall; i++) {
        Four dots = sum_elements(sums[i]);
        if (kept == WIDE)
            memcpy(out + i * out_stride, &dots, sizeof dots);
        else
            for (size_t j = 0; j < kept; j++)
                out[i * out_stride + j] = dots[j];
    }
}

FUSED static void long_dot_products(FacedVectors a, FacedVectors b, size_t length, float *out,
                                    size_t out_stride) {
    for (size_t j = 0; j < b.count; j += WIDE) {
        size_t kept = FACED_MIN(WIDE, b.count - j), i = 0;
        const float *vectors[WIDE];
        for (size_t n = 0; n < WIDE; n++)
            vectors[n] = b.values + (j + FACED_MIN(n, kept - 1)) * b.stride;
        for (; i + TALL <= a.count; i += TALL)
            dot_tile(TALL, a.values + i * a.stride, a.stride, vectors, kept, length,
                     out + i * out_stride + j, out_stride);
        for (; i < a.count; i++)
            dot_tile(1, a.values + i * a.stride, 0, vectors, kept, length, out + i * out_stride + j,
                     0);
    }
}

static float strided_dot(const float *a, const float *b, size_t b_step, size_t length) {
    float sum = 0;
    for (size_t k = 0; k < length; k++)
        sum += a[k] * b[k * b_step];
    return sum;
}

void faced_dot_products(FacedVectors a, FacedVectors b, size_t length, float *out,
                        size_t out_stride) {
    if (length >= RUN) {
        for (size_t i = 0; i < a.count; i += BAND) {
            FacedVectors band = {a.values + i * a.stride, FACED_MIN(BAND, a.count - i), a.stride};
            long_dot_products(band, b, length, out + i * out_stride, out_stride);
        }
        return;
    }
    for (size_t i = 0; i < a.count; i++)
        for (size_t j = 0; j < b.count; j++)
            out[i * out_stride + j] =
                strided_dot(a.values + i * a.stride, b.values + j * b.stride, 1, length);
}

// `tall` rows of L'X, over `count` runs of columns. Rows and runs may repeat or overlap.
FACED_INLINED void mix_tile(int tall, int count, FacedVectors left, size_t first_row,
                            const float *matrix, FacedShape shape, size_t column, float *out) {
    size_t rows[2 * WIDE], runs[TALL];
    for (int i = 0; i < tall; i++)
        rows[i] = FACED_MIN(first_row + i, left.count - 1);
    for (int j = 0; j < count; j++)
        runs[j] = FACED_MIN(column + j * RUN, (size_t)shape.columns - RUN);
    Eight sums[2 * WIDE][TALL] = {0};
    for (size_t k = 0; k < (size_t)shape.rows; k++) {
        const float *row = matrix + k * shape.columns;
        // The processor does not foresee a walk down the columns.
        if (count > 1)
            __builtin_prefetch(row + column + count * RUN + first_row * RUN, 0, 2);
        for (int i = 0; i < tall; i++)
            for (int j = 0; j < count; j++)
                sums[i][j] +=
                    left.values[rows[i] * left.stride + k] * *(const Eight *)(row + runs[j]);
    }
    for (int i = 0; i < tall; i++)
        for (int j = 0; j < count; j++)
            *(Eight *)(out + rows[i] * shape.columns + runs[j]) = sums[i][j];
}

FUSED static void mix_long_rows(FacedVectors left, const float *matrix, FacedShape shape,
                                float *out) {
    size_t column = 0;
    for (; column + 2 * RUN < (size_t)shape.columns; column += TALL * RUN)
        for (size_t row = 0; row < left.count; row += WIDE)
            mix_tile(WIDE, TALL, left, row, matrix, shape, column, out);
    for (; column < (size_t)shape.columns; column += RUN)
        for (size_t row = 0; row < left.count; row += 2 * WIDE)
            mix_tile(2 * WIDE, 1, left, row, matrix, shape, column, out);
}

// out = L'X, for each of `count` matrices.
static void apply_left(const FacedSides *sides, const float *matrices, size_t count, float *out) {
    const FacedShape shape = sides->input;
    const FacedVectors left = {sides->left, sides->output.rows, shape.rows};
    const size_t size = faced_shape_size(shape);
    if (shape.columns == 1) {
        faced_dot_products((FacedVectors){matrices, count, size}, left, size, out, left.count);
        return;
    }
    for (; count > 0; count--, matrices += size, out += left.count * shape.columns)
        if (shape.columns >= RUN)
            mix_long_rows(left, matrices, shape, out);
        else
            for (size_t i = 0; i < left.count; i++)
                for (int j = 0; j < shape.columns; j++)
                    out[i * shape.columns + j] = strided_dot(
                        left.values + i * shape.rows, matrices + j, shape.columns, shape.rows);
}

void faced_sides_apply(const FacedSides *sides, const float *matrices, size_t count, float *scratch,
                       float *out) {
    size_t length = sides->input.columns, columns = sides->output.columns;
    if (sides->left)
        apply_left(sides, matrices, count, sides->right ? scratch : out);
    if (sides->right)
        faced_dot_products(
            (FacedVectors){sides->left ? scratch : matrices, count * sides->output.rows, length},
            (FacedVectors){sides->right, columns, length}, length, out, columns);
    if (!sides->left && !sides->right)
        memcpy(out, matrices, count * faced_shape_size(sides->input) * sizeof *out);
}
