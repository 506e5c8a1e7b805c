// Projection and storage of a model, whatever trained it.
#include "core/subspace/blas.h"
#include "tests/unit/support/stacks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int random_size(FacedRandom *random, int most) {
    return faced_random_below(random, 5) ? 1 + (int)faced_random_below(random, most) : 1;
}

static double plain_feature(const FacedSides *sides, const float *mean, const float *matrix,
                            int row, int column) {
    double sum = 0;
    int rows = sides->input.rows, columns = sides->input.columns;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            sum += (sides->left ? (double)sides->left[row * rows + i] : row == i) *
                   (matrix[i * columns + j] - (mean ? mean[i * columns + j] : 0)) *
                   (sides->right ? (double)sides->right[column * columns + j] : column == j);
    return sum;
}

// The bits of `parts` say which of the mean, L and R there are.
static void check_random_projection(FacedRandom *random, int parts) {
    FacedShape in = {random_size(random, 40), random_size(random, 40)};
    FacedShape out = {parts & 2 ? random_size(random, 9) : in.rows,
                      parts & 4 ? random_size(random, 9) : in.columns};
    size_t size = faced_shape_size(in), features = faced_shape_size(out);
    size_t count = random_size(random, 30), chosen = faced_random_below(random, count);
    float *mean = parts & 1 ? floats_random(random, size) : NULL;
    float *left = parts & 2 ? floats_random(random, out.rows * in.rows) : NULL;
    float *right = parts & 4 ? floats_random(random, out.columns * in.columns) : NULL;
    float *matrices = floats_random(random, count * size);
    float *batch = floats_zero(count * features), *alone = floats_zero(features);
    FacedError error;
    FacedModel *model = faced_model_new(in, out, mean, left, right, &error);
    assert_true(faced_model_project(model, matrices, count, batch, &error));
    assert_true(faced_model_project(model, matrices + chosen * size, 1, alone, &error));
    assert_memory_equal(alone, batch + chosen * features, features * sizeof *alone);
    for (int i = 0; i < (int)features; i++)
        assert_near(alone[i],
                    plain_feature(&(FacedSides){in, out, left, right}, mean,
                                  matrices + chosen * size, i / out.columns, i % out.columns),
                    1e-4);
    faced_model_free(model);
    float *arrays[] = {mean, left, right, matrices, batch, alone};
    for (size_t i = 0; i < FACED_COUNT(arrays); i++)
        free(arrays[i]);
}

static void projection_follows_the_formula_alone_and_in_a_batch(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int trial = 0; trial < 320; trial++)
        check_random_projection(&random, trial % 8);
}

static void parts_that_do_not_fit_are_refused(void **state) {
    (void)state;
    FacedError error;
    FacedShape two = {2, 1};
    assert_null(faced_model_new(two, (FacedShape){1, 1}, NULL, NULL, NULL, &error));
    assert_string_equal(error.code, "invalid_model");
    assert_null(faced_model_new(two, two, (float[]){1, NAN}, NULL, NULL, &error));
    assert_string_equal(error.code, "out_of_range");
}

// Runs `check` on a model of every method, plain and with a last step.
static void for_each_model(void (*check)(const Stack *, const FacedModel *)) {
    FacedRandom random = {2};
    Stack stack = stack_of_people(&random, (FacedShape){11, 9}, 6, 4);
    for (size_t i = 0; faced_method_name(i / 2); i++) {
        FacedTrainOptions options = options_for(faced_method_name(i / 2), 5, 4);
        if (i % 2 && !strcmp(options.method, "lica"))
            options.unmixing = FACED_UNMIXING_FCLS;
        else
            options.whiten = i % 2;
        FacedModel *model = stack_train(&stack, options);
        check(&stack, model);
        faced_model_free(model);
    }
    stack_free(&stack);
}

