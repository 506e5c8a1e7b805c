// Symmetric eigenproblems in double precision, by LAPACK. It reads matrices by columns and we store
// them by rows, so our upper triangles are its lower ones, and nothing needs transposing.
#include "core/subspace/trainer.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

static bool check_lapack(FacedTraining *training, lapack_int status) {
    if (status == LAPACK_WORK_MEMORY_ERROR)
        return faced_out_of_memory(training->error);
    return !status || faced_fail(training->error, FACED_UNUSABLE, "ill_conditioned",
                                 "`%s` met a matrix that LAPACK cannot decompose (status %d). Try "
                                 "another method.",
                                 training->options->method, (int)status);
}

// An eigenvector's sign is arbitrary, and LAPACK's differs between versions and processors. We make
// the largest entry positive.
static void fix_signs(double *vectors, int order, int count) {
    for (double *vector = vectors; count-- > 0; vector += order)
        if (vector[cblas_idamax(order, vector, 1)] < 0)
            cblas_dscal(order, -1, vector, 1);
}

bool faced_eigen(FacedTraining *training, double *matrix, int order, int wanted,
                 FacedEigen *eigen) {
    // A part of the spectrum is found by inverse iteration, which pays only for a small part.
    lapack_int computed = wanted > order / 5 ? order : wanted, found;
    eigen->values = faced_training_allocate(training, order, sizeof(double));
    eigen->vectors = faced_training_allocate(training, (size_t)computed * order, sizeof(double));
    lapack_int *support = faced_training_allocate(training, 2 * (size_t)order, sizeof *support);
    if (!eigen->values || !eigen->vectors || !support)
        return false;
    // The smallest values of -A, in LAPACK's rising order, are the largest of A in ours.
    cblas_dscal(order * order, -1, matrix, 1);
    if (!check_lapack(training, LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', order, matrix,
                                               order, 0, 0, 1, computed, 0, &found, eigen->values,
                                               eigen->vectors, order, support)))
        return false;
    cblas_dscal(wanted, -1, eigen->values, 1);
    fix_signs(eigen->vectors, order, wanted);
    return faced_training_step(training, 0, 1);
}

// Replaces `matrix` by the Cholesky factor of matrix + shift I.
static bool factorise(FacedTraining *training, double *matrix, int order, double shift) {
    for (size_t i = 0; i < (size_t)order; i++)
        matrix[i * order + i] += shift;
    return !LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', order, matrix, order) ||
           faced_fail(training->error, FACED_UNUSABLE, "singular_scatter",
                      "The within-person scatter is singular with a `ridge` of %g: the faces are "
                      "few, repeated or partly blank. Raise `ridge`.",
                      training->options->ridge);
}

bool faced_eigen_generalised(FacedTraining *training, const FacedScatter *scatter, double shift,
                             int wanted, FacedEigen *eigen) {
    // With S + shift I = GG', the vectors G'v are the ordinary eigenvectors of inv(G) B inv(G').
    int order = scatter->order;
    if (!factorise(training, scatter->sum, order, shift) ||
        !check_lapack(training,
                      LAPACKE_dsygst_work(LAPACK_COL_MAJOR, 1, 'L', order, scatter->between, order,
                                          scatter->sum, order)) ||
        !faced_training_step(training, 0, 1) ||
        !faced_eigen(training, scatter->between, order, wanted, eigen))
        return false;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, order, wanted, 1,
                scatter->sum, order, eigen->vectors, order);
    fix_signs(eigen->vectors, order, wanted);
    return true;
}

bool faced_matrix_power(FacedTraining *training, double *matrix, int order, double power,
                        int *rank) {
    FacedAllocation *mark = training->allocations;
    FacedEigen eigen;
    if (!faced_eigen(training, matrix, order, order, &eigen))
        return false;
    for (*rank = 0; *rank < order && eigen.values[*rank] > 1e-12 * eigen.values[0]; ++*rank)
        cblas_dscal(order, pow(eigen.values[*rank], power / 2), eigen.vectors + *rank * order, 1);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, order, order, *rank, 1, eigen.vectors,
                order, eigen.vectors, order, 0, matrix, order);
    faced_training_release(training, mark);
    return true;
}

float *faced_whitening(FacedTraining *training, const FacedScatter *scatter) {
    size_t order = scatter->order;
    double mean = scatter->trace / order, scale = sqrt(mean);
    float *whitening = faced_training_allocate(training, order * order, sizeof *whitening);
    if (!whitening || !factorise(training, scatter->sum, order, mean) ||
        !check_lapack(training,
                      LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', order, scatter->sum, order)))
        return NULL;
    for (size_t i = 0; i < order; i++)
        for (size_t j = 0; j <= i; j++)
            whitening[i * order + j] = (float)(scale * scatter->sum[j * order + i]);
    return whitening;
}
