// What every method owes its caller: defaults, refusals that name a cause, and progress.
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const FacedShape SHAPE = {16, 12};

// How many of the stack's matrices are nearest to another of their own person.
static size_t count_recognised(const Stack *stack, const FacedModel *model) {
    float *features = stack_features(stack, model);
    size_t count = feature_count(model), recognised = 0;
    for (size_t i = 0; i < stack->stack.count; i++) {
        double best = INFINITY;
        size_t nearest = i;
        for (size_t j = 0; j < stack->stack.count; j++) {
            const float *a = features + i * count, *b = features + j * count;
            double distance = dot_of(b, b, count) - 2 * dot_of(a, b, count);
            if (j != i && distance < best) {
                best = distance;
                nearest = j;
            }
        }
        recognised += nearest != i && stack->labels[nearest] == stack->labels[i];
    }
    free(features);
    return recognised;
}

static void assert_defaults_recognise(const Stack *stack) {
    for (size_t i = 0; faced_method_name(i / 2); i++) {
        FacedTrainOptions options = options_for(faced_method_name(i / 2), 0, 0);
        options.whiten = i % 2;
        FacedModel *model = stack_train(stack, options);
        size_t recognised = count_recognised(stack, model);
        if (recognised < stack->stack.count * 9 / 10)
            fail_msg("%s recognises %zu of %zu", options.method, recognised, stack->stack.count);
        faced_model_free(model);
    }
}

static void defaults_suit_images_rows_and_columns(void **state) {
    (void)state;
    FacedRandom random = {1};
    const FacedShape shapes[] = {SHAPE, {64, 1}, {1, 64}, {50, 3}};
    for (size_t i = 0; i < FACED_COUNT(shapes); i++) {
        Stack stack = stack_of_people(&random, shapes[i], 24, 4);
        assert_defaults_recognise(&stack);
        stack_free(&stack);
    }
}

// The border covers all that the start [I, 0] sees.
static void blank_borders_do_no_harm(void **state) {
    (void)state;
    FacedRandom random = {2};
    for (int grey = 0; grey <= 255; grey += 255) {
        Stack stack = stack_of_people(&random, (FacedShape){24, 20}, 24, 4);
        for (size_t i = 0; i < stack.stack.count * 24 * 20; i++)
            if (i / 20 % 24 < 12 || i % 20 < 8)
                stack.matrices[i] = (float)grey;
        assert_defaults_recognise(&stack);
        stack_free(&stack);
    }
}

// NULL if training succeeds, with finite features.
static const char *outcome(const Stack *stack, FacedTrainOptions options) {
    FacedError error;
    FacedModel *model = faced_model_train(&stack->stack, &options, NULL, &error);
    if (!model) {
        assert_true(error.kind == FACED_UNUSABLE || error.kind == FACED_INVALID);
        return error.code;
    }
    float *features = stack_features(stack, model);
    assert_true(isfinite(dot_of(features, features, stack->stack.count * feature_count(model))));
    free(features);
    faced_model_free(model);
    return NULL;
}

static void assert_outcome(const Stack *stack, FacedTrainOptions options, const char *expected) {
    const char *code = outcome(stack, options);
    if (code && expected ? strcmp(code, expected) != 0 : code != expected)
        fail_msg("%s gives %s", options.method, code ? code : "a model");
}

// Frees the stack.
static void assert_outcomes(Stack stack, const char *unsupervised, const char *discriminant) {
    for (size_t i = 0; faced_method_name(i); i++) {
        bool labelled = faced_method_find(faced_method_name(i))->traits & FACED_DISCRIMINANT;
        assert_outcome(&stack, options_for(faced_method_name(i), 0, 0),
                       labelled ? discriminant : unsupervised);
    }
    stack_free(&stack);
}

static Stack repeating(Stack stack, size_t distinct) {
    size_t size = faced_shape_size(stack.stack.shape);
    for (size_t i = distinct * size; i < stack.stack.count * size; i++)
        stack.matrices[i] = stack.matrices[i - distinct * size];
    return stack;
}

static void degenerate_galleries_name_their_cause(void **state) {
    (void)state;
    FacedRandom random = {3};
    assert_outcomes(stack_blank(SHAPE, 0, 0), "too_few_faces", "too_few_faces");
    assert_outcomes(stack_blank(SHAPE, 3, 3), "too_few_faces", "too_few_faces");
    assert_outcomes(stack_of_people(&random, SHAPE, 1, 1), "too_few_faces", "too_few_faces");
    assert_outcomes(stack_of_people(&random, SHAPE, 1, 5), NULL, "too_few_people");
    assert_outcomes(stack_of_people(&random, SHAPE, 5, 1), NULL, "too_few_faces");
    assert_outcomes(repeating(stack_of_people(&random, SHAPE, 4, 3), 4), NULL, "too_few_faces");
    assert_outcomes(repeating(stack_of_people(&random, SHAPE, 4, 4), 8), NULL, NULL);
    assert_outcomes(stack_of_people(&random, SHAPE, 2, 2), NULL, NULL);
    Stack spoilt = stack_of_people(&random, SHAPE, 3, 3);
    spoilt.matrices[200] = NAN;
    assert_outcomes(spoilt, "out_of_range", "out_of_range");
}

