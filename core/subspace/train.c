// The course of every training run: check the faces, find their mean, call the method's trainer,
// whiten, and assemble the model.
#include "core/subspace/methods.h"

#include <math.h>
#include <string.h>

// The mean of fewer people than this still looks like one of them.
enum { ANONYMOUS_PEOPLE = 10 };

static bool check_faces(FacedTraining *training, const FacedMethod *method) {
    const FacedStack *stack = training->stack;
    size_t bytes = faced_shape_size(stack->shape) * sizeof(float);
    bool differ = false, discriminant = method->traits & FACED_DISCRIMINANT;
    for (size_t i = 1; i < stack->count && !differ; i++)
        differ = memcmp((const void *)stack->matrices, faced_stack_matrix(stack, i), bytes) != 0;
    if (!differ)
        return faced_fail(training->error, FACED_UNUSABLE, "too_few_faces",
                          "`%s` needs at least two faces that differ, and the gallery has %s. "
                          "Enrol more.",
                          method->name, stack->count ? "one image" : "none");
    if (discriminant && stack->people < 2)
        return faced_fail(training->error, FACED_UNUSABLE, "too_few_people",
                          "`%s` learns to tell people apart, and the gallery has one person. Enrol "
                          "another, or train `pca`, `2dpca` or `glram`.",
                          method->name);
    // With one face of each person, the within-person scatter is bound to be zero.
    return !(discriminant || training->options->whiten) ||
           faced_check_within(training, (double)(stack->count - stack->people));
}

typedef struct {
    const FacedStack *stack;
    size_t chunks;
    double *sums; // a matrix for each chunk
} Summing;

FACED_VECTORISED static void sum_chunk(void *context, size_t chunk) {
    const Summing *work = context;
    const size_t size = faced_shape_size(work->stack->shape), count = work->stack->count;
    double *sums = work->sums + chunk * size;
    for (size_t i = count * chunk / work->chunks; i < count * (chunk + 1) / work->chunks; i++) {
        const float *matrix = faced_stack_matrix(work->stack, i);
        for (size_t j = 0; j < size; j++)
            sums[j] += matrix[j];
    }
}

static bool find_mean(FacedTraining *training) {
    const FacedStack *stack = training->stack;
    const size_t size = faced_shape_size(stack->shape);
    const size_t chunks = faced_training_chunks(stack->count * size, size * sizeof(double));
    double *mean = faced_training_allocate(training, chunks * size, sizeof *mean), total = 0;
    Summing work = {stack, chunks, mean};
    if (!mean || !faced_training_pass(training, chunks, 1, sum_chunk, &work))
        return false;
    for (size_t j = 0; j < size; j++) {
        for (size_t chunk = 1; chunk < chunks; chunk++)
            mean[j] += mean[chunk * size + j];
        total += mean[j] /= stack->count;
    }
    if (!isfinite(total))
        return faced_fail(training->error, FACED_UNUSABLE, "out_of_range",
                          "A training matrix holds a value that is not finite. Remove that face.");
    training->mean = faced_narrow(training, mean, size);
    return training->mean;
}

// Whitening shrinks the directions in which one person's features vary, as with light and pose.
static bool whiten(FacedTraining *training, FacedParts *parts) {
    FacedScatter within;
    faced_training_stage(training, 0.9);
    if (!faced_scatter(training, training->stack, &parts->sides, FACED_FLAT, FACED_WITHIN,
                       &within) ||
        !faced_check_within(training, within.trace))
        return false;
    parts->whitening = faced_whitening(training, &within);
    return parts->whitening;
}

FacedModel *faced_model_train(const FacedStack *stack, const FacedTrainOptions *options,
                              const FacedProgress *progress, FacedError *error) {
    if (!faced_train_options_check(options, stack->shape, error))
        return NULL;
    const FacedMethod *method = faced_method_find(options->method);
    FacedShape input = stack->shape, output = faced_method_output(method, options->dims, input);
    FacedTraining training = {stack, options, .error = error, .progress = progress};
    FacedParts parts = {
        input, {input, output, NULL, NULL}, .reveals_faces = stack->people < ANONYMOUS_PEOPLE};
    FacedModel *model = NULL;
    if (check_faces(&training, method) && find_mean(&training) &&
        method->train(&training, &parts) && (!options->whiten || whiten(&training, &parts)) &&
        faced_progress_report(progress, 1, error))
        model = faced_model_assemble(&parts, training.mean, error);
    faced_training_release(&training, NULL);
    return model;
}
