// Principal components: the orthonormal axes along which N faces of d values vary most.
//
// With the centred faces as the rows of C, they are the top eigenvectors of C'C, which is d x d.
// The Gram matrix CC' is N x N, and for each of its eigenpairs (value, v), C'v / sqrt(value) is the
// same component (Turk and Pentland 1991). We decompose whichever is smaller. When both are large
// and few components are wanted, Lanczos iteration finds them from products with CC' alone.
#include "core/base/random.h"
#include "core/subspace/trainer.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

enum { STRIP = 128, WORK_PER_ROUND = 1 << 26, FACES_PER_REPORT = 48 };
// Products are summed in single precision, so a value below this share of the largest is noise.
static const double NOISE = 1e-6;

// ---- Products with C, which is too large to copy, and so is made a strip of columns at a time.

typedef enum {
    GRAM,           // CC', of which only the upper triangle is filled
    WEIGHTED_FACES, // WC, where a row of W has a weight for each face
    WEIGHTED_GRAM,  // WCC'
} Product;

typedef struct {
    size_t next, end;   // in strips
    float *strip, *out; // the strip has room after it for its columns of WC
} Chunk;

typedef struct {
    const FacedTraining *training;
    Product product;
    const float *weights;
    size_t rows, strips_per_round;
    Chunk chunks[FACED_MAX_CHUNKS];
} Pass;

FACED_VECTORISED static void make_strip(const FacedTraining *training, size_t start, size_t width,
                                        float *strip) {
    const FacedStack *stack = training->stack;
    const float *restrict mean = training->mean + start;
    for (size_t i = 0; i < stack->count; i++) {
        const float *restrict face = faced_stack_matrix(stack, i) + start;
        float *restrict row = strip + i * width;
        // The processor does not foresee the jump to the next face.
        const float *ahead = faced_stack_matrix(stack, FACED_MIN(i + 4, stack->count - 1));
        for (size_t j = 0; j < width; j += 16)
            __builtin_prefetch(ahead + start + j, 0, 2);
        for (size_t j = 0; j < width; j++)
            row[j] = face[j] - mean[j];
    }
}

static void multiply_strips(void *context, size_t index) {
    Pass *pass = context;
    Chunk *chunk = &pass->chunks[index];
    const FacedStack *stack = pass->training->stack;
    const size_t faces = stack->count, size = faced_shape_size(stack->shape);
    float *strip = chunk->strip, *weighted = strip + faces * STRIP;
    for (size_t i = 0; i < pass->strips_per_round && chunk->next < chunk->end; i++) {
        const size_t start = chunk->next++ * STRIP, width = FACED_MIN(STRIP, size - start);
        make_strip(pass->training, start, width, strip);
        if (pass->product == GRAM) {
            cblas_ssyrk(CblasRowMajor, CblasUpper, CblasNoTrans, faces, width, 1, strip, width, 1,
                        chunk->out, faces);
        } else if (pass->product == WEIGHTED_FACES) {
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, pass->rows, width, faces, 1,
                        pass->weights, faces, strip, width, 0, chunk->out + start, size);
        } else {
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, pass->rows, width, faces, 1,
                        pass->weights, faces, strip, width, 0, weighted, STRIP);
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, pass->rows, faces, width, 1,
                        weighted, STRIP, strip, width, 1, chunk->out, faces);
        }
    }
}

// Writes the product, of `rows` rows, to `out`, which must start as zeros.
static bool multiply(FacedTraining *training, Product product, const float *weights, size_t rows,
                     float *out) {
    const size_t faces = training->stack->count, size = faced_shape_size(training->stack->shape);
    // Each strip adds to all of a product with C', so chunks after the first sum into copies.
    const size_t summed = product == WEIGHTED_FACES ? 0 : rows * faces;
    const size_t own = (faces + rows) * STRIP, strips = faced_divide_up(size, STRIP);
    const size_t chunks = faced_training_chunks(faces * size, (own + summed) * sizeof(float));
    Pass pass = {training, product, weights, rows,
                 .strips_per_round = WORK_PER_ROUND / (faces * rows * STRIP) + 1};
    FacedAllocation *mark = training->allocations;
    for (size_t i = 0; i < chunks; i++) {
        float *strip = faced_training_allocate(training, own + (i ? summed : 0), sizeof *strip);
        if (!strip)
            return false;
        pass.chunks[i] = (Chunk){strips * i / chunks, strips * (i + 1) / chunks, strip,
                                 i && summed ? strip + own : out};
    }
    const size_t rounds = faced_divide_up(strips, FACED_MAX(chunks * pass.strips_per_round, 1));
    if (!faced_training_pass(training, chunks, rounds, multiply_strips, &pass))
        return false;
    for (size_t i = 1; i < chunks; i++)
        cblas_saxpy(summed, 1, pass.chunks[i].out, 1, out, 1);
    faced_training_release(training, mark);
    return true;
}

// ---- Block Lanczos iteration with full reorthogonalisation (Golub and Underwood 1977).
//
// With A = CC', an orthonormal basis Q starts as a block of random rows, and grows by its newest
// block times A. The eigenpairs of the small matrix QAQ' soon approach the top ones of A. Only a
// nearly flat spectrum fills the basis first, and there one direction is as good as another.

