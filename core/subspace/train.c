// What every method's training shares: the checks, the mean, whitening and the finished model.
#include "core/subspace/eigen.h"
#include "core/subspace/methods.h"

#include <math.h>
#include <string.h>

// The mean of fewer people than this still looks like one of them.
enum { ANONYMOUS_PEOPLE = 10 };

static bool has_variety(const FacedStack *stack) {
    size_t bytes = faced_shape_size(stack->shape) * sizeof(float);
    for (size_t i = 1; i < stack->count; i++)
        if (memcmp((const void *)stack->matrices, faced_stack_matrix(stack, i), bytes) != 0)
            return true;
    return false;
}

static bool check_gallery(FacedTraining *training, const FacedMethod *method) {
    const FacedStack *stack = training->stack;
    bool discriminant = method->traits & FACED_DISCRIMINANT;
    if (!has_variety(stack))
        return faced_fail(training->error, FACED_UNUSABLE, "too_few_faces",
                          "`%s` needs at least two faces that differ, and the gallery has %s. "
                          "Enrol more.",
                          method->name, stack->count ? "one image" : "none");
    if (discriminant && stack->people < 2)
        return faced_fail(training->error, FACED_UNUSABLE, "too_few_people",
                          "`%s` learns to tell people apart, and the gallery has one person. Enrol "
                          "another, or train `pca`, `2dpca` or `glram`.",
                          method->name);
    return !(discriminant || training->options->whiten) ||
           faced_check_within(training, (double)(stack->count - stack->people));
}

typedef struct {
    const FacedStack *stack;
    size_t parts;
    double *sums; // for each part
} Summing;

FACED_VECTORISED static void sum_part(void *context, size_t part, size_t round) {
    (void)round;
    const Summing *work = context;
    const size_t size = faced_shape_size(work->stack->shape), count = work->stack->count;
    double *sums = work->sums + part * size;
    for (size_t i = count * part / work->parts; i < count * (part + 1) / work->parts; i++) {
        const float *matrix = faced_stack_matrix(work->stack, i);
        for (size_t j = 0; j < size; j++)
            sums[j] += matrix[j];
    }
}

static bool find_mean(FacedTraining *training) {
    const FacedStack *stack = training->stack;
    const size_t size = faced_shape_size(stack->shape);
    const size_t parts = faced_training_parts(stack->count * size, size * sizeof(double));
    double *mean = faced_training_allocate(training, parts * size, sizeof *mean), total = 0;
    if (!mean || !faced_training_pass(training, parts, 1, sum_part, &(Summing){stack, parts, mean}))
        return false;
    for (size_t j = 0; j < size; j++) {
        for (size_t part = 1; part < parts; part++)
            mean[j] += mean[part * size + j];
        total += mean[j] /= stack->count;
    }
    if (!isfinite(total))
        return faced_fail(training->error, FACED_UNUSABLE, "out_of_range",
                          "A training matrix holds a value that is not finite. Remove that face.");
    training->mean = faced_narrow(training, mean, size);
    return training->mean;
}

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

static bool fit_parts(FacedTraining *training, FacedParts *parts) {
    const FacedMethod *method = faced_method_find(training->options->method);
    FacedShape input = training->stack->shape;
    *parts = (FacedParts){
        .input = input,
        .sides = {.input = input,
                  .output = faced_method_output(method, training->options->dims, input)},
        .reveals_faces = training->stack->people < ANONYMOUS_PEOPLE};
    if (!check_gallery(training, method) || !find_mean(training) ||
        !method->train(training, parts) || (training->options->whiten && !whiten(training, parts)))
        return false;
    training->from = training->until = 1;
    return faced_training_step(training, 1, 1);
}

FacedModel *faced_model_train(const FacedStack *stack, const FacedTrainOptions *options,
                              const FacedProgress *progress, FacedError *error) {
    if (!faced_train_options_check(options, stack->shape, error))
        return NULL;
    FacedTraining training = {
        .stack = stack, .options = options, .error = error, .progress = progress};
    FacedParts parts;
    FacedModel *model =
        fit_parts(&training, &parts) ? faced_model_assemble(&parts, training.mean, error) : NULL;
    faced_training_release(&training, NULL);
    return model;
}
