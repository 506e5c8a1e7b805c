// Made-up training stacks, and shorthands for the tests of the subspace methods. Each call fails
// the test instead of returning an error.
#pragma once

#include "core/base/random.h"
#include "core/subspace/methods.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Owns the arrays that `stack` borrows.
typedef struct {
    FacedStack stack;
    float *matrices;
    uint32_t *labels;
} Stack;

// Zeroed matrices. Labels take turns, so that no person's matrices lie together.
Stack stack_blank(FacedShape shape, size_t people, size_t each);
// Each matrix is a grey level, plus its person's pattern, plus noise a third as strong.
Stack stack_of_people(FacedRandom *random, FacedShape shape, size_t people, size_t each);
void stack_free(Stack *stack);

// The caller frees the arrays that these return.
float *floats_zero(size_t count);
float *floats_random(FacedRandom *random, size_t count);
float *stack_features(const Stack *stack, const FacedModel *model);

// Dims that the method does not take are left out.
FacedTrainOptions options_for(const char *method, int first, int second);
FacedModel *stack_train(const Stack *stack, FacedTrainOptions options);
size_t feature_count(const FacedModel *model);
double dot_of(const float *a, const float *b, size_t length);

// cmocka's own comparison lets NaN pass.
#define assert_near(actual, expected, tolerance)                                                   \
    assert_near_at(actual, expected, tolerance, __FILE__, __LINE__)
void assert_near_at(double actual, double expected, double tolerance, const char *file, int line);
