// The properties that define each method, checked with plain loops on random galleries.
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdlib.h>

enum { TRIALS = 8 };

static Stack random_stack(FacedRandom *random) {
    FacedShape shape = {6 + (int)faced_random_below(random, 9),
                        6 + (int)faced_random_below(random, 9)};
    return stack_of_people(random, shape, 6 + faced_random_below(random, 20),
                           3 + faced_random_below(random, 6));
}

// Sums of products of two features: about their person's mean, and of those means about zero.
typedef struct {
    double within, between;
} Scatters;

static Scatters scatters_of(const Stack *stack, const float *features, size_t count, size_t a,
                            size_t b) {
    Scatters sums = {0};
    size_t people = stack->stack.people, each = stack->stack.count / people;
    for (size_t person = 0; person < people; person++) {
        double sum_a = 0, sum_b = 0;
        for (size_t i = person; i < stack->stack.count; i += people) {
            sum_a += features[i * count + a];
            sum_b += features[i * count + b];
            sums.within += (double)features[i * count + a] * features[i * count + b];
        }
        sums.between += sum_a * sum_b / each;
    }
    sums.within -= sums.between;
    return sums;
}

// The scatters of two columns of the feature matrix, over all of its rows.
static Scatters column_scatters(const Stack *stack, const float *features, FacedShape shape,
                                size_t a, size_t b) {
    Scatters sums = {0};
    for (size_t row = 0; row < faced_shape_size(shape); row += shape.columns) {
        Scatters one = scatters_of(stack, features, faced_shape_size(shape), row + a, row + b);
        sums = (Scatters){sums.within + one.within, sums.between + one.between};
    }
    return sums;
}

static void assert_orthonormal(const float *vectors, int count, int length, double tolerance) {
    for (int i = 0; vectors && i < count; i++)
        for (int j = 0; j <= i; j++)
            assert_near(dot_of(vectors + i * length, vectors + j * length, length), i == j,
                        tolerance);
}

static void the_pca_and_glram_families_are_orthonormal(void **state) {
    (void)state;
    const char *methods[] = {"pca", "2dpca", "glram", "glram-noniterative"};
    FacedRandom random = {1};
    for (int trial = 0; trial < 4 * TRIALS; trial++) {
        Stack stack = random_stack(&random);
        FacedModel *model = stack_train(&stack, options_for(methods[trial % 4], 5, 3));
        const FacedSides *sides = &faced_model_parts(model)->sides;
        assert_true(sides->left || sides->right);
        assert_orthonormal(sides->left, sides->output.rows, sides->input.rows, 1e-5);
        assert_orthonormal(sides->right, sides->output.columns, sides->input.columns, 1e-5);
        faced_model_free(model);
        stack_free(&stack);
    }
}

// Both scatters are diagonal, or only their sum if not `fisher`, and the criterion falls.
static void check_diagonalised(const Stack *stack, const char *method, bool fisher) {
    FacedTrainOptions options = options_for(method, 5, 0);
    options.ridge = 0;
    FacedModel *model = stack_train(stack, options);
    float *features = stack_features(stack, model);
    FacedShape shape = {(int)feature_count(model) / 5, 5};
    double previous = INFINITY;
    for (size_t a = 0; a < 5; a++) {
        Scatters own = column_scatters(stack, features, shape, a, a);
        double total = own.within + own.between, value = fisher ? own.between / own.within : total;
        assert_true(value <= previous * 1.001);
        previous = value;
        for (size_t b = 0; b < a; b++) {
            Scatters cross = column_scatters(stack, features, shape, a, b);
            assert_near(cross.within + cross.between, 0, 1e-3 * total);
            if (fisher)
                assert_near(cross.within, 0, 1e-3 * total);
        }
    }
    free(features);
    faced_model_free(model);
}

static void one_sided_methods_diagonalise_their_scatters(void **state) {
    (void)state;
    FacedRandom random = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        Stack stack = random_stack(&random);
        check_diagonalised(&stack, "pca", false);
        check_diagonalised(&stack, "2dpca", false);
        check_diagonalised(&stack, "lda", true);
        check_diagonalised(&stack, "2dlda", true);
        stack_free(&stack);
    }
}

// The sum of |X - LL'XRR'|^2, which for orthonormal sides is that of |X|^2 - |L'XR|^2.
static double reconstruction_error(const Stack *stack, FacedTrainOptions options) {
    FacedModel *model = stack_train(stack, options);
    float *features = stack_features(stack, model);
    size_t count = feature_count(model), faces = stack->stack.count;
    double error =
        dot_of(stack->matrices, stack->matrices, faces * faced_shape_size(stack->stack.shape));
    for (size_t i = 0; i < faces * count; i++)
        error -= pow((double)features[i] + faced_model_parts(model)->offset[i % count], 2);
    free(features);
    faced_model_free(model);
    return error;
}

static void glram_error_falls_each_round(void **state) {
    (void)state;
    FacedRandom random = {3};
    for (int trial = 0; trial < TRIALS; trial++) {
        Stack stack = random_stack(&random);
        FacedTrainOptions options = options_for("glram", 3, 3);
        double errors[6];
        for (int round = 0; round < 6; round++) {
            options.iterations = round + 1;
            errors[round] = reconstruction_error(&stack, options);
            assert_true(!round || errors[round] <= errors[round - 1] * (1 + 1e-5));
        }
        assert_true(errors[5] < errors[0] * (1 - 1e-4));
        stack_free(&stack);
    }
}

