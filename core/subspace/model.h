// The one model of every subspace method. It turns a face's matrix X into the features
//
//     Y = L'(X - M)R
//
// where M is the mean face, and L and R combine X's rows and columns. Whitening or unmixing of the
// flattened Y may follow. A model never changes, so it is safe on any thread. Matrices are
// row-major floats. To add a method, read trainer.h.
#pragma once

#include "core/base/bytes.h"
#include "core/base/progress.h"
#include "core/subspace/products.h"

typedef struct FacedModel FacedModel;

// A training set: N matrices of C people, all borrowed.
typedef struct {
    FacedShape shape;
    size_t count, people;
    const float *matrices;  // `count` of them, end to end
    const uint32_t *labels; // each from 0 to people - 1, and all of those in use
} FacedStack;

static inline const float *faced_stack_matrix(const FacedStack *stack, size_t index) {
    return stack->matrices + index * faced_shape_size(stack->shape);
}

typedef enum { FACED_UNMIXING_PINV, FACED_UNMIXING_FCLS } FacedUnmixing;
// The names of those values, in order, ended by NULL.
extern const char *const faced_unmixing_names[];
enum { FACED_METHOD_NAME_SIZE = 32 };

// The options of docs/reference/methods.md. Zero asks for the method's default, except in `ridge`
// and `seed`.
typedef struct {
    char method[FACED_METHOD_NAME_SIZE];
    int dims[2]; // {m, 0} or {l1, l2}
    int pca_dims, iterations;
    double ridge;
    bool whiten;
    double alpha; // lica
    bool pca;     // lica
    FacedUnmixing unmixing;
    uint64_t seed;
} FacedTrainOptions;

// No method, and the default ridge and seed.
FacedTrainOptions faced_train_options(void);
// The names of the methods in turn, then NULL.
const char *faced_method_name(size_t index);
// Refuses what no faces could train: an unknown method, an option that it does not take, or more
// dimensions than `shape` has.
bool faced_train_options_check(const FacedTrainOptions *options, FacedShape shape,
                               FacedError *error);

// The arrays of a model, all borrowed. With n features, `whitening` and `gram` are n x n, and a
// model has at most one of the two.
typedef struct {
    FacedShape input;
    FacedSides sides;       // L and R. Vector methods see the input as one column
    const float *offset;    // L'MR, which is all that projection needs of the mean; or NULL
    const float *whitening; // lower triangular
    const float *gram;      // of the endmembers in `sides.left`, for constrained unmixing
    bool reveals_faces;     // training faces could be read back from the arrays
} FacedParts;

// Faces that cannot give a sound model fail as FACED_UNUSABLE.
FacedModel *faced_model_train(const FacedStack *stack, const FacedTrainOptions *options,
                              const FacedProgress *progress, FacedError *error);
// Copies the parts, which need not be aligned, and refuses any that are not finite or do not fit
// together. A `mean`, where given, takes the place of the offset.
FacedModel *faced_model_assemble(const FacedParts *parts, const float *mean, FacedError *error);
// The same from M, L and R alone, laid out as in FacedSides. A NULL mean is zero.
FacedModel *faced_model_new(FacedShape input, FacedShape output, const float *mean,
                            const float *left, const float *right, FacedError *error);
void faced_model_free(FacedModel *model);

// Borrowed from the model.
const FacedParts *faced_model_parts(const FacedModel *model);
FacedShape faced_model_input(const FacedModel *model);
FacedShape faced_model_output(const FacedModel *model);
bool faced_model_reveals_faces(const FacedModel *model);

enum { FACED_MODEL_BATCH = 12 }; // matrices that share one pass over a model's arrays
// Projects `count` matrices that lie end to end. Each gets the same bits as it would alone.
bool faced_model_project(const FacedModel *model, const float *matrices, size_t count,
                         float *features, FacedError *error);
// Writes the pattern in X, of the input's shape, that feature `index` responds to. Under `fcls`
// unmixing, which is not linear, that is the feature's endmember less the mean.
bool faced_model_basis(const FacedModel *model, size_t index, float *pattern, FacedError *error);

// Appends a versioned encoding to `encoded`.
bool faced_model_save(const FacedModel *model, FacedBuffer *encoded, FacedError *error);
// Takes one model off the front of `encoded`.
FacedModel *faced_model_load(FacedBytes *encoded, FacedError *error);
