// Endmember induction and both unmixings.
#include "core/subspace/lica.h"
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VECTORS = 7, LENGTH = 6 };
static const float vectors[VECTORS][LENGTH] = {
    {9, 1, 5, 2, 7, 3}, {1, 8, 4, 6, 2, 2}, {8, 2, 6, 3, 4, 3}, {2, 2, 9, 1, 3, 8},
    {5, 4, 4, 3, 5, 5}, {3, 7, 1, 9, 8, 6}, {2, 6, 4, 5, 3, 5}};

static void assert_induces(double alpha, int wanted, const size_t *expected, int count) {
    FacedError error;
    FacedTraining training = {.error = &error};
    FacedEndmembers found;
    assert_true(faced_induce_endmembers(&training, (FacedVectors){*vectors, VECTORS, LENGTH},
                                        (size_t[]){0, 1, 2, 3, 4, 5, 6}, alpha, wanted, &found));
    faced_training_release(&training, NULL);
    assert_int_equal(found.count, count);
    assert_memory_equal(found.members, expected, count * sizeof *expected);
}

static void alpha_gives_the_known_endmembers(void **state) {
    (void)state;
    assert_induces(0.5, 0, (size_t[]){5, 0, 1, 2, 3, 4, 6}, 7);
    assert_induces(1, 0, (size_t[]){5, 0, 1, 2, 3, 4}, 6);
    assert_induces(2, 0, (size_t[]){5, 0, 1, 3}, 4);
    assert_induces(3.5, 0, (size_t[]){5, 3}, 2);
}

static void a_count_finds_the_alpha_that_gives_it(void **state) {
    (void)state;
    assert_induces(0, 4, (size_t[]){5, 0, 1, 3}, 4);
    assert_induces(0, 1, (size_t[]){5}, 1);
}

// Training on the four endmembers alone keeps them all, in a shuffled order. Each unmixes to its
// own unit vector, which picks its abundance out of the probe's.
static void assert_unmixes(FacedUnmixing unmixing, const double expected[4]) {
    const size_t members[] = {5, 0, 1, 3};
    Stack stack = stack_blank((FacedShape){LENGTH, 1}, 4, 1);
    for (size_t e = 0; e < 4; e++)
        memcpy(stack.matrices + e * LENGTH, vectors[members[e]], sizeof *vectors);
    FacedTrainOptions options = options_for("lica", 4, 0);
    options.unmixing = unmixing;
    FacedModel *model = stack_train(&stack, options);
    float *units = stack_features(&stack, model), abundances[4];
    FacedError error;
    assert_true(faced_model_project(model, (float[]){7, 0, 9, 1, 5, 6}, 1, abundances, &error));
    for (size_t e = 0; e < 4; e++)
        assert_near(dot_of(units + 4 * e, abundances, 4), expected[e], 1e-5);
    free(units);
    faced_model_free(model);
    stack_free(&stack);
}

static void both_unmixings_give_the_known_abundances(void **state) {
    (void)state;
    assert_unmixes(FACED_UNMIXING_PINV, (double[]){-0.164456, 0.687804, -0.035193, 0.631545});
    assert_unmixes(FACED_UNMIXING_FCLS, (double[]){0, 0.509259, 0, 0.490741});
}

// At the optimum, the gradient is lowest, and level, wherever the abundance is positive.
static void assert_optimal(const float *gram, const float *target, const float *abundances,
                           size_t count) {
    double sum = 0, lowest = INFINITY, highest_used = -INFINITY;
    for (size_t j = 0; j < count; j++) {
        double gradient = dot_of(gram + j * count, abundances, count) - target[j];
        assert_true(abundances[j] >= 0);
        sum += abundances[j];
        lowest = fmin(lowest, gradient);
        highest_used = abundances[j] > 0 ? fmax(highest_used, gradient) : highest_used;
    }
    assert_near(sum, 1, 1e-5);
    assert_near(highest_used, lowest, 1e-4);
}

// Some trials have more endmembers than dimensions, and some a repeated one.
static void fcls_is_feasible_and_optimal(void **state) {
    (void)state;
    enum { MOST = 20 };
    FacedRandom random = {1};
    for (int trial = 0; trial < 500; trial++) {
        size_t count = 1 + faced_random_below(&random, MOST);
        size_t length = 1 + faced_random_below(&random, 30);
        float *members = floats_random(&random, count * length);
        float *probe = floats_random(&random, length);
        if (trial % 4 == 0 && count > 1)
            memcpy(members, members + length, length * sizeof *members);
        float gram[MOST * MOST], target[MOST], abundances[MOST];
        for (size_t i = 0; i < count; i++) {
            abundances[i] = target[i] = (float)dot_of(members + i * length, probe, length);
            for (size_t j = 0; j < count; j++)
                gram[i * count + j] =
                    (float)dot_of(members + i * length, members + j * length, length);
        }
        FacedError error;
        assert_true(faced_unmix(gram, count, abundances, &error));
        assert_optimal(gram, target, abundances, count);
        free(members);
        free(probe);
    }
}

static void every_variant_gives_exactly_the_dims_asked_for(void **state) {
    (void)state;
    FacedRandom random = {2};
    Stack stack = stack_of_people(&random, (FacedShape){12, 10}, 12, 3);
    for (int dims = 1; dims <= 30; dims++) {
        FacedTrainOptions options = options_for("lica", dims, 0);
        options.pca = dims % 2;
        options.unmixing = dims % 3 ? FACED_UNMIXING_PINV : FACED_UNMIXING_FCLS;
        FacedModel *model = stack_train(&stack, options);
        assert_int_equal(feature_count(model), dims);
        assert_true(faced_model_reveals_faces(model));
        faced_model_free(model);
    }
    stack_free(&stack);
}

static void constant_pixels_do_not_make_every_face_an_endmember(void **state) {
    (void)state;
    FacedRandom random = {3};
    Stack stack = stack_of_people(&random, (FacedShape){12, 10}, 12, 3);
    for (size_t i = 0; i < stack.stack.count; i++)
        stack.matrices[i * 120] = 255;
    FacedTrainOptions options = options_for("lica", 0, 0);
    options.alpha = 3;
    FacedModel *model = stack_train(&stack, options);
    assert_in_range(feature_count(model), 2, stack.stack.count / 2);
    faced_model_free(model);
    stack_free(&stack);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alpha_gives_the_known_endmembers),
        cmocka_unit_test(a_count_finds_the_alpha_that_gives_it),
        cmocka_unit_test(both_unmixings_give_the_known_abundances),
        cmocka_unit_test(fcls_is_feasible_and_optimal),
        cmocka_unit_test(every_variant_gives_exactly_the_dims_asked_for),
        cmocka_unit_test(constant_pixels_do_not_make_every_face_an_endmember),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
