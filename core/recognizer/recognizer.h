// From the matrix X to a decision: a recipe, the model that projects its matrices, and the
// calibration that sets its thresholds. A recognizer never changes, so it is safe on any thread.
#pragma once

#include "core/decide/verdict.h"
#include "core/describe/recipe.h"
#include "core/subspace/model.h"

typedef struct FacedRecognizer FacedRecognizer;

// A gallery to learn from. Training reads only as many faces as fit its memory bound.
typedef struct {
    size_t count;
    const int64_t *people; // the person of each face; those enrolled later have greater ids
    // Writes X. A face that has been deleted meanwhile sets `*gone` and is passed over. With a
    // pool, several threads call this at once.
    bool (*read)(void *context, size_t position, float *matrix, bool *gone, FacedError *error);
    void *context;
    // If not NULL, and a projection was learned from the whole set, receives the features of each
    // face in turn. That saves describing them again. Those of a face that has gone are zeros.
    FacedBuffer *features;
} FacedTrainingSet;

// Model 0: a fixed projection that depends on no gallery. The recipe is copied.
FacedRecognizer *faced_recognizer_untrained(const FacedRecipe *recipe, FacedError *error);
// Trains and calibrates. Options without a method ask for the best that this gallery supports,
// which may be the fixed projection; that never fails for lack of faces.
FacedRecognizer *faced_recognizer_train(const FacedRecipe *recipe, const FacedTrainOptions *options,
                                        const FacedTrainingSet *set, const FacedProgress *progress,
                                        FacedError *error);
void faced_recognizer_free(FacedRecognizer *recognizer);

// The recipe is not part of the encoding: load with the one that it was made with.
bool faced_recognizer_save(const FacedRecognizer *recognizer, FacedBuffer *encoded,
                           FacedError *error);
FacedRecognizer *faced_recognizer_load(const FacedRecipe *recipe, FacedBytes encoded,
                                       FacedError *error);

typedef struct {
    FacedRecipe recipe;
    const FacedModel *model;
    FacedTrainOptions options; // as used; no method for the fixed projection
    size_t dimensions;         // of the features
    size_t faces, people;      // that it learned from
    bool fixed;                // projects exactly as model 0 of the same recipe does
} FacedRecognizerInfo;

// Lives as long as the recognizer.
const FacedRecognizerInfo *faced_recognizer_info(const FacedRecognizer *recognizer);

// Projects `count` matrices to finite features, which Euclidean distance compares under either
// metric. Fails as FACED_UNUSABLE where it cannot, as for a zero vector under `cosine`.
bool faced_recognizer_project(const FacedRecognizer *recognizer, const float *matrices,
                              size_t count, float *features, FacedError *error);

// The rule for a gallery of this recognizer's features, as it is now. Cheap enough to call after
// every change, whatever the gallery's size.
bool faced_recognizer_rule(const FacedRecognizer *recognizer, const FacedIndex *gallery,
                           double false_match_rate, FacedRule *rule, FacedError *error);
