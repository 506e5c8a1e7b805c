// Independent component analysis: the rotation W of the whitened principal components z that makes
// the features Wz as independent of each other as it can. The LICA paper names no algorithm; this
// is symmetric FastICA with tanh (Hyvarinen 1999). From a random W, it repeats
//
//     W <- mean(tanh(Wz) z') - diag(mean(1 - tanh(Wz)^2)) W,    W <- (WW')^(-1/2) W.
//
// W stays a rotation whether or not this converges, so distances are those of whitened PCA.
#include "core/base/random.h"
#include "core/subspace/trainer.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_DIMS = 30, MAX_ROUNDS = 200, MAX_SAMPLES = 8192 };
static const double CONVERGED = 1e-4; // one less the cosine of any row's last turn

typedef struct {
    size_t dims, count;
    double *samples, *responses;      // z and tanh(Wz), count x dims
    double *rotation, *next, *square; // dims x dims
} Ica;

// The first update above, from `rotation` to `next`.
static void fixed_point_step(Ica *ica) {
    size_t dims = ica->dims, count = ica->count;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, dims, dims, 1, ica->samples, dims,
                ica->rotation, dims, 0, ica->responses, dims);
    for (size_t i = 0; i < count * dims; i++)
        ica->responses[i] = 1 - 2 / (1 + exp(2 * ica->responses[i])); // tanh, at half its cost
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, dims, dims, count, 1.0 / count,
                ica->responses, dims, ica->samples, dims, 0, ica->next, dims);
    for (size_t q = 0; q < dims; q++) {
        double squares = cblas_ddot(count, ica->responses + q, dims, ica->responses + q, dims);
        cblas_daxpy(dims, squares / count - 1, ica->rotation + q * dims, 1, ica->next + q * dims,
                    1);
    }
}

// The second update, from `next` to `rotation`. `*settled` says that no row turned, or that `next`
// is singular and was not used.
static bool orthonormalise(FacedTraining *training, Ica *ica, bool *settled) {
    int dims = (int)ica->dims, rank;
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, dims, dims, 1, ica->next, dims, 0,
                ica->square, dims);
    if (!faced_matrix_power(training, ica->square, dims, -0.5, &rank))
        return false;
    *settled = true;
    if (rank < dims)
        return true;
    double *turned = ica->responses;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, dims, dims, dims, 1, ica->square, dims,
                ica->next, dims, 0, turned, dims);
    for (size_t row = 0; row < ica->dims * dims; row += dims)
        *settled &= 1 - fabs(cblas_ddot(dims, turned + row, 1, ica->rotation + row, 1)) < CONVERGED;
    memcpy(ica->rotation, turned, ica->dims * dims * sizeof *turned);
    return true;
}

bool faced_train_ica(FacedTraining *training, FacedParts *parts) {
    const FacedTrainOptions *options = training->options;
    FacedComponents components;
    if (!faced_components(training, options->dims[0], DEFAULT_DIMS, &components))
        return false;
    // Many faces are sampled evenly, which bounds the time of a round.
    size_t faces = training->stack->count, count = FACED_MIN(faces, MAX_SAMPLES);
    size_t dims = components.count;
    const float *scores = faced_component_scores(training, &components);
    Ica ica = {.dims = dims, .count = count};
    ica.samples = faced_training_allocate(training, (2 * count + 3 * dims) * dims, sizeof(double));
    if (!scores || !ica.samples)
        return false;
    ica.responses = ica.samples + count * dims;
    ica.rotation = ica.responses + count * dims;
    ica.next = ica.rotation + dims * dims;
    ica.square = ica.next + dims * dims;
    for (size_t q = 0; q < dims; q++) {
        double whitening = sqrt(faces / components.eigen.values[q]);
        for (size_t i = 0; i < count; i++)
            ica.samples[i * dims + q] = whitening * scores[i * faces / count * dims + q];
        ica.rotation[q * dims + q] = 1;
    }

    FacedRandom random = {options->seed};
    for (size_t i = 0; i < dims * dims; i++)
        ica.next[i] = faced_random_normal(&random);
    int rounds = options->iterations ? options->iterations : MAX_ROUNDS;
    faced_training_stage(training, 0.6);
    bool settled;
    if (!orthonormalise(training, &ica, &settled))
        return false;
    for (int round = 0; round == 0 || (!settled && round < rounds); round++) {
        fixed_point_step(&ica);
        if (!orthonormalise(training, &ica, &settled) ||
            !faced_training_step(training, round, rounds))
            return false;
    }

    // The axes are W times the whitened components.
    for (size_t q = 0; q < dims; q++)
        cblas_dscal(dims, sqrt(faces / components.eigen.values[q]), ica.rotation + q, dims);
    const float *mix = faced_narrow(training, ica.rotation, dims * dims);
    return mix && faced_parts_set_axes(
                      parts, faced_component_axes(training, &components, mix, dims), dims);
}
