// Every result sees the same splits. With strangers, each is trained and calibrated as a
// collection would be. Without them no threshold is needed, so calibration is left out, and where a
// method nests, one model serves all its smaller dims.
#include "core/eval/evaluate.h"

#include "core/base/progress.h"
#include "core/eval/trial.h"
#include "core/recognizer/basis.h"
#include "core/subspace/methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const FacedRecipe *recipe;
    const FacedProtocol *protocol;
    FacedSplit split;
    size_t number; // of the split
    // The last model trained without a recognizer, and for which result.
    FacedModel *model;
    const FacedResult *trained_for;
    double train_seconds;
} Run;

static bool read_gallery(void *context, size_t position, float *matrix, bool *gone,
                         FacedError *error) {
    (void)error;
    const FacedStack *gallery = context;
    memcpy(matrix, faced_stack_matrix(gallery, position),
           faced_shape_size(gallery->shape) * sizeof *matrix);
    *gone = false;
    return true;
}

// Those on the diagonal of the feature matrix. A single row or column makes no picture.
static bool draw_bases(const FacedModel *model, FacedResult *result) {
    const FacedSides *sides = &faced_model_parts(model)->sides;
    FacedShape input = faced_model_input(model), output = sides->output;
    int count = FACED_MAX(sides->left ? output.rows : 0, sides->right ? output.columns : 0);
    bool ok = true;
    for (int i = 0; ok && i < FACED_MIN(count, FACED_BASES) && input.rows > 1 && input.columns > 1;
         i++)
        ok = faced_draw_basis(model, i % output.rows * output.columns + i % output.columns,
                              &result->bases[i], &result->error);
    return ok;
}

static bool measure(const Run *run, const FacedModel *model, const FacedRecognizer *recognizer,
                    const char *method, FacedResult *result) {
    FacedTrial trial = {model, run->recipe->metric, recognizer, run->protocol->false_match_rate};
    if (run->number == 0) {
        memcpy(result->method, method, sizeof result->method);
        result->output = faced_model_output(model);
        if (!draw_bases(model, result))
            return false;
    }
    return faced_trial_run(&trial, &run->split, result, &result->error);
}

static bool try_recognizer(Run *run, FacedResult *result) {
    FacedStack *gallery = &run->split.gallery;
    FacedTrainingSet set = {gallery->count, run->split.people, read_gallery, gallery, NULL};
    double start = faced_thread_seconds();
    FacedRecognizer *recognizer =
        faced_recognizer_train(run->recipe, &result->options, &set, NULL, &result->error);
    if (!recognizer)
        return false;
    result->train_seconds += faced_thread_seconds() - start;
    const FacedRecognizerInfo *info = faced_recognizer_info(recognizer);
    bool ok = measure(run, info->model, recognizer, info->options.method, result);
    faced_recognizer_free(recognizer);
    return ok;
}

static bool nests_in(const FacedTrainOptions *small, const FacedTrainOptions *large) {
    return !strcmp(small->method, large->method) &&
           faced_method_find(small->method)->traits & FACED_NESTS && !small->whiten &&
           !large->whiten && small->ridge == large->ridge && small->pca_dims == large->pca_dims &&
           small->dims[0] > 0 && small->dims[0] <= large->dims[0] &&
           small->dims[1] <= large->dims[1];
}

// The model of the top left corner of another's features.
static FacedModel *corner_of(const FacedModel *model, const FacedTrainOptions *options,
                             FacedError *error) {
    FacedParts parts = *faced_model_parts(model);
    FacedShape corner =
        faced_method_output(faced_method_find(options->method), options->dims, parts.input);
    float *offset = malloc(faced_shape_size(corner) * sizeof *offset);
    if (!offset) {
        (void)faced_out_of_memory(error);
        return NULL;
    }
    for (int row = 0; row < corner.rows; row++)
        memcpy(offset + row * corner.columns, parts.offset + row * parts.sides.output.columns,
               corner.columns * sizeof *offset);
    parts.offset = offset;
    parts.sides.output = corner;
    FacedModel *smaller = faced_model_assemble(&parts, NULL, error);
    free(offset);
    return smaller;
}