static const double TOLERANCE = 1e-2; // of |Av - value v|, relative to the value
static const double ROUNDING = 1e-6;  // the same, relative to the largest value

typedef struct {
    int order, wanted, block;
    int size, capacity;      // in rows of Q
    float *basis, *products; // Q and QA
    float *small;            // QAQ', with rows of `capacity`
    float *scratch;          // block x capacity
} Lanczos;

static bool grow_basis(FacedTraining *training, Lanczos *l) {
    size_t end = (size_t)l->size * l->order, values = (size_t)l->block * l->order;
    float *block = l->basis + end, *products = l->products + end;
    FacedRandom random = {training->options->seed};
    for (size_t i = 0; i < values; i++)
        block[i] = l->size ? (products - values)[i] : (float)faced_random_uniform(&random) - 0.5F;
    // Remove what lies in the basis already, and orthonormalise the rest. That may be so little
    // that rounding spoils it, so do it twice.
    for (int pass = 0; pass < 2; pass++) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, l->block, l->size, l->order, 1, block,
                    l->order, l->basis, l->order, 0, l->scratch, l->capacity);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, l->block, l->order, l->size, -1,
                    l->scratch, l->capacity, l->basis, l->order, 1, block, l->order);
        if (LAPACKE_sgeqrf(LAPACK_COL_MAJOR, l->order, l->block, block, l->order, l->scratch) ||
            LAPACKE_sorgqr(LAPACK_COL_MAJOR, l->order, l->block, l->block, block, l->order,
                           l->scratch))
            return faced_out_of_memory(training->error);
    }
    faced_training_stage(training, 0.15);
    if (!multiply(training, WEIGHTED_GRAM, block, l->block, products) ||
        !faced_check_spread(training, cblas_sasum((int)values, products, 1)))
        return false;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, l->size + l->block, l->block, l->order, 1,
                l->basis, l->order, products, l->order, 0, l->small + l->size, l->capacity);
    l->size += l->block;
    return true;
}

// Writes the present estimates (the Ritz pairs) to `eigen`, and says whether they are good enough.
static bool estimate(FacedTraining *training, const Lanczos *l, FacedEigen *eigen,
                     bool *converged) {
    size_t size = l->size, order = l->order, values = l->wanted * order;
    double *small = faced_training_allocate(training, size * size, sizeof *small);
    float *vectors = faced_training_allocate(training, 2 * values, sizeof *vectors);
    if (!small || !vectors)
        return false;
    for (size_t i = 0; i < size; i++)
        for (size_t j = i; j < size; j++)
            small[i * size + j] = l->small[i * l->capacity + j];
    FacedEigen ritz;
    if (!faced_eigen(training, small, l->size, l->wanted, &ritz))
        return false;
    float *mix = faced_narrow(training, ritz.vectors, l->wanted * size);
    if (!mix)
        return false;
    float *residuals = vectors + values;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, l->wanted, order, size, 1, mix, size,
                l->basis, order, 0, vectors, order);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, l->wanted, order, size, 1, mix, size,
                l->products, order, 0, residuals, order);
    *converged = true;
    for (int i = 0; i < l->wanted; i++) {
        double value = eigen->values[i] = ritz.values[i];
        cblas_saxpy(order, (float)-value, vectors + i * order, 1, residuals + i * order, 1);
        *converged &= cblas_snrm2(order, residuals + i * order, 1) <=
                      TOLERANCE * value + ROUNDING * ritz.values[0];
    }
    for (size_t i = 0; i < values; i++)
        eigen->vectors[i] = vectors[i];
    return true;
}

static bool lanczos(FacedTraining *training, int wanted, FacedEigen *eigen) {
    int order = (int)training->stack->count;
    Lanczos l = {.order = order, .wanted = wanted, .block = FACED_MAX(16, wanted / 4)};
    int most = FACED_MIN(FACED_MIN(order, FACED_MAX_ORDER), 8 * wanted + 256);
    size_t rows = l.capacity = most / l.block * l.block;
    eigen->values = faced_training_allocate(training, wanted, sizeof(double));
    eigen->vectors = faced_training_allocate(training, (size_t)wanted * order, sizeof(double));
    FacedAllocation *start = training->allocations;
    l.basis = faced_training_allocate(training, rows * (2 * order + rows + l.block), sizeof(float));
    if (!eigen->values || !eigen->vectors || !l.basis)
        return false;
    l.products = l.basis + rows * order;
    l.small = l.products + rows * order;
    l.scratch = l.small + rows * rows;
    FacedAllocation *mark = training->allocations;
    for (bool converged = false; !converged && l.size < l.capacity;) {
        if (!grow_basis(training, &l) ||
            (l.size >= 2 * wanted + l.block && !estimate(training, &l, eigen, &converged)))
            return false;
        faced_training_release(training, mark);
    }
    faced_training_release(training, start);
    return true;
}

// ---- The components.

