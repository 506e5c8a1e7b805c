// Means are never stored. When a group of w matrices with mean x joins n matrices with mean m,
// the scatter grows by d d' with d = sqrt(nw / (n + w)) (x - m) (Chan, Golub and LeVeque 1979).
// Matrices join their person, and people join the gallery, so N - 1 such deviations give both
// the within-person and the between-person scatter. They are gathered into blocks for a
// single-precision syrk, and the blocks are summed in double precision.
#include "core/subspace/scatter.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK_VECTORS = 384, VALUES_PER_REPORT = 1 << 18 };

// Takes matrices of `depth` vectors, each of `order` values.
typedef struct {
    size_t order, depth;
    bool upright;          // the vectors are columns, so matrices lie side by side in the block
    size_t capacity, used; // in vectors
    float *block, *product, *deviation;
    double *sum;
    float *mean;   // of the matrices that have joined
    size_t joined; // how many
} Sum;

static bool sum_open(FacedTraining *training, FacedShape shape, FacedSide side, Sum *sum) {
    size_t size = faced_shape_size(shape);
    sum->order = side == FACED_ROWS      ? (size_t)shape.rows
                 : side == FACED_COLUMNS ? (size_t)shape.columns
                                         : size;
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

FACED_VECTORISED static void sum_flush(Sum *sum) {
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

static float *sum_next(const Sum *sum) {
    return sum->upright ? sum->deviation : sum->block + sum->used * sum->order;
}

// `matrix` may already lie at sum_next().
static void sum_add(Sum *sum, const float *matrix) {
    if (sum->upright)
        for (size_t i = 0; i < sum->order; i++)
            memcpy(sum->block + i * sum->capacity + sum->used, matrix + i * sum->depth,
                   sum->depth * sizeof *matrix);
    else if (matrix != sum_next(sum))
        memcpy(sum_next(sum), matrix, sum->depth * sum->order * sizeof *matrix);
    sum->used += sum->depth;
    if (sum->used == sum->capacity)
        sum_flush(sum);
}

FACED_VECTORISED static void sum_join(Sum *sum, const float *restrict matrix, size_t weight) {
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
    sum_add(sum, deviation);
}

// The positions of the stack's matrices, person by person.
static size_t *group_by_person(FacedTraining *training, const FacedStack *stack) {
    size_t *order =
        faced_training_allocate(training, stack->count + stack->people + 1, sizeof *order);
    if (!order)
        return NULL;
    size_t *starts = order + stack->count;
    for (size_t i = 0; i < stack->count; i++)
        starts[stack->labels[i] + 1]++;
    for (size_t person = 1; person < stack->people; person++)
        starts[person] += starts[person - 1];
    for (size_t i = 0; i < stack->count; i++)
        order[starts[stack->labels[i]]++] = i;
    return order;
}

static bool sweep(FacedTraining *training, const FacedStack *stack, const FacedSides *through,
                  FacedDeviation deviation, Sum *sum, Sum *between) {
    size_t size = faced_shape_size(through->output);
    size_t interval = VALUES_PER_REPORT / faced_shape_size(stack->shape) + 1;
    size_t *order = group_by_person(training, stack);
    float *projected =
        faced_training_allocate(training, size + faced_sides_scratch(through), sizeof(float));
    if (!order || !projected)
        return false;
    for (size_t i = 0; i < stack->count; i++) {
        if (i % interval == 0 && !faced_training_step(training, i, stack->count))
            return false;
        const float *matrix = faced_stack_matrix(stack, order[i]);
        if (through->left || through->right) {
            faced_sides_apply(through, matrix, 1, projected + size, projected);
            matrix = projected;
        }
        if (deviation == FACED_UNCENTRED)
            sum_add(sum, matrix);
        else
            sum_join(sum, matrix, 1);
        bool last = i + 1 == stack->count || stack->labels[order[i + 1]] != stack->labels[order[i]];
        if (last && deviation == FACED_CLASSES)
            sum_join(between, sum->mean, sum->joined);
        if (last && deviation >= FACED_WITHIN)
            sum->joined = 0;
    }
    return true;
}

static double sum_close(Sum *sum) {
    sum_flush(sum);
    double trace = 0;
    for (size_t i = 0; i < sum->order; i++)
        trace += sum->sum[i * sum->order + i];
    return trace;
}

bool faced_scatter(FacedTraining *training, const FacedStack *stack, const FacedSides *through,
                   FacedSide side, FacedDeviation deviation, FacedScatter *scatter) {
    Sum sum = {0}, between = {0};
    if (!sum_open(training, through->output, side, &sum) ||
        (deviation == FACED_CLASSES && !sum_open(training, through->output, side, &between)) ||
        !sweep(training, stack, through, deviation, &sum, &between))
        return false;
    *scatter = (FacedScatter){(int)sum.order, sum.sum, between.sum, sum_close(&sum)};
    double total = scatter->trace + sum_close(&between);
    return total == 0 || faced_check_spread(training, total);
}

bool faced_check_spread(FacedTraining *training, double trace) {
    return (isfinite(trace) && trace > FLT_MIN / FLT_EPSILON) ||
           faced_fail(training->error, FACED_UNUSABLE, "out_of_range",
                      "The matrices' values are too %s to square in single precision. Scale them "
                      "nearer to 1.",
                      isfinite(trace) ? "small" : "large");
}

bool faced_check_within(FacedTraining *training, double trace) {
    return trace > 0 ||
           faced_fail(training->error, FACED_UNUSABLE, "too_few_faces",
                      "`%s`%s learns from how one person's faces differ, and none of these %zu "
                      "people has two that do. Enrol more faces of each, or train `pca`, `2dpca` "
                      "or `glram` without `whiten`.",
                      training->options->method, training->options->whiten ? " with `whiten`" : "",
                      training->stack->people);
}
