// The one model of every method: Y = L'(X - M)R, then an optional step on the flattened Y.
// A model never changes, so it is safe on any thread. Matrices are row-major floats.
#pragma once

#include "core/base/bytes.h"
#include "core/base/progress.h"

typedef struct FacedModel FacedModel;

// Labelled training matrices, all borrowed.
typedef struct {
    FacedShape shape;
    size_t count, people;
    const float *matrices;  // `count` of them, end to end
    const uint32_t *labels; // each from 0 to people - 1, and all of those in use
} FacedStack;

typedef enum { FACED_UNMIXING_PINV, FACED_UNMIXING_FCLS } FacedUnmixing;
// The names of those values, in order, ended by NULL.
extern const char *const faced_unmixing_names[];
enum { FACED_METHOD_NAME_SIZE = 32 };

// Zeros ask for the method's own default, except where faced_train_options() says otherwise.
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
// Refuses what no gallery could train: an unknown method, an option that it does not take, or
// more dimensions than `shape` has.
bool faced_train_options_check(const FacedTrainOptions *options, FacedShape shape,
                               FacedError *error);

// A gallery that cannot give a sound model fails as FACED_UNUSABLE.
FacedModel *faced_model_train(const FacedStack *stack, const FacedTrainOptions *options,
                              const FacedProgress *progress, FacedError *error);
// A model from given parts, which are copied. `left` holds output.rows vectors of input.rows
// values and `right` output.columns vectors of input.columns. NULL is zero for the mean and the
// identity for a projection.
FacedModel *faced_model_new(FacedShape input, FacedShape output, const float *mean,
                            const float *left, const float *right, FacedError *error);
void faced_model_free(FacedModel *model);

FacedShape faced_model_input(const FacedModel *model);
FacedShape faced_model_output(const FacedModel *model);
enum { FACED_MODEL_BATCH = 12 }; // matrices that share one pass over a model's arrays
// Projects `count` matrices that lie end to end. Each gets the same features as it would alone.
bool faced_model_project(const FacedModel *model, const float *matrices, size_t count,
                         float *features, FacedError *error);
// Writes the pattern in X, of the input's shape, that feature `index` responds to. Under `fcls`
// unmixing, which is not linear, that is the feature's endmember less the mean.
bool faced_model_basis(const FacedModel *model, size_t index, float *pattern, FacedError *error);
// True if training matrices could be read back from the model.
bool faced_model_reveals_faces(const FacedModel *model);

// Appends a versioned encoding to `encoded`.
bool faced_model_save(const FacedModel *model, FacedBuffer *encoded, FacedError *error);
// Takes one model off the front of `encoded`.
FacedModel *faced_model_load(FacedBytes *encoded, FacedError *error);