static bool form_gram(FacedTraining *training, FacedScatter *gram) {
    size_t faces = training->stack->count;
    *gram = (FacedScatter){.order = (int)faces};
    gram->sum = faced_training_allocate(training, faces * faces, sizeof(double));
    FacedAllocation *mark = training->allocations;
    float *narrow = faced_training_allocate(training, faces * faces, sizeof *narrow);
    if (!gram->sum || !narrow || !multiply(training, GRAM, NULL, faces, narrow))
        return false;
    for (size_t i = 0; i < faces; i++) {
        gram->trace += narrow[i * faces + i];
        for (size_t j = i; j < faces; j++)
            gram->sum[i * faces + j] = narrow[i * faces + j];
    }
    faced_training_release(training, mark);
    return true;
}

bool faced_components(FacedTraining *training, int asked, int otherwise,
                      FacedComponents *components) {
    const FacedStack *stack = training->stack;
    size_t faces = stack->count, size = faced_shape_size(stack->shape);
    size_t order = FACED_MIN(faces, size);
    bool large = order > FACED_MAX_ORDER;
    int most = large ? FACED_MAX_COMPONENTS : (int)FACED_MIN(faces - 1, size);
    if (asked > most)
        return faced_training_too_many(training, asked, most,
                                       large ? "more would take too long on so large a gallery"
                                             : "N faces differ in at most N - 1 directions");
    int wanted = asked ? asked : FACED_MIN(otherwise, most);
    bool iterate = large || (order > 12 * (size_t)wanted + 512 && faces < 2 * size), ok;
    components->by_face = iterate || faces < size;
    if (iterate) {
        ok = lanczos(training, wanted, &components->eigen);
    } else {
        faced_training_stage(training, 0.5);
        FacedSides whole = {stack->shape, stack->shape, NULL, NULL};
        FacedScatter scatter;
        ok = components->by_face
                 ? form_gram(training, &scatter)
                 : faced_scatter(training, stack, &whole, FACED_FLAT, FACED_CENTRED, &scatter);
        ok = ok && faced_check_spread(training, scatter.trace) &&
             faced_eigen(training, scatter.sum, scatter.order, wanted, &components->eigen);
    }
    if (!ok)
        return false;
    const double *values = components->eigen.values;
    components->count = 1;
    while (components->count < wanted && values[components->count] > NOISE * values[0])
        components->count++;
    return components->count >= asked ||
           faced_training_too_many(training, asked, components->count,
                                   "they differ in no more directions, as when some are repeated");
}

float *faced_component_scores(FacedTraining *training, const FacedComponents *components) {
    const FacedStack *stack = training->stack;
    size_t faces = stack->count, count = components->count, size = faced_shape_size(stack->shape);
    float *scores = faced_training_allocate(training, faces * count, sizeof *scores);
    if (!scores)
        return NULL;
    faced_training_stage(training, 0.2);
    if (components->by_face) {
        // C times the component C'v / sqrt(value) is simply sqrt(value) v.
        for (size_t q = 0; q < count; q++) {
            double length = sqrt(components->eigen.values[q]);
            for (size_t i = 0; i < faces; i++)
                scores[i * count + q] = (float)(length * components->eigen.vectors[q * faces + i]);
        }
        return scores;
    }
    FacedVectors axes = {faced_narrow(training, components->eigen.vectors, count * size), count,
                         size};
    float *offset = faced_training_allocate(training, count, sizeof *offset);
    if (!axes.values || !offset)
        return NULL;
    faced_dot_products((FacedVectors){training->mean, 1, size}, axes, size, offset, count);
    for (size_t i = 0; i < faces; i += FACES_PER_REPORT) {
        if (!faced_training_step(training, i, faces))
            return NULL;
        FacedVectors batch = {faced_stack_matrix(stack, i), FACED_MIN(FACES_PER_REPORT, faces - i),
                              size};
        faced_dot_products(batch, axes, size, scores + i * count, count);
        for (size_t j = i; j < i + batch.count; j++)
            cblas_saxpy(count, -1, offset, 1, scores + j * count, 1);
    }
    return scores;
}

float *faced_component_axes(FacedTraining *training, const FacedComponents *components,
                            const float *mix, int rows) {
    size_t size = faced_shape_size(training->stack->shape), count = components->count;
    size_t length = components->by_face ? training->stack->count : size;
    float *vectors = faced_narrow(training, components->eigen.vectors, count * length);
    float *mixed = mix ? faced_training_allocate(training, rows * length, sizeof *mixed) : vectors;
    if (!vectors || !mixed)
        return NULL;
    for (size_t q = 0; components->by_face && q < count; q++)
        cblas_sscal(length, (float)(1 / sqrt(components->eigen.values[q])), vectors + q * length,
                    1);
    if (mix)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, length, count, 1, mix, count,
                    vectors, length, 0, mixed, length);
    if (!components->by_face)
        return mixed;
    // So far each row holds the weights with which the centred faces add up to an axis.
    float *axes = faced_training_allocate(training, rows * size, sizeof *axes);
    faced_training_stage(training, 0.6);
    return axes && multiply(training, WEIGHTED_FACES, mixed, rows, axes) ? axes : NULL;
}