static void check_round_trip(const Stack *stack, const FacedModel *model) {
    FacedError error;
    FacedBuffer encoded = {0};
    assert_true(faced_buffer_append(&encoded, "<", 1, &error)); // misaligns the floats
    assert_true(faced_model_save(model, &encoded, &error));
    assert_true(faced_buffer_append(&encoded, ">", 1, &error));
    FacedBytes bytes = {encoded.data + 1, encoded.size - 1};
    FacedModel *loaded = faced_model_load(&bytes, &error);
    assert_non_null(loaded);
    assert_int_equal(bytes.size, 1);
    assert_int_equal(faced_model_reveals_faces(loaded), faced_model_reveals_faces(model));
    assert_int_equal(faced_model_input(loaded).columns, stack->stack.shape.columns);
    float *before = stack_features(stack, model), *after = stack_features(stack, loaded);
    assert_memory_equal(before, after, stack->stack.count * feature_count(model) * sizeof *before);
    free(before);
    free(after);
    faced_model_free(loaded);
    faced_buffer_free(&encoded);
}

static void a_saved_model_loads_to_the_same_features(void **state) {
    (void)state;
    for_each_model(check_round_trip);
}

static void refuse_or_project(FacedBytes bytes) {
    FacedError error;
    FacedModel *model = faced_model_load(&bytes, &error);
    if (!model)
        return;
    float *matrix = floats_zero(faced_shape_size(faced_model_input(model)));
    float *features = floats_zero(feature_count(model));
    assert_true(faced_model_project(model, matrix, 1, features, &error));
    free(matrix);
    free(features);
    faced_model_free(model);
}

static void check_damage(const Stack *stack, const FacedModel *model) {
    (void)stack;
    enum { HEADER_SIZE = 24 };
    FacedError error;
    FacedBuffer encoded = {0};
    assert_true(faced_model_save(model, &encoded, &error));
    for (size_t size = 0; size < encoded.size; size++)
        assert_null(faced_model_load(&(FacedBytes){encoded.data, size}, &error));
    for (size_t bit = 0; bit < 8 * HEADER_SIZE; bit++) {
        encoded.data[bit / 8] ^= 1 << bit % 8;
        refuse_or_project(faced_buffer_bytes(&encoded));
        encoded.data[bit / 8] ^= 1 << bit % 8;
    }
    memcpy(encoded.data + encoded.size - sizeof(float), &(float){INFINITY}, sizeof(float));
    assert_null(faced_model_load(&(FacedBytes){encoded.data, encoded.size}, &error));
    faced_buffer_free(&encoded);
}

static void damaged_bytes_are_refused_or_harmless(void **state) {
    (void)state;
    for_each_model(check_damage);
}

static void check_basis(const Stack *stack, const FacedModel *model) {
    size_t size = faced_shape_size(stack->stack.shape), count = feature_count(model);
    float *features = stack_features(stack, model), *pattern = floats_zero(size);
    FacedError error;
    for (size_t i = 0; i < count && !faced_model_parts(model)->gram; i++) {
        assert_true(faced_model_basis(model, i, pattern, &error));
        assert_near(features[i] - features[count + i],
                    dot_of(pattern, stack->matrices, size) -
                        dot_of(pattern, stack->matrices + size, size),
                    1e-3 * sqrt(dot_of(pattern, pattern, size)));
    }
    assert_false(faced_model_basis(model, count, pattern, &error));
    free(features);
    free(pattern);
}

static void a_feature_is_the_product_with_its_basis_pattern(void **state) {
    (void)state;
    for_each_model(check_basis);
}

static void blas_passes_its_self_check(void **state) {
    (void)state;
    const char *kernel;
    FacedError error;
    assert_true(faced_blas_start(&kernel, &error));
    assert_true(strlen(kernel) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blas_passes_its_self_check),
        cmocka_unit_test(projection_follows_the_formula_alone_and_in_a_batch),
        cmocka_unit_test(parts_that_do_not_fit_are_refused),
        cmocka_unit_test(a_saved_model_loads_to_the_same_features),
        cmocka_unit_test(damaged_bytes_are_refused_or_harmless),
        cmocka_unit_test(a_feature_is_the_product_with_its_basis_pattern),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
