// Symmetric FastICA with tanh (Hyvarinen 1999) on the whitened principal components z. From a
// random rotation W, it repeats
//
//     W <- mean(tanh(Wz) z') - diag(mean(1 - tanh(Wz)^2)) W,    W <- (WW')^(-1/2) W.
//
// W stays a rotation whether or not this converges, so distances are those of whitened PCA.
#include "core/base/random.h"
#include "core/subspace/components.h"
#include "core/subspace/trainers.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { DEFAULT_DIMS = 30, MAX_ROUNDS = 200, MAX_SAMPLES = 8192 };
static const double CONVERGED = 1e-4; // one less the cosine of any row's last turn

typedef struct {
    size_t dims, count;
    double *samples, *responses;      // count x dims
    double *rotation, *next, *square; // dims x dims
} Ica;

static double whitening_scale(const FacedTraining *training, const FacedComponents *components,
                              size_t index) {
    return sqrt(training->stack->count / components->eigen.values[index]);
}

// A large gallery is sampled evenly, which bounds the time of a round.
static bool take_samples(FacedTraining *training, const FacedComponents *components, Ica *ica) {
    size_t faces = training->stack->count, dims = ica->dims = components->count;
    ica->count = FACED_MIN(faces, MAX_SAMPLES);
    const float *scores = faced_component_scores(training, components);
    ica->samples =
        faced_training_allocate(training, (2 * ica->count + 3 * dims) * dims, sizeof(double));
    if (!scores || !ica->samples)
        return false;
    ica->responses = ica->samples + ica->count * dims;
    ica->rotation = ica->responses + ica->count * dims;
    ica->next = ica->rotation + dims * dims;
    ica->square = ica->next + dims * dims;
    for (size_t q = 0; q < dims; q++) {
        double scale = whitening_scale(training, components, q);
        for (size_t i = 0; i < ica->count; i++)
            ica->samples[i * dims + q] = scale * scores[i * faces / ica->count * dims + q];
        ica->rotation[q * dims + q] = 1;
    }
    return true;
}

// Makes the rotation nearest to `next` the present one. `*settled` says that no row turned, or
// that `next` is singular and was passed over.
static bool rotate(FacedTraining *training, Ica *ica, bool *settled) {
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

static bool separate(FacedTraining *training, Ica *ica) {
    FacedRandom random = {training->options->seed};
    for (size_t i = 0; i < ica->dims * ica->dims; i++)
        ica->next[i] = faced_random_normal(&random);
    int rounds = training->options->iterations ? training->options->iterations : MAX_ROUNDS;
    faced_training_stage(training, 0.6);
    bool settled, ok = rotate(training, ica, &settled);
    settled = false;
    for (int round = 0; ok && !settled && round < rounds; round++) {
        fixed_point_step(ica);
        ok = rotate(training, ica, &settled) && faced_training_step(training, round, rounds);
    }
    return ok;
}

bool faced_train_ica(FacedTraining *training, FacedParts *parts) {
    FacedComponents components;
    Ica ica;
    if (!faced_components(training, training->options->dims[0], DEFAULT_DIMS, &components) ||
        !take_samples(training, &components, &ica) || !separate(training, &ica))
        return false;
    int dims = components.count;
    for (int q = 0; q < dims; q++)
        cblas_dscal(dims, whitening_scale(training, &components, q), ica.rotation + q, dims);
    const float *mix = faced_narrow(training, ica.rotation, ica.dims * dims);
    return mix && faced_parts_set_axes(
                      parts, faced_component_axes(training, &components, mix, dims), dims);
}
