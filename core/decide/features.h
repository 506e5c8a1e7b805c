// Features as searches compare them: projected, then scaled for the metric. Safe on any thread.
#pragma once

#include "core/describe/recipe.h"
#include "core/subspace/model.h"

// Under `cosine`, scales one face's `count` features to unit length. Fails as FACED_UNUSABLE unless
// every distance between such features is finite.
bool faced_apply_metric(FacedMetric metric, float *features, size_t count, FacedError *error);
// Projects `count` matrices, and applies the metric to each result.
bool faced_project_features(const FacedModel *model, FacedMetric metric, const float *matrices,
                            size_t count, FacedPool *pool, float *features, FacedError *error);

// The features of some faces, and whose they are. Owns its arrays; all zeros is empty.
typedef struct {
    size_t count, dimensions;
    float *features; // `count` rows
    int64_t *people; // of each row
} FacedFaces;

bool faced_faces_allocate(FacedFaces *faces, size_t count, size_t dimensions, FacedError *error);
// Allocates and projects n <= `most` faces, those at i * stack->count / n. Free them in any case.
bool faced_faces_project(FacedFaces *faces, const FacedModel *model, FacedMetric metric,
                         const FacedStack *stack, size_t most, FacedPool *pool, FacedError *error);
void faced_faces_free(FacedFaces *faces);
