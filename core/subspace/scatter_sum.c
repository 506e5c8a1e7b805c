// When a group of w matrices with mean x joins n matrices with mean m, the scatter grows by d d'
// with d = sqrt(nw / (n + w)) (x - m) (Chan, Golub and LeVeque 1979). Such vectors are gathered
// into blocks for a single-precision syrk, and the blocks are summed in double precision.
#include "core/subspace/scatter_sum.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { BLOCK_VECTORS = 384 };

size_t faced_sum_order(FacedShape shape, FacedSide side) {
    if (side == FACED_FLAT)
        return faced_shape_size(shape);
    return side == FACED_ROWS ? shape.rows : shape.columns;
}

bool faced_sum_open(FacedTraining *training, FacedShape shape, FacedSide side, FacedSum *sum) {
    size_t size = faced_shape_size(shape);
    sum->order = faced_sum_order(shape, side);
    sum->depth = size / sum->order;
    sum->upright = side == FACED_ROWS && sum->depth > 1;
    sum->capacity = FACED_MAX(BLOCK_VECTORS / sum->depth, 1) * sum->depth;
    size_t square = sum->order * sum->order, block = sum->capacity * sum->order;
    sum->sum = faced_training_allocate(training, square, sizeof(double));
    sum->block = faced_training_allocate(training, block + square + 2 * size, sizeof(float));
    if (!sum->sum || !sum->block)
        return false;
    sum->product = sum->block + block;
    sum->deviation = sum->product + square;
    sum->mean = sum->deviation + size;
    return true;
}

FACED_VECTORISED void faced_sum_flush(FacedSum *sum) {
    size_t order = sum->order;
    if (!sum->used)
        return;
    cblas_ssyrk(CblasRowMajor, CblasUpper, sum->upright ? CblasNoTrans : CblasTrans, order,
                sum->used, 1, sum->block, sum->upright ? sum->capacity : order, 0, sum->product,
                order);
    for (size_t i = 0; i < order; i++)
        for (size_t j = i; j < order; j++)
            sum->sum[i * order + j] += sum->product[i * order + j];
    sum->used = 0;
}

static float *sum_next(const FacedSum *sum) {
    return sum->upright ? sum->deviation : sum->block + sum->used * sum->order;
}

// `matrix` may already lie at sum_next().
void faced_sum_add(FacedSum *sum, const float *matrix) {
    if (sum->upright)
        for (size_t i = 0; i < sum->order; i++)
            memcpy(sum->block + i * sum->capacity + sum->used, matrix + i * sum->depth,
                   sum->depth * sizeof *matrix);
    else if (matrix != sum_next(sum))
        memcpy(sum_next(sum), matrix, sum->depth * sum->order * sizeof *matrix);
    sum->used += sum->depth;
    if (sum->used == sum->capacity)
        faced_sum_flush(sum);
}

FACED_VECTORISED void faced_sum_join(FacedSum *sum, const float *restrict matrix, size_t weight) {
    size_t size = sum->order * sum->depth, before = sum->joined;
    sum->joined += weight;
    if (!before) {
        memcpy(sum->mean, matrix, size * sizeof *matrix);
        return;
    }
    float share = (float)weight / (float)sum->joined, scale = sqrtf((float)before * share);
    float *restrict mean = sum->mean, *restrict deviation = sum_next(sum);
    for (size_t i = 0; i < size; i++) {
        float difference = matrix[i] - mean[i];
        mean[i] += share * difference;
        deviation[i] = scale * difference;
    }
    faced_sum_add(sum, deviation);
}

void faced_sum_merge(FacedSum *sum, const FacedSum *other) {
    cblas_daxpy(sum->order * sum->order, 1, other->sum, 1, sum->sum, 1);
    if (other->joined)
        faced_sum_join(sum, other->mean, other->joined);
}
