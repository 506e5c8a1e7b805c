// Block Lanczos with full reorthogonalisation (Golub and Underwood 1977). An orthonormal basis Q
// grows by the matrix A times its newest block, and the eigenpairs of QAQ' approach those of A.
// Only a nearly flat spectrum fills the basis first, and there one direction is as good as another.
#include "core/subspace/lanczos.h"

#include "core/base/random.h"

#include <cblas.h>
#include <lapacke.h>

static const double TOLERANCE = 1e-2; // of |Av - value v|, relative to the value
static const double ROUNDING = 1e-6;  // the same, relative to the largest value

typedef struct {
    int order, wanted, block, capacity, size;
    float *basis, *products; // Q and QA, of `size` rows
    float *small;            // QAQ', with rows of `capacity`
    float *scratch;          // block x capacity
} Krylov;

// Twice, since one pass leaves little of a block that nearly lies in the basis already.
static bool orthonormalise(FacedTraining *training, const Krylov *k, float *block) {
    for (int pass = 0; pass < 2; pass++) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, k->block, k->size, k->order, 1, block,
                    k->order, k->basis, k->order, 0, k->scratch, k->capacity);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, k->block, k->order, k->size, -1,
                    k->scratch, k->capacity, k->basis, k->order, 1, block, k->order);
        if (LAPACKE_sgeqrf(LAPACK_COL_MAJOR, k->order, k->block, block, k->order, k->scratch) ||
            LAPACKE_sorgqr(LAPACK_COL_MAJOR, k->order, k->block, k->block, block, k->order,
                           k->scratch))
            return faced_out_of_memory(training->error);
    }
    return true;
}

static bool grow(FacedTraining *training, FacedProduct *multiply, Krylov *k) {
    size_t end = (size_t)k->size * k->order, values = (size_t)k->block * k->order;
    float *block = k->basis + end, *products = k->products + end;
    FacedRandom random = {training->options->seed};
    for (size_t i = 0; i < values; i++)
        block[i] = k->size ? (products - values)[i] : (float)faced_random_uniform(&random) - 0.5F;
    faced_training_stage(training, 0.15);
    if (!orthonormalise(training, k, block) || !multiply(training, block, k->block, products) ||
        !faced_check_spread(training, cblas_sasum((int)values, products, 1)))
        return false;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, k->size + k->block, k->block, k->order, 1,
                k->basis, k->order, products, k->order, 0, k->small + k->size, k->capacity);
    k->size += k->block;
    return true;
}

// Writes the present estimates to `eigen`, and says whether they are good enough.
static bool estimate(FacedTraining *training, const Krylov *k, FacedEigen *eigen, bool *converged) {
    size_t size = k->size, order = k->order, values = k->wanted * order;
    double *small = faced_training_allocate(training, size * size, sizeof *small);
    float *vectors = faced_training_allocate(training, 2 * values, sizeof *vectors), *mix;
    if (!small || !vectors)
        return false;
    for (size_t i = 0; i < size; i++)
        for (size_t j = i; j < size; j++)
            small[i * size + j] = k->small[i * k->capacity + j];
    FacedEigen ritz;
    if (!faced_eigen(training, small, k->size, k->wanted, &ritz))
        return false;
    mix = faced_narrow(training, ritz.vectors, k->wanted * size);
    if (!mix)
        return false;
    float *residuals = vectors + values;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, k->wanted, order, size, 1, mix, size,
                k->basis, order, 0, vectors, order);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, k->wanted, order, size, 1, mix, size,
                k->products, order, 0, residuals, order);
    *converged = true;
    for (int i = 0; i < k->wanted; i++) {
        double value = eigen->values[i] = ritz.values[i];
        cblas_saxpy(order, (float)-value, vectors + i * order, 1, residuals + i * order, 1);
        *converged &= cblas_snrm2(order, residuals + i * order, 1) <=
                      TOLERANCE * value + ROUNDING * ritz.values[0];
    }
    for (size_t i = 0; i < values; i++)
        eigen->vectors[i] = vectors[i];
    return true;
}

bool faced_lanczos(FacedTraining *training, FacedProduct *multiply, int order, int wanted,
                   FacedEigen *eigen) {
    Krylov k = {.order = order, .wanted = wanted, .block = FACED_MAX(16, wanted / 4)};
    int most = FACED_MIN(FACED_MIN(order, FACED_MAX_ORDER), 8 * wanted + 256);
    k.capacity = most / k.block * k.block;
    size_t rows = k.capacity;
    eigen->values = faced_training_allocate(training, wanted, sizeof(double));
    eigen->vectors = faced_training_allocate(training, (size_t)wanted * order, sizeof(double));
    FacedAllocation *start = training->allocations;
    k.basis = faced_training_allocate(training, rows * (2 * order + rows + k.block), sizeof(float));
    if (!eigen->values || !eigen->vectors || !k.basis)
        return false;
    k.products = k.basis + rows * order;
    k.small = k.products + rows * order;
    k.scratch = k.small + rows * rows;
    FacedAllocation *mark = training->allocations;
    for (bool converged = false; !converged && k.size < k.capacity;) {
        if (!grow(training, multiply, &k) ||
            (k.size >= 2 * wanted + k.block && !estimate(training, &k, eigen, &converged)))
            return false;
        faced_training_release(training, mark);
    }
    faced_training_release(training, start);
    return true;
}