static void more_dims_than_the_gallery_has_are_refused(void **state) {
    (void)state;
    FacedRandom random = {4};
    Stack stack = repeating(stack_of_people(&random, SHAPE, 4, 4), 8);
    const struct {
        const char *method;
        int most;
    } limits[] = {{"pca", 7}, {"ica", 7}, {"lda", 3}, {"lica", 8}};
    for (size_t i = 0; i < FACED_COUNT(limits); i++) {
        assert_outcome(&stack, options_for(limits[i].method, limits[i].most, 0), NULL);
        assert_outcome(&stack, options_for(limits[i].method, limits[i].most + 1, 0),
                       "too_many_dims");
    }
    stack_free(&stack);
}

// Tiny shapes, few grey levels, extreme scales and any options.
static void no_gallery_gives_a_nan(void **state) {
    (void)state;
    static const float scales[] = {1, 1, 1, 1e-6F, 1e6F, 1e-18F, 1e-30F, 1e18F, 1e30F};
    FacedRandom random = {5};
    int trained = 0, methods = 1;
    while (faced_method_name(methods))
        methods++;
    for (int trial = 0; trial < 3300; trial++) {
        int draw[8];
        for (size_t i = 0; i < FACED_COUNT(draw); i++)
            draw[i] = (int)faced_random_below(&random, 4);
        Stack stack = stack_blank((FacedShape){1 + draw[0], 1 + draw[1]}, 1 + draw[2], 1 + draw[3]);
        float scale = scales[faced_random_below(&random, FACED_COUNT(scales))];
        for (size_t i = 0; i < stack.stack.count * faced_shape_size(stack.stack.shape); i++)
            stack.matrices[i] = scale * (float)faced_random_below(&random, 2);
        FacedTrainOptions options =
            options_for(faced_method_name(trial % methods), draw[4], !!draw[4]);
        options.whiten = !draw[5];
        options.ridge *= !!draw[6];
        options.pca = !strcmp(options.method, "lica") && draw[7] % 2;
        options.unmixing = !strcmp(options.method, "lica") && draw[7] / 2;
        trained += !outcome(&stack, options);
        stack_free(&stack);
    }
    assert_in_range(trained, 1000, 3000);
}

static void options_that_no_gallery_could_train_are_refused(void **state) {
    (void)state;
    FacedError error;
    char names[sizeof error.message] = "";
    for (size_t i = 0; faced_method_name(i); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", faced_method_name(i),
                 faced_method_name(i + 1) ? ", " : ".");
    const struct {
        FacedTrainOptions options;
        FacedShape shape;
        const char *cause;
    } cases[] = {
        {{.method = "svm"}, {112, 92}, names},
        {{.method = "pca", .dims = {4, 4}}, {112, 92}, "one positive number"},
        {{.method = "pca", .dims = {-1}}, {112, 92}, "one positive number"},
        {{.method = "glram", .dims = {4}}, {112, 92}, "two positive numbers"},
        {{.method = "glram", .dims = {113, 8}}, {112, 92}, "113 x 8"},
        {{.method = "2dpca", .dims = {93}}, {112, 92}, "112 x 93"},
        {{.method = "pca", .dims = {129}}, {128, 1}, "at most 128"},
        {{.method = "lda", .dims = {9}, .pca_dims = 8}, {112, 92}, "`pca_dims` (8)"},
        {{.method = "pca", .ridge = 0.5}, {112, 92}, "does not take `ridge`"},
        {{.method = "2dlda", .ridge = NAN}, {112, 92}, "`ridge` must be"},
        {{.method = "glram", .iterations = 1001}, {112, 92}, "`iterations` must be"},
        {{.method = "ica", .pca = true}, {112, 92}, "does not take `pca`"},
        {{.method = "lica", .dims = {9}, .alpha = 4}, {112, 92}, "not both"},
        {{.method = "lica", .whiten = true, .unmixing = FACED_UNMIXING_FCLS}, {9, 9}, "`fcls`"},
        {{.method = "2dpca", .dims = {92}, .whiten = true}, {112, 92}, "up to 2048 features"},
        {{.method = "glram"}, {10000, 1}, "Use `pca` or `lda`"},
    };
    for (size_t i = 0; i < FACED_COUNT(cases); i++) {
        assert_false(faced_train_options_check(&cases[i].options, cases[i].shape, &error));
        assert_int_equal(error.kind, FACED_INVALID);
        if (!strstr(error.message, cases[i].cause))
            fail_msg("\"%s\" lacks \"%s\"", error.message, cases[i].cause);
    }
}

