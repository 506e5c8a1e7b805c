// Scatter matrices, the sums of (x - mean)(x - mean)' whose eigenvectors most methods take, in one
// pass over the faces and without a copy of them.
//
// When a group of w matrices with mean x joins n matrices with mean m, the scatter grows by
//
//     dd',  where d = sqrt(nw / (n + w)) (x - m)       (Chan, Golub and LeVeque 1979).
//
// Faces that join their person so give the within-person scatter, and people who join the rest give
// the between-person scatter. For speed the d are gathered into blocks, each of which BLAS squares
// in single precision; the blocks are summed in double. Threads take chunks of whole people.
#include "core/subspace/trainer.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK_VECTORS = 384, VALUES_PER_ROUND = 1 << 20 };

// A running scatter of matrices that consist of `depth` vectors, each of `order` values.
typedef struct {
    size_t order, depth;
    bool columns;          // the vectors are columns, so matrices lie side by side in the block
    size_t capacity, used; // of the block, in vectors
    float *block, *product, *deviation;
    double *total;
    float *mean;   // of the matrices that have joined
    size_t joined; // how many
} Sum;

static bool sum_open(FacedTraining *training, size_t size, size_t order, FacedSide side, Sum *sum) {
    sum->order = order;
    sum->depth = size / order;
    sum->columns = side == FACED_ROWS && sum->depth > 1;
    sum->capacity = FACED_MAX(BLOCK_VECTORS / sum->depth, 1) * sum->depth;
    size_t square = order * order, block = sum->capacity * order;
    sum->total = faced_training_allocate(training, square, sizeof(double));
    sum->block = faced_training_allocate(training, block + square + 2 * size, sizeof(float));
    if (!sum->total || !sum->block)
        return false;
    sum->product = sum->block + block;
    sum->deviation = sum->product + square;
    sum->mean = sum->deviation + size;
    return true;
}

// Squares the block, and adds that to the total.
FACED_VECTORISED static void sum_flush(Sum *sum) {
    size_t order = sum->order;
    if (!sum->used)
        return;
    cblas_ssyrk(CblasRowMajor, CblasUpper, sum->columns ? CblasNoTrans : CblasTrans, order,
                sum->used, 1, sum->block, sum->columns ? sum->capacity : order, 0, sum->product,
                order);
    for (size_t i = 0; i < order; i++)
        for (size_t j = i; j < order; j++)
            sum->total[i * order + j] += sum->product[i * order + j];
    sum->used = 0;
}

// Adds the square of the matrix itself, which may already lie at the end of the block.
static void sum_add(Sum *sum, const float *matrix) {
    if (sum->columns)
        for (size_t i = 0; i < sum->order; i++)
            memcpy(sum->block + i * sum->capacity + sum->used, matrix + i * sum->depth,
                   sum->depth * sizeof *matrix);
    else if (matrix != sum->block + sum->used * sum->order)
        memcpy(sum->block + sum->used * sum->order, matrix,
               sum->depth * sum->order * sizeof(float));
    sum->used += sum->depth;
    if (sum->used == sum->capacity)
        sum_flush(sum);
}

// Lets a group of `weight` matrices, whose mean is `matrix`, join by the formula above.
FACED_VECTORISED static void sum_join(Sum *sum, const float *restrict matrix, size_t weight) {
    size_t size = sum->order * sum->depth, before = sum->joined;
    sum->joined += weight;
    if (!before) {
        memcpy(sum->mean, matrix, size * sizeof *matrix);
        return;
    }
    float share = (float)weight / (float)sum->joined, scale = sqrtf((float)before * share);
    float *restrict mean = sum->mean;
    float *restrict deviation = sum->columns ? sum->deviation : sum->block + sum->used * sum->order;
    for (size_t i = 0; i < size; i++) {
        float difference = matrix[i] - mean[i];
        mean[i] += share * difference;
        deviation[i] = scale * difference;
    }
    sum_add(sum, deviation);
}

// `other` must be flushed.
static void sum_merge(Sum *sum, const Sum *other) {
    cblas_daxpy(sum->order * sum->order, 1, other->total, 1, sum->total, 1);
    if (other->joined)
        sum_join(sum, other->mean, other->joined);
}

// Returns the trace.
static double sum_close(Sum *sum) {
    sum_flush(sum);
    double trace = 0;
    for (size_t i = 0; i < sum->order; i++)
        trace += sum->total[i * sum->order + i];
    return trace;
}

