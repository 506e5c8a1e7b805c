// What a model is made of, for the trainers that assemble one and the code that stores it.
#pragma once

#include "core/subspace/model.h"
#include "core/subspace/products.h"

// With n features, `whitening` and `gram` are n x n. A model has at most one of the two.
typedef struct {
    FacedShape input;
    FacedSides sides;       // vector methods see the input as one column
    const float *offset;    // L'MR, which is all that projection needs of the mean; or NULL
    const float *whitening; // lower triangular
    const float *gram;      // of the endmembers in `sides.left`, for constrained unmixing
    bool reveals_faces;
} FacedParts;

enum { FACED_PART_COUNT = 5 };

typedef struct {
    const float **values; // the field of a FacedParts
    size_t count;         // of its floats, when it is there
} FacedPart;

// Lists the arrays of `parts`, in the order in which they are stored.
void faced_parts_list(FacedParts *parts, FacedPart list[FACED_PART_COUNT]);

// Copies the parts, which need not be aligned, and refuses any that are not finite or do not fit
// together. A `mean`, where given, takes the place of the offset.
FacedModel *faced_model_assemble(const FacedParts *parts, const float *mean, FacedError *error);
const FacedParts *faced_model_parts(const FacedModel *model);