typedef struct {
    int reports, allowed;
    double last;
} Watcher;

static bool watch(void *context, double fraction) {
    Watcher *watcher = context;
    assert_true(fraction >= watcher->last && fraction <= 1);
    watcher->last = fraction;
    return ++watcher->reports <= watcher->allowed;
}

static void progress_rises_to_one_and_any_report_can_cancel(void **state) {
    (void)state;
    FacedRandom random = {6};
    Stack stack = stack_of_people(&random, (FacedShape){8, 6}, 4, 3);
    for (size_t i = 0; faced_method_name(i); i++) {
        FacedTrainOptions options = options_for(faced_method_name(i), 3, 3);
        options.whiten = true;
        FacedModel *model = NULL;
        for (int allowed = 0; !model; allowed++) {
            Watcher watcher = {.allowed = allowed};
            FacedError error;
            model = faced_model_train(&stack.stack, &options,
                                      &(FacedProgress){watch, &watcher, NULL}, &error);
            assert_int_equal(watcher.reports, allowed + !model);
            assert_true(model ? watcher.last == 1 && allowed > 3
                              : !strcmp(error.code, "cancelled"));
        }
        faced_model_free(model);
    }
    stack_free(&stack);
}

// Large enough to be cut into chunks, with one person who fills more than a chunk.
static void a_scatter_in_chunks_is_its_definition(void **state) {
    (void)state;
    enum { ROWS = 1024, ORDER = 4, SIZE = ROWS * ORDER, PEOPLE = 11, COUNT = 100 * PEOPLE };
    Stack stack = stack_of_people(&(FacedRandom){8}, (FacedShape){ROWS, ORDER}, PEOPLE, 100);
    static double means[PEOPLE + 1][SIZE]; // the last is everyone's
    double sizes[PEOPLE + 1] = {0}, within = 0, total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        stack.labels[i] = i > COUNT / 3 ? 0 : stack.labels[i];
        sizes[stack.labels[i]]++;
    }
    for (size_t i = 0; i < (size_t)COUNT * SIZE; i++) {
        means[stack.labels[i / SIZE]][i % SIZE] +=
            stack.matrices[i] / sizes[stack.labels[i / SIZE]];
        means[PEOPLE][i % SIZE] += stack.matrices[i] / (double)COUNT;
    }
    for (size_t i = 0; i < (size_t)COUNT * SIZE; i += ORDER) {
        const double own = stack.matrices[i] - means[stack.labels[i / SIZE]][i % SIZE];
        const double all = stack.matrices[i] - means[PEOPLE][i % SIZE];
        within += own * own;
        total += all * all;
    }
    FacedError error;
    FacedTraining training = {.error = &error};
    const FacedSides whole = {stack.stack.shape, stack.stack.shape, NULL, NULL};
    FacedScatter classes, centred;
    assert_int_equal(faced_training_chunks(COUNT * SIZE, 0), FACED_MAX_CHUNKS);
    assert_true(
        faced_scatter(&training, &stack.stack, &whole, FACED_COLUMNS, FACED_CLASSES, &classes));
    assert_true(
        faced_scatter(&training, &stack.stack, &whole, FACED_COLUMNS, FACED_CENTRED, &centred));
    assert_near(classes.sum[0] / within, 1, 1e-5);
    assert_near(classes.between[0] / (total - within), 1, 1e-4);
    assert_near(centred.sum[0] / total, 1, 1e-5);
    faced_training_release(&training, NULL);
    stack_free(&stack);
}

static void the_mean_of_a_few_people_reveals_them(void **state) {
    (void)state;
    FacedRandom random = {7};
    for (size_t people = 2; people <= 20; people += 18) {
        Stack stack = stack_of_people(&random, SHAPE, people, 2);
        FacedModel *model = stack_train(&stack, options_for("2dpca", 0, 0));
        assert_int_equal(faced_model_reveals_faces(model), people == 2);
        faced_model_free(model);
        stack_free(&stack);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_suit_images_rows_and_columns),
        cmocka_unit_test(blank_borders_do_no_harm),
        cmocka_unit_test(degenerate_galleries_name_their_cause),
        cmocka_unit_test(more_dims_than_the_gallery_has_are_refused),
        cmocka_unit_test(no_gallery_gives_a_nan),
        cmocka_unit_test(options_that_no_gallery_could_train_are_refused),
        cmocka_unit_test(progress_rises_to_one_and_any_report_can_cancel),
        cmocka_unit_test(a_scatter_in_chunks_is_its_definition),
        cmocka_unit_test(the_mean_of_a_few_people_reveals_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
