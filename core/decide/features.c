// The index knows only Euclidean distance. Between vectors of unit length its square is
// 2 - 2 cosine, so the cosine metric needs no more than that features are scaled to that length.
#include "core/decide/features.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Twice this, squared, is still a float.
static const double MAX_LENGTH = 1e18;

FACED_VECTORISED static double length_of(const float *values, size_t count) {
    enum { SUMS = 8 };
    double sums[SUMS] = {0}, sum = 0;
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (size_t j = 0; j < SUMS; j++)
            sums[j] += (double)values[i + j] * values[i + j];
    for (; i < count; i++)
        sum += (double)values[i] * values[i];
    for (size_t j = 0; j < SUMS; j++)
        sum += sums[j];
    return sqrt(sum);
}

bool faced_apply_metric(FacedMetric metric, float *features, size_t count, FacedError *error) {
    double length = length_of(features, count);
    if (!isfinite(length) || (metric == FACED_METRIC_EUCLIDEAN && length > MAX_LENGTH))
        return faced_fail(error, FACED_UNUSABLE, "out_of_range",
                          "The features have a length of more than %g, too large to compare. Send "
                          "smaller values.",
                          MAX_LENGTH);
    if (metric == FACED_METRIC_EUCLIDEAN)
        return true;
    if (length == 0)
        return faced_fail(error, FACED_UNUSABLE, "zero_vector",
                          "The features are all zero, so the cosine metric cannot compare them. "
                          "Send other input, or use the euclidean metric.");
    double scale = 1 / length;
    for (size_t i = 0; i < count; i++)
        features[i] = (float)(features[i] * scale);
    return true;
}

// Projects `count` matrices that are spread evenly among `total`.
typedef struct {
    const FacedModel *model;
    FacedMetric metric;
    const float *matrices;
    size_t total, count;
    float *features;
} Projection;

static bool project_batch(void *context, size_t batch, FacedError *error) {
    const Projection *work = context;
    const size_t size = faced_shape_size(faced_model_input(work->model));
    const size_t dimensions = faced_shape_size(faced_model_output(work->model));
    const size_t first = batch * FACED_MODEL_BATCH,
                 count = FACED_MIN(FACED_MODEL_BATCH, work->count - first);
    float *features = work->features + first * dimensions, *gathered = NULL;
    if (work->count < work->total && !(gathered = malloc(count * size * sizeof *gathered)))
        return faced_out_of_memory(error);
    for (size_t i = 0; gathered && i < count; i++)
        memcpy(gathered + i * size, work->matrices + (first + i) * work->total / work->count * size,
               size * sizeof *gathered);
    bool ok = faced_model_project(work->model, gathered ? gathered : work->matrices + first * size,
                                  count, features, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = faced_apply_metric(work->metric, features + i * dimensions, dimensions, error);
    free(gathered);
    return ok;
}

bool faced_project_features(const FacedModel *model, FacedMetric metric, const float *matrices,
                            size_t count, FacedPool *pool, float *features, FacedError *error) {
    return faced_pool_try(pool, faced_divide_up(count, FACED_MODEL_BATCH), project_batch,
                          &(Projection){model, metric, matrices, count, count, features}, error);
}

bool faced_faces_allocate(FacedFaces *faces, size_t count, size_t dimensions, FacedError *error) {
    *faces = (FacedFaces){count, dimensions, malloc((count * dimensions + 1) * sizeof(float)),
                          malloc((count + 1) * sizeof(int64_t))};
    if (faces->features && faces->people)
        return true;
    faced_faces_free(faces);
    return faced_out_of_memory(error);
}

bool faced_faces_project(FacedFaces *faces, const FacedModel *model, FacedMetric metric,
                         const FacedStack *stack, size_t most, FacedPool *pool, FacedError *error) {
    const size_t count = FACED_MIN(most, stack->count);
    if (!faced_faces_allocate(faces, count, faced_shape_size(faced_model_output(model)), error))
        return false;
    for (size_t i = 0; i < count; i++)
        faces->people[i] = stack->labels[i * stack->count / count];
    Projection work = {model, metric, stack->matrices, stack->count, count, faces->features};
    return faced_pool_try(pool, faced_divide_up(count, FACED_MODEL_BATCH), project_batch, &work,
                          error);
}

void faced_faces_free(FacedFaces *faces) {
    free(faces->features);
    free(faces->people);
    *faces = (FacedFaces){0};
}
