// With the centred faces as the rows of C, the components are the top eigenvectors of C'C (d x d).
// For each eigenpair (value, v) of CC' (N x N), C'v / sqrt(value) is the same component (Turk and
// Pentland 1991). We decompose the smaller matrix or, for a few components of many large faces,
// iterate on CC' without forming it.
#include "core/subspace/components.h"

#include "core/subspace/lanczos.h"
#include "core/subspace/strips.h"

#include <cblas.h>
#include <math.h>

enum { FACES_PER_REPORT = 48 };
// Products are summed in single precision, so a value below this share of the largest is noise.
static const double NOISE = 1e-6;

static bool form_gram(FacedTraining *training, FacedScatter *gram) {
    size_t faces = training->stack->count;
    *gram = (FacedScatter){.order = (int)faces};
    gram->sum = faced_training_allocate(training, faces * faces, sizeof(double));
    FacedAllocation *mark = training->allocations;
    float *narrow = faced_training_allocate(training, faces * faces, sizeof *narrow);
    if (!gram->sum || !narrow || !faced_gram(training, narrow))
        return false;
    for (size_t i = 0; i < faces; i++) {
        gram->trace += narrow[i * faces + i];
        for (size_t j = i; j < faces; j++)
            gram->sum[i * faces + j] = narrow[i * faces + j];
    }
    faced_training_release(training, mark);
    return true;
}

static bool decompose(FacedTraining *training, int wanted, FacedComponents *components) {
    const FacedStack *stack = training->stack;
    size_t faces = stack->count, size = faced_shape_size(stack->shape);
    size_t order = FACED_MIN(faces, size);
    bool iterate =
        order > FACED_MAX_ORDER || (order > 12 * (size_t)wanted + 512 && faces < 2 * size);
    components->by_face = iterate || faces < size;
    if (iterate)
        return faced_lanczos(training, faced_weigh_gram, (int)faces, wanted, &components->eigen);
    faced_training_stage(training, 0.5);
    FacedSides whole = {stack->shape, stack->shape, NULL, NULL};
    FacedScatter scatter;
    return (components->by_face
                ? form_gram(training, &scatter)
                : faced_scatter(training, stack, &whole, FACED_FLAT, FACED_CENTRED, &scatter)) &&
           faced_check_spread(training, scatter.trace) &&
           faced_eigen(training, scatter.sum, scatter.order, wanted, &components->eigen);
}

bool faced_components(FacedTraining *training, int asked, int otherwise,
                      FacedComponents *components) {
    size_t faces = training->stack->count, size = faced_shape_size(training->stack->shape);
    bool large = FACED_MIN(faces, size) > FACED_MAX_ORDER;
    int most = large ? FACED_MAX_COMPONENTS : (int)FACED_MIN(faces - 1, size);
    if (asked > most)
        return faced_training_too_many(training, asked, most,
                                       large ? "more would take too long on so large a gallery"
                                             : "N faces differ in at most N - 1 directions");
    int wanted = asked ? asked : FACED_MIN(otherwise, most);
    if (!decompose(training, wanted, components))
        return false;
    const double *values = components->eigen.values;
    components->count = 1;
    while (components->count < wanted && values[components->count] > NOISE * values[0])
        components->count++;
    return components->count >= asked ||
           faced_training_too_many(training, asked, components->count,
                                   "they differ in no more directions, as when some are repeated");
}

static bool project_faces(FacedTraining *training, const FacedComponents *components,
                          float *scores) {
    const FacedStack *stack = training->stack;
    size_t count = components->count, size = faced_shape_size(stack->shape);
    FacedVectors axes = {faced_narrow(training, components->eigen.vectors, count * size), count,
                         size};
    float *offset = faced_training_allocate(training, count, sizeof *offset);
    if (!axes.values || !offset)
        return false;
    faced_dot_products((FacedVectors){training->mean, 1, size}, axes, size, offset, count);
    for (size_t i = 0; i < stack->count; i += FACES_PER_REPORT) {
        if (!faced_training_step(training, i, stack->count))
            return false;
        FacedVectors faces = {faced_stack_matrix(stack, i),
                              FACED_MIN(FACES_PER_REPORT, stack->count - i), size};
        faced_dot_products(faces, axes, size, scores + i * count, count);
        for (size_t j = i; j < i + faces.count; j++)
            cblas_saxpy(count, -1, offset, 1, scores + j * count, 1);
    }
    return true;
}

float *faced_component_scores(FacedTraining *training, const FacedComponents *components) {
    size_t faces = training->stack->count, count = components->count;
    float *scores = faced_training_allocate(training, faces * count, sizeof *scores);
    if (!scores)
        return NULL;
    faced_training_stage(training, 0.2);
    if (!components->by_face)
        return project_faces(training, components, scores) ? scores : NULL;
    for (size_t q = 0; q < count; q++) {
        double length = sqrt(components->eigen.values[q]);
        for (size_t i = 0; i < faces; i++)
            scores[i * count + q] = (float)(length * components->eigen.vectors[q * faces + i]);
    }
    return scores;
}

// The axes themselves or, `by_face`, the weights of the faces that add up to them.
static float *mix_vectors(FacedTraining *training, const FacedComponents *components,
                          const float *mix, int rows, size_t length) {
    float *vectors = faced_narrow(training, components->eigen.vectors, components->count * length);
    for (int q = 0; vectors && components->by_face && q < components->count; q++)
        cblas_sscal(length, (float)(1 / sqrt(components->eigen.values[q])), vectors + q * length,
                    1);
    if (!vectors || !mix)
        return vectors;
    float *mixed = faced_training_allocate(training, rows * length, sizeof *mixed);
    if (mixed)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, length, components->count, 1,
                    mix, components->count, vectors, length, 0, mixed, length);
    return mixed;
}

float *faced_component_axes(FacedTraining *training, const FacedComponents *components,
                            const float *mix, int rows) {
    size_t size = faced_shape_size(training->stack->shape);
    if (!components->by_face)
        return mix_vectors(training, components, mix, rows, size);
    const float *weights = mix_vectors(training, components, mix, rows, training->stack->count);
    float *axes = faced_training_allocate(training, rows * size, sizeof *axes);
    faced_training_stage(training, 0.6);
    return weights && axes && faced_weigh_faces(training, weights, rows, axes) ? axes : NULL;
}
