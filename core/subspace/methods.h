// What the rest of the program may know of each subspace method. Safe on any thread.
#pragma once

#include "core/subspace/trainer.h"

// What `dims` counts.
typedef enum {
    FACED_KEEPS_AXES,    // m, for a vector method: features are m x 1
    FACED_KEEPS_COLUMNS, // m, for a one-sided method: features are r x m
    FACED_KEEPS_BOTH,    // [l1, l2], for a two-sided method: features are l1 x l2
} FacedKeeps;

enum {
    FACED_DISCRIMINANT = 1,  // learns from the labels, and takes `ridge`
    FACED_ITERATES = 2,      // takes `iterations`
    FACED_REDUCES_FIRST = 4, // takes `pca_dims`
    FACED_UNMIXES = 8,       // takes `alpha`, `pca` and `unmixing`
    FACED_NESTS = 16, // without `whiten`, fewer dims give the top left corner of the same features
};

typedef struct {
    const char *name;
    FacedTrainer *train;
    FacedKeeps keeps;
    unsigned traits;
    int max_dims; // the most axes of a vector method, or the longest side that a matrix method fits
} FacedMethod;

// NULL if there is none of that name.
const FacedMethod *faced_method_find(const char *name);
// The shape of the features that `dims` asks for. Without dims, that of a matrix method's default;
// a vector method's depends on the faces, and has 0 rows here.
FacedShape faced_method_output(const FacedMethod *method, const int dims[2], FacedShape input);
