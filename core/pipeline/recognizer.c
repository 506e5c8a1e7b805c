#include "core/pipeline/recognizer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct FacedRecognizer {
    FacedRecognizerInfo info;
    FacedModel *model;
};

// Takes the model, also on failure.
static FacedRecognizer *wrap(FacedRecognizerInfo info, FacedModel *model, FacedError *error) {
    FacedRecognizer *recognizer = model ? malloc(sizeof *recognizer) : NULL;
    if (!recognizer) {
        if (model)
            (void)faced_out_of_memory(error);
        faced_model_free(model);
        return NULL;
    }
    info.model = model;
    info.dimensions = faced_shape_size(faced_model_output(model));
    info.fixed = !info.options.method[0];
    *recognizer = (FacedRecognizer){info, model};
    return recognizer;
}

static FacedModel *fixed_model(const FacedRecipe *recipe, FacedError *error) {
    FacedShape shape = faced_recipe_shape(recipe);
    return faced_model_new(shape, shape, NULL, NULL, NULL, error);
}

FacedRecognizer *faced_recognizer_untrained(const FacedRecipe *recipe, FacedError *error) {
    FacedRecognizerInfo info = {.recipe = *recipe, .options = faced_train_options()};
    return wrap(info, fixed_model(recipe, error), error);
}

static bool read_stack(const FacedTrainingSet *set, FacedStack *stack, float *matrices,
                       uint32_t *labels, int64_t *people, FacedError *error) {
    for (size_t i = 0; i < set->count; i++) {
        bool gone = false;
        float *matrix = matrices + stack->count * faced_shape_size(stack->shape);
        if (!set->read(set->context, i, matrix, &gone, error))
            return false;
        if (gone)
            continue;
        uint32_t label = 0;
        while (label < stack->people && people[label] != set->people[i])
            label++;
        people[label] = set->people[i];
        stack->people += label == stack->people;
        labels[stack->count++] = label;
    }
    return true;
}

FacedRecognizer *faced_recognizer_train(const FacedRecipe *recipe, const FacedTrainOptions *options,
                                        const FacedTrainingSet *set, const FacedProgress *progress,
                                        FacedError *error) {
    if (!options->method[0])
        return faced_recognizer_untrained(recipe, error);
    FacedShape shape = faced_recipe_shape(recipe);
    float *matrices = calloc(set->count + 1, faced_shape_size(shape) * sizeof *matrices);
    uint32_t *labels = calloc(set->count + 1, sizeof *labels);
    int64_t *people = calloc(set->count + 1, sizeof *people);
    FacedStack stack = {.shape = shape, .matrices = matrices, .labels = labels};
    bool read = matrices && labels && people
                    ? read_stack(set, &stack, matrices, labels, people, error)
                    : faced_out_of_memory(error);
    FacedModel *model = read ? faced_model_train(&stack, options, progress, error) : NULL;
    free(matrices);
    free(labels);
    free(people);
    FacedRecognizerInfo info = {
        .recipe = *recipe, .options = *options, .faces = stack.count, .people = stack.people};
    return wrap(info, model, error);
}

void faced_recognizer_free(FacedRecognizer *recognizer) {
    if (recognizer)
        faced_model_free(recognizer->model);
    free(recognizer);
}

bool faced_recognizer_save(const FacedRecognizer *recognizer, FacedBuffer *encoded,
                           FacedError *error) {
    const FacedRecognizerInfo *info = &recognizer->info;
    return faced_buffer_append(encoded, &info->options, sizeof info->options, error) &&
           faced_buffer_append(encoded, &info->faces, sizeof info->faces, error) &&
           faced_buffer_append(encoded, &info->people, sizeof info->people, error) &&
           faced_model_save(recognizer->model, encoded, error);
}

FacedRecognizer *faced_recognizer_load(const FacedRecipe *recipe, FacedBytes encoded,
                                       FacedError *error) {
    FacedRecognizerInfo info = {.recipe = *recipe};
    if (!faced_bytes_take(&encoded, &info.options, sizeof info.options) ||
        !faced_bytes_take(&encoded, &info.faces, sizeof info.faces) ||
        !faced_bytes_take(&encoded, &info.people, sizeof info.people)) {
        faced_error_set(error, FACED_INVALID, "invalid_model", "The stored model is cut short.");
        return NULL;
    }
    return wrap(info, faced_model_load(&encoded, error), error);
}

const FacedRecognizerInfo *faced_recognizer_info(const FacedRecognizer *recognizer) {
    return &recognizer->info;
}

bool faced_recognizer_project(const FacedRecognizer *recognizer, const float *matrices,
                              size_t count, float *features, FacedError *error) {
    if (!faced_model_project(recognizer->model, matrices, count, features, error))
        return false;
    size_t dimensions = recognizer->info.dimensions;
    bool cosine = recognizer->info.recipe.metric == FACED_METRIC_COSINE;
    for (float *row = features; row < features + count * dimensions; row += dimensions) {
        double squares = 0;
        for (size_t i = 0; i < dimensions; i++)
            squares += (double)row[i] * row[i];
        if (!isfinite(squares) || (cosine && squares == 0))
            return faced_fail(error, FACED_UNUSABLE, "no_features",
                              "The input is blank or out of range. Send a face.");
        for (size_t i = 0; cosine && i < dimensions; i++)
            row[i] = (float)(row[i] / sqrt(squares));
    }
    return true;
}

bool faced_recognizer_thresholds(const FacedRecognizer *recognizer, const FacedIndex *gallery,
                                 double false_match_rate, FacedThresholds *thresholds,
                                 FacedError *error) {
    (void)gallery, (void)false_match_rate, (void)error;
    bool matrix = recognizer->info.recipe.input == FACED_INPUT_MATRIX;
    double threshold = matrix ? 0 : 0.1;
    *thresholds = (FacedThresholds){threshold, threshold, matrix ? "none" : "prior",
                                    "Not calibrated. Set \"threshold\"."};
    return true;
}

double faced_recognizer_score(const FacedRecognizer *recognizer, double distance,
                              double threshold) {
    (void)recognizer;
    return threshold > 0 ? 1 / (1 + pow(distance / threshold, 10)) : 0;
}
