#include "core/decide/features.h"

#include <math.h>
#include <stdlib.h>

// Twice this, squared, is still a float.
static const double MAX_LENGTH = 1e18;

FACED_VECTORISED static double length_of(const float *values, size_t count) {
    enum { LANES = 8 };
    double sums[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += (double)values[i + lane] * values[i + lane];
    for (; i < count; i++)
        sum += (double)values[i] * values[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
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

typedef struct {
    const FacedModel *model;
    FacedMetric metric;
    const float *matrices;
    size_t count;
    float *features;
} Projection;

static bool project_batch(void *context, size_t batch, FacedError *error) {
    const Projection *work = context;
    const size_t size = faced_shape_size(faced_model_input(work->model));
    const size_t dimensions = faced_shape_size(faced_model_output(work->model));
    const size_t first = batch * FACED_MODEL_BATCH,
                 count = FACED_MIN(FACED_MODEL_BATCH, work->count - first);
    float *features = work->features + first * dimensions;
    bool ok =
        faced_model_project(work->model, work->matrices + first * size, count, features, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = faced_apply_metric(work->metric, features + i * dimensions, dimensions, error);
    return ok;
}

bool faced_project_features(const FacedModel *model, FacedMetric metric, const float *matrices,
                            size_t count, FacedPool *pool, float *features, FacedError *error) {
    return faced_pool_try(pool, faced_divide_up(count, FACED_MODEL_BATCH), project_batch,
                          &(Projection){model, metric, matrices, count, features}, error);
}

bool faced_faces_allocate(FacedFaces *faces, size_t count, size_t dimensions, FacedError *error) {
    *faces = (FacedFaces){count, dimensions, malloc((count * dimensions + 1) * sizeof(float)),
                          malloc((count + 1) * sizeof(int64_t))};
    if (faces->features && faces->people)
        return true;
    faced_faces_free(faces);
    return faced_out_of_memory(error);
}

void faced_faces_free(FacedFaces *faces) {
    free(faces->features);
    free(faces->people);
    *faces = (FacedFaces){0};
}
