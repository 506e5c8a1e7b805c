// Features as searches compare them. Safe on any thread.
#pragma once

#include "core/describe/recipe.h"
#include "core/subspace/model.h"

// Under `cosine`, scales one face's `count` features to unit length. Fails as FACED_UNUSABLE unless
// every distance between such features is finite.
bool faced_apply_metric(FacedMetric metric, float *features, size_t count, FacedError *error);
// Projects `count` matrices, and applies the metric to each result.
bool faced_project_features(const FacedModel *model, FacedMetric metric, const float *matrices,
                            size_t count, FacedPool *pool, float *features, FacedError *error);

// Owns its arrays; all zeros is empty.
typedef struct {
    size_t count, dimensions;
    float *features; // `count` rows
    int64_t *people; // of each row
} FacedFaces;

bool faced_faces_allocate(FacedFaces *faces, size_t count, size_t dimensions, FacedError *error);
void faced_faces_free(FacedFaces *faces);
