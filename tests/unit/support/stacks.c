#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + !count, size);
    if (!memory)
        abort();
    return memory;
}

float *floats_zero(size_t count) {
    return zeroed(count, sizeof(float));
}

float *floats_random(FacedRandom *random, size_t count) {
    float *values = floats_zero(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2 * faced_random_uniform(random) - 1);
    return values;
}

Stack stack_blank(FacedShape shape, size_t people, size_t each) {
    size_t count = people * each;
    float *matrices = floats_zero(count * faced_shape_size(shape));
    uint32_t *labels = zeroed(count, sizeof *labels);
    for (size_t i = 0; i < count; i++)
        labels[i] = i % people;
    return (Stack){{shape, count, people, matrices, labels}, matrices, labels};
}

Stack stack_of_people(FacedRandom *random, FacedShape shape, size_t people, size_t each) {
    Stack stack = stack_blank(shape, people, each);
    size_t size = faced_shape_size(shape);
    float *patterns = floats_random(random, people * size);
    float *value = stack.matrices;
    for (size_t shot = 0; shot < each; shot++)
        for (size_t i = 0; i < people * size; i++)
            *value++ = 100 + 60 * patterns[i] + 40 * (float)(faced_random_uniform(random) - 0.5);
    free(patterns);
    return stack;
}

void stack_free(Stack *stack) {
    free(stack->matrices);
    free(stack->labels);
}

FacedTrainOptions options_for(const char *method, int first, int second) {
    FacedTrainOptions options = faced_train_options();
    snprintf(options.method, sizeof options.method, "%s", method);
    options.dims[0] = first;
    options.dims[1] = faced_method_find(method)->keeps == FACED_KEEPS_BOTH ? second : 0;
    return options;
}

FacedModel *stack_train(const Stack *stack, FacedTrainOptions options) {
    FacedError error;
    FacedModel *model = faced_model_train(&stack->stack, &options, NULL, &error);
    if (!model)
        fail_msg("%s: %s", options.method, error.message);
    return model;
}

size_t feature_count(const FacedModel *model) {
    return faced_shape_size(faced_model_output(model));
}

float *stack_features(const Stack *stack, const FacedModel *model) {
    FacedError error;
    float *features = floats_zero(stack->stack.count * feature_count(model));
    assert_true(faced_model_project(model, stack->matrices, stack->stack.count, features, &error));
    return features;
}

double dot_of(const float *a, const float *b, size_t length) {
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

void assert_near_at(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%s:%d: %.9g is not within %g of %.9g", file, line, actual, tolerance, expected);
}