typedef struct {
    size_t next, end; // in `by_person`
    Sum sum, between;
    float *projected; // one matrix, and then scratch for its projection
} Chunk;

typedef struct {
    const FacedStack *stack;
    const FacedSides *through;
    FacedDeviation deviation;
    const size_t *by_person; // the positions of the faces, sorted by label
    size_t faces_per_round;
    Chunk chunks[FACED_MAX_CHUNKS];
} Pass;

static bool starts_person(const Pass *pass, size_t i) {
    const uint32_t *labels = pass->stack->labels;
    return i == 0 || i == pass->stack->count ||
           labels[pass->by_person[i]] != labels[pass->by_person[i - 1]];
}

static void sum_faces(void *context, size_t index) {
    Pass *pass = context;
    const FacedSides *through = pass->through;
    Chunk chunk = pass->chunks[index]; // a copy, since neighbours share a cache line
    for (size_t i = 0; i < pass->faces_per_round && chunk.next < chunk.end; i++) {
        const float *matrix = faced_stack_matrix(pass->stack, pass->by_person[chunk.next++]);
        if (through->left || through->right) {
            float *scratch = chunk.projected + faced_shape_size(through->output);
            faced_sides_apply(through, matrix, 1, scratch, chunk.projected);
            matrix = chunk.projected;
        }
        if (pass->deviation == FACED_UNCENTRED)
            sum_add(&chunk.sum, matrix);
        else
            sum_join(&chunk.sum, matrix, 1);
        if (pass->deviation >= FACED_WITHIN && starts_person(pass, chunk.next)) {
            if (pass->deviation == FACED_CLASSES)
                sum_join(&chunk.between, chunk.sum.mean, chunk.sum.joined);
            chunk.sum.joined = 0; // the next person has a mean of their own
        }
    }
    if (chunk.next == chunk.end) {
        sum_flush(&chunk.sum);
        sum_flush(&chunk.between);
    }
    pass->chunks[index] = chunk;
}

bool faced_scatter(FacedTraining *training, const FacedStack *stack, const FacedSides *through,
                   FacedSide side, FacedDeviation deviation, FacedScatter *scatter) {
    const size_t count = stack->count, input = faced_shape_size(stack->shape);
    size_t *by_person =
        faced_training_allocate(training, count + stack->people + 1, sizeof(size_t));
    if (!by_person)
        return false;
    size_t *starts = by_person + count; // for a counting sort
    for (size_t i = 0; i < count; i++)
        starts[stack->labels[i] + 1]++;
    for (size_t person = 1; person < stack->people; person++)
        starts[person] += starts[person - 1];
    for (size_t i = 0; i < count; i++)
        by_person[starts[stack->labels[i]]++] = i;

    const size_t size = faced_shape_size(through->output);
    const size_t orders[] = {through->output.rows, through->output.columns, size};
    const size_t order = orders[side];
    // A chunk has up to two sums, each with a square of doubles and one of floats.
    const size_t chunks = faced_training_chunks(count * input, 24 * order * order);
    Pass pass = {stack, through, deviation, by_person,
                 .faces_per_round = VALUES_PER_ROUND / input + 1};
    size_t longest = 0;
    for (size_t i = 0, start = 0; i < chunks; start = pass.chunks[i++].end) {
        Chunk *chunk = &pass.chunks[i];
        *chunk = (Chunk){.next = start, .end = FACED_MAX(count * (i + 1) / chunks, start)};
        while (!starts_person(&pass, chunk->end))
            chunk->end++;
        longest = FACED_MAX(longest, chunk->end - start);
        chunk->projected =
            faced_training_allocate(training, size + faced_sides_scratch(through), sizeof(float));
        if (!chunk->projected || !sum_open(training, size, order, side, &chunk->sum) ||
            (deviation == FACED_CLASSES && !sum_open(training, size, order, side, &chunk->between)))
            return false;
    }
    if (!faced_training_pass(training, chunks, longest / pass.faces_per_round + 1, sum_faces,
                             &pass))
        return false;

    Sum *sum = &pass.chunks[0].sum, *between = &pass.chunks[0].between;
    for (size_t i = 1; i < chunks; i++) {
        sum_merge(sum, &pass.chunks[i].sum);
        sum_merge(between, &pass.chunks[i].between);
    }
    *scatter = (FacedScatter){(int)order, sum->total, between->total, sum_close(sum)};
    double trace = scatter->trace + sum_close(between);
    return trace == 0 || faced_check_spread(training, trace);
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
