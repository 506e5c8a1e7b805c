// Both products keep a tile of sums in vector registers. The tile functions are inlined with
// constant sizes, so that their inner loops unroll.
#include "core/subspace/products.h"

#include <string.h>

// FACED_VECTORISED leaves out fused multiply-add, which is all that these loops do.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FUSED __attribute__((target_clones("default", "fma")))
#else
#define FUSED
#endif

enum { LANES = 8, TALL = 3, WIDE = 4, BAND = 4 * TALL };
typedef float Lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
typedef float Quad __attribute__((vector_size(4 * sizeof(float))));

FACED_INLINED Quad sum_lanes(const Lanes sums[WIDE]) {
    Quad q[WIDE];
    for (int j = 0; j < WIDE; j++) {
        Lanes s = sums[j];
        q[j] = (Quad){s[0], s[1], s[2], s[3]} + (Quad){s[4], s[5], s[6], s[7]};
    }
    Quad low =
        (Quad){q[0][0], q[1][0], q[0][1], q[1][1]} + (Quad){q[0][2], q[1][2], q[0][3], q[1][3]};
    Quad high =
        (Quad){q[2][0], q[3][0], q[2][1], q[3][1]} + (Quad){q[2][2], q[3][2], q[2][3], q[3][3]};
    return (Quad){low[0], low[1], high[0], high[1]} + (Quad){low[2], low[3], high[2], high[3]};
}

// `tall` vectors from `a` against WIDE vectors `b`, of which the first `kept` are stored.
FACED_INLINED void dot_tile(int tall, const float *a, size_t stride, const float *const b[WIDE],
                            size_t kept, size_t length, float *out, size_t out_stride) {
    static const float tail_weights[2 * LANES] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    Lanes sums[TALL][WIDE];
    // The last LANES values cover what the loop leaves over; weights of zero cancel the overlap.
    size_t last = length - LANES, left_over = (length - 1) % LANES + 1;
    for (int i = 0; i < tall; i++) {
        Lanes tail = *(const Lanes *)(a + i * stride + last);
        tail *= *(const Lanes *)(tail_weights + left_over);
        for (int j = 0; j < WIDE; j++)
            sums[i][j] = tail * *(const Lanes *)(b[j] + last);
    }
    for (size_t k = 0; k < last; k += LANES)
        for (int j = 0; j < WIDE; j++)
            for (int i = 0; i < tall; i++)
                sums[i][j] += *(const Lanes *)(a + i * stride + k) * *(const Lanes *)(b[j] + k);
    for (int i = 0; i < tall; i++) {
        Quad dots = sum_lanes(sums[i]);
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
        const float *four[WIDE];
        for (size_t n = 0; n < WIDE; n++)
            four[n] = b.values + (j + FACED_MIN(n, kept - 1)) * b.stride;
        for (; i + TALL <= a.count; i += TALL)
            dot_tile(TALL, a.values + i * a.stride, a.stride, four, kept, length,
                     out + i * out_stride + j, out_stride);
        for (; i < a.count; i++)
            dot_tile(1, a.values + i * a.stride, 0, four, kept, length, out + i * out_stride + j,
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
    if (length >= LANES) {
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

// `tall` rows of L'X, over `count` runs of LANES columns. Rows and runs may repeat or overlap.
FACED_INLINED void mix_tile(int tall, int count, FacedVectors left, size_t first_row,
                            const float *matrix, FacedShape shape, size_t column, float *out) {
    size_t rows[2 * WIDE], runs[TALL];
    for (int i = 0; i < tall; i++)
        rows[i] = FACED_MIN(first_row + i, left.count - 1);
    for (int j = 0; j < count; j++)
        runs[j] = FACED_MIN(column + j * LANES, (size_t)shape.columns - LANES);
    Lanes sums[2 * WIDE][TALL] = {0};
    for (size_t k = 0; k < (size_t)shape.rows; k++) {
        const float *row = matrix + k * shape.columns;
        // The processor does not foresee a walk down the columns.
        if (count > 1)
            __builtin_prefetch(row + column + count * LANES + first_row * LANES, 0, 2);
        for (int i = 0; i < tall; i++)
            for (int j = 0; j < count; j++)
                sums[i][j] +=
                    left.values[rows[i] * left.stride + k] * *(const Lanes *)(row + runs[j]);
    }
    for (int i = 0; i < tall; i++)
        for (int j = 0; j < count; j++)
            *(Lanes *)(out + rows[i] * shape.columns + runs[j]) = sums[i][j];
}

FUSED static void mix_long_rows(FacedVectors left, const float *matrix, FacedShape shape,
                                float *out) {
    size_t column = 0;
    for (; column + 2 * LANES < (size_t)shape.columns; column += TALL * LANES)
        for (size_t row = 0; row < left.count; row += WIDE)
            mix_tile(WIDE, TALL, left, row, matrix, shape, column, out);
    for (; column < (size_t)shape.columns; column += LANES)
        for (size_t row = 0; row < left.count; row += 2 * WIDE)
            mix_tile(2 * WIDE, 1, left, row, matrix, shape, column, out);
}

// out = L'X, for `count` vectors in `left`.
static void mix_rows(const float *left, size_t count, const float *matrix, FacedShape shape,
                     float *out) {
    if (shape.columns >= LANES) {
        mix_long_rows((FacedVectors){left, count, shape.rows}, matrix, shape, out);
        return;
    }
    for (size_t i = 0; i < count; i++)
        for (int j = 0; j < shape.columns; j++)
            *out++ = strided_dot(left + i * shape.rows, matrix + j, shape.columns, shape.rows);
}

static void apply_left(const FacedSides *sides, const float *matrices, size_t count, float *out) {
    size_t size = faced_shape_size(sides->input), rows = sides->output.rows;
    if (sides->input.columns == 1) {
        faced_dot_products((FacedVectors){matrices, count, size},
                           (FacedVectors){sides->left, rows, size}, size, out, rows);
        return;
    }
    for (size_t i = 0; i < count; i++)
        mix_rows(sides->left, rows, matrices + i * size, sides->input,
                 out + i * rows * sides->input.columns);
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