// With S scaled to a mean eigenvalue of 1, W(S + I)W' = I.
static void whitening_inverts_the_regularised_within_scatter(void **state) {
    (void)state;
    enum { COUNT = 20 };
    FacedRandom random = {4};
    Stack stack = random_stack(&random);
    FacedTrainOptions options = options_for("2dlda-parallel", 5, 4);
    FacedModel *plain = stack_train(&stack, options);
    options.whiten = true;
    FacedModel *whitened = stack_train(&stack, options);
    float *before = stack_features(&stack, plain), *after = stack_features(&stack, whitened);
    const float *w = faced_model_parts(whitened)->whitening;
    double mean = column_scatters(&stack, before, (FacedShape){COUNT, 1}, 0, 0).within / COUNT;
    for (size_t a = 0; a < COUNT; a++)
        for (size_t b = 0; b < COUNT; b++)
            assert_near(scatters_of(&stack, after, COUNT, a, b).within / mean +
                            dot_of(w + a * COUNT, w + b * COUNT, COUNT),
                        a == b, 1e-4);
    free(before);
    free(after);
    faced_model_free(plain);
    faced_model_free(whitened);
    stack_free(&stack);
}

static void check_nesting(const Stack *stack, const char *method) {
    FacedModel *small = stack_train(stack, options_for(method, 3, 2));
    FacedModel *large = stack_train(stack, options_for(method, 5, 4));
    float *few = stack_features(stack, small), *many = stack_features(stack, large);
    int columns = faced_model_output(small).columns, stride = faced_model_output(large).columns;
    for (int i = 0; i < (int)feature_count(small); i++)
        assert_near(few[i], many[i / columns * stride + i % columns],
                    1e-4 * sqrt(dot_of(few, few, feature_count(small))));
    free(few);
    free(many);
    faced_model_free(small);
    faced_model_free(large);
}

static void methods_that_claim_to_nest_do(void **state) {
    (void)state;
    FacedRandom random = {5};
    Stack stack = random_stack(&random);
    for (size_t i = 0; faced_method_name(i); i++)
        if (faced_method_find(faced_method_name(i))->traits & FACED_NESTS)
            check_nesting(&stack, faced_method_name(i));
    stack_free(&stack);
}

// Three components of this many faces are found by iteration, and sixty by a full decomposition.
static void iterated_components_equal_the_decomposed_ones(void **state) {
    (void)state;
    FacedRandom random = {6};
    Stack stack = stack_of_people(&random, (FacedShape){24, 24}, 56, 10);
    FacedModel *iterated = stack_train(&stack, options_for("pca", 3, 0));
    FacedModel *decomposed = stack_train(&stack, options_for("pca", 60, 0));
    const float *a = faced_model_parts(iterated)->sides.left;
    const float *b = faced_model_parts(decomposed)->sides.left;
    for (size_t i = 0; i < 3; i++)
        assert_near(fabs(dot_of(a + i * 576, b + i * 576, 576)), 1, 1e-3);
    faced_model_free(iterated);
    faced_model_free(decomposed);
    stack_free(&stack);
}

enum { SOURCES = 3, SAMPLES = 2000, SENSORS = 7 };

// The lowest, over the sources, of the best correlation with any feature.
static double worst_recovery(const Stack *stack, const float *sources, const char *method) {
    FacedModel *model = stack_train(stack, options_for(method, SOURCES, 0));
    float *features = stack_features(stack, model), column[SAMPLES];
    double best[SOURCES] = {0};
    for (size_t f = 0; f < SOURCES; f++) {
        for (size_t i = 0; i < SAMPLES; i++)
            column[i] = features[i * SOURCES + f];
        for (size_t s = 0; s < SOURCES; s++) {
            const float *source = sources + s * SAMPLES;
            double norms = dot_of(source, source, SAMPLES) * dot_of(column, column, SAMPLES);
            best[s] = fmax(best[s], fabs(dot_of(source, column, SAMPLES)) / sqrt(norms));
        }
    }
    free(features);
    faced_model_free(model);
    return fmin(best[0], fmin(best[1], best[2]));
}

static void ica_separates_sources_that_pca_leaves_mixed(void **state) {
    (void)state;
    FacedRandom random = {7};
    for (int trial = 0; trial < TRIALS; trial++) {
        float *sources = floats_random(&random, SOURCES * SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++) {
            sources[i] = copysignf(0.6F, sources[i]);                 // a square wave
            sources[SAMPLES + i] = 2 * powf(sources[SAMPLES + i], 5); // spikes
        }
        float *mixing = floats_random(&random, SOURCES * SENSORS);
        Stack stack = stack_blank((FacedShape){SENSORS, 1}, 1, SAMPLES);
        for (size_t i = 0; i < SAMPLES * SENSORS; i++)
            for (size_t s = 0; s < SOURCES; s++)
                stack.matrices[i] +=
                    mixing[s * SENSORS + i % SENSORS] * sources[s * SAMPLES + i / SENSORS];
        assert_true(worst_recovery(&stack, sources, "ica") > 0.99);
        assert_true(worst_recovery(&stack, sources, "pca") < 0.98);
        free(sources);
        free(mixing);
        stack_free(&stack);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pca_and_glram_families_are_orthonormal),
        cmocka_unit_test(one_sided_methods_diagonalise_their_scatters),
        cmocka_unit_test(glram_error_falls_each_round),
        cmocka_unit_test(whitening_inverts_the_regularised_within_scatter),
        cmocka_unit_test(methods_that_claim_to_nest_do),
        cmocka_unit_test(iterated_components_equal_the_decomposed_ones),
        cmocka_unit_test(ica_separates_sources_that_pca_leaves_mixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