static bool try_model(Run *run, FacedResult *result) {
    const FacedTrainOptions *options = &result->options;
    FacedModel *corner = NULL, *model;
    if (run->model && nests_in(options, &run->trained_for->options)) {
        model = corner = corner_of(run->model, options, &result->error);
    } else {
        faced_model_free(run->model);
        double start = faced_thread_seconds();
        model = run->model = faced_model_train(&run->split.gallery, options, NULL, &result->error);
        run->train_seconds = faced_thread_seconds() - start;
        run->trained_for = result;
    }
    result->train_seconds += run->train_seconds;
    bool ok = model && measure(run, model, NULL, options->method, result);
    faced_model_free(corner);
    return ok;
}

// False only for a failure that is not the method's own.
static bool try_result(Run *run, FacedResult *result, FacedError *error) {
    if (result->failed)
        return true;
    bool calibrated = run->protocol->strangers > 0 || !result->options.method[0];
    result->failed = !(calibrated ? try_recognizer : try_model)(run, result);
    FacedErrorKind kind = result->error.kind;
    if (!result->failed || kind == FACED_UNUSABLE || kind == FACED_INVALID ||
        kind == FACED_TOO_LARGE)
        return true;
    *error = result->error;
    return false;
}

// Backwards, since lists of dims usually rise.
static bool try_results(Run *run, FacedResult *results, size_t count, const FacedProgress *progress,
                        FacedError *error) {
    double trials = (double)(faced_protocol_splits(run->protocol) * count);
    for (size_t i = 1; i <= count; i++)
        if (!try_result(run, &results[count - i], error) ||
            !faced_progress_report(progress, (run->number * count + i) / trials, error))
            return false;
    return true;
}

static void average(FacedResult *result, double splits) {
    double open_splits = result->strangers ? splits : NAN;
    double squares = result->deviation - result->accuracy * result->accuracy / splits;
    result->deviation = splits > 1 ? sqrt(fmax(squares, 0) / (splits - 1)) : NAN;
    result->accuracy /= splits;
    result->train_seconds /= splits;
    result->probe_seconds /= splits;
    result->known_named /= open_splits;
    result->strangers_named /= open_splits;
    for (size_t point = 0; point < FACED_TRADE_OFF_POINTS; point++)
        result->trade_off[point] /= open_splits;
}

bool faced_evaluate(const FacedRecipe *recipe, const FacedStack *faces,
                    const FacedProtocol *protocol, FacedResult *results, size_t count,
                    const FacedProgress *progress, FacedError *error) {
    if (faces->people < 2)
        return faced_fail(error, FACED_UNUSABLE, "too_few_people",
                          "Evaluation needs the faces of at least 2 people, and has %zu.",
                          faces->people);
    for (size_t i = 0; i < count; i++) {
        results[i].misses = calloc(faces->count, sizeof *results[i].misses);
        if (!results[i].misses)
            return faced_out_of_memory(error);
    }
    size_t splits = faced_protocol_splits(protocol);
    bool ok = true;
    for (size_t number = 0; ok && number < splits; number++) {
        Run run = {.recipe = recipe, .protocol = protocol, .number = number};
        ok = faced_split(faces, protocol, number, &run.split, error) &&
             try_results(&run, results, count, progress, error);
        faced_model_free(run.model);
        faced_split_free(&run.split);
    }
    for (size_t i = 0; i < count; i++)
        average(&results[i], (double)splits);
    return ok;
}

void faced_result_free(FacedResult *result) {
    free(result->misses);
    for (size_t i = 0; i < FACED_BASES; i++)
        faced_buffer_free(&result->bases[i]);
    *result = (FacedResult){0};
}
