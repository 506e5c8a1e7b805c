#include "core/recognizer/subset.h"
#include "tests/unit/support/crowd.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Crowd CROWD = {{6, 5}, 0.3, 1, 1};

// The matrix is one value, the face's position. Every seventh face has been deleted.
static bool read_position(void *context, size_t position, float *matrix, bool *gone,
                          FacedError *error) {
    (void)context, (void)error;
    *matrix = (float)position;
    *gone = position % 7 == 6;
    return true;
}

static FacedSubset subset_of(const int64_t *people, size_t count, size_t most, uint64_t seed) {
    FacedTrainingSet set = {count, people, read_position, NULL, NULL};
    FacedSubset subset;
    FacedError error;
    assert_true(faced_subset_read(&set, (FacedShape){1, 1}, most, seed, NULL, &subset, &error));
    return subset;
}

static void a_subset_takes_whole_people_within_its_bound(void **state) {
    (void)state;
    enum { COUNT = 400, PEOPLE = 100 };
    FacedRandom random = {1};
    for (uint64_t seed = 0; seed < 100; seed++) {
        int64_t people[COUNT];
        size_t left[PEOPLE] = {0}, taken[PEOPLE] = {0}, remaining = 0;
        for (size_t i = 0; i < COUNT; i++) {
            people[i] = (int64_t)faced_random_below(&random, PEOPLE);
            left[people[i]] += i % 7 != 6;
            remaining += i % 7 != 6;
        }
        size_t most = 250 + faced_random_below(&random, 250), label = 0;
        FacedSubset subset = subset_of(people, COUNT, most, seed);
        assert_true(most < COUNT ? subset.stack.count <= most && subset.stack.count > most * 2 / 3
                                 : subset.stack.count == remaining);
        for (size_t i = 0; i < subset.stack.count; i++) {
            label += !taken[people[(size_t)subset.matrices[i]]]++;
            assert_int_equal(subset.labels[i], label - 1);
        }
        assert_int_equal(subset.stack.people, label);
        for (size_t i = 0; i < PEOPLE; i++)
            assert_true(!taken[i] || taken[i] == left[i]);
        faced_subset_free(&subset);
    }
}

static void one_person_cannot_fill_a_subset_and_the_seed_decides_it(void **state) {
    (void)state;
    int64_t people[1000], renamed[1000];
    for (size_t i = 0; i < FACED_COUNT(people); i++) {
        people[i] = i < 900 ? 0 : (int64_t)i / 2;
        renamed[i] = 5000 - people[i];
    }
    FacedSubset subsets[] = {subset_of(people, 1000, 64, 1), subset_of(renamed, 1000, 64, 1),
                             subset_of(people, 1000, 64, 2)};
    assert_true(subsets[0].stack.people >= 16 && subsets[2].stack.people >= 16);
    assert_memory_equal(subsets[0].matrices, subsets[1].matrices, 16 * sizeof(float));
    assert_memory_not_equal(subsets[0].matrices, subsets[2].matrices, 16 * sizeof(float));
    for (size_t i = 0; i < FACED_COUNT(subsets); i++)
        faced_subset_free(&subsets[i]);
}

typedef struct {
    double last;
    size_t count, allowed;
} Reports;

static bool count_report(void *context, double fraction) {
    Reports *seen = context;
    assert_true(fraction >= seen->last - 1e-12 && fraction <= 1);
    seen->last = fraction;
    return ++seen->count <= seen->allowed;
}

static void training_reports_progress_and_stops_at_any_report(void **state) {
    (void)state;
    const FacedTrainOptions choices[] = {faced_train_options(), options_for("lda", 0, 0)};
    for (size_t i = 0; i < FACED_COUNT(choices); i++) {
        FacedRecognizer *recognizer = NULL;
        for (size_t allowed = 0; !recognizer; allowed++) {
            Reports seen = {.allowed = allowed};
            FacedError error;
            recognizer = crowd_train(&CROWD, FACED_METRIC_COSINE, choices[i], 10, 3,
                                     &(FacedProgress){count_report, &seen, NULL}, &error);
            assert_int_equal(seen.count, allowed + !recognizer);
            assert_true(recognizer ? seen.last == 1 : !strcmp(error.code, "cancelled"));
        }
        faced_recognizer_free(recognizer);
    }
}

static bool count_reading(void *readings, size_t position, float *matrix, bool *gone,
                          FacedError *error) {
    ++*(size_t *)readings;
    return read_position(NULL, position, matrix, gone, error);
}

static void cancelled_reading_takes_no_further_face(void **state) {
    (void)state;
    const int64_t people[300] = {0};
    for (size_t allowed = 0; allowed < FACED_COUNT(people); allowed += 37) {
        size_t readings = 0;
        FacedTrainingSet set = {FACED_COUNT(people), people, count_reading, &readings, NULL};
        const FacedProgress progress = {count_report, &(Reports){.allowed = allowed}, NULL};
        assert_false(faced_subset_read(&set, (FacedShape){1, 1}, set.count, 1, &progress,
                                       &(FacedSubset){0}, &(FacedError){0}));
        assert_int_equal(readings, allowed);
    }
}

static void a_matrix_keeps_its_own_units_without_a_method(void **state) {
    (void)state;
    FacedError error;
    FacedRecognizer *recognizer =
        crowd_train(&CROWD, FACED_METRIC_EUCLIDEAN, faced_train_options(), 30, 4, NULL, &error);
    assert_non_null(recognizer);
    assert_true(faced_recognizer_info(recognizer)->fixed);
    float matrix[30], features[30];
    crowd_face(&CROWD, 1, 0, matrix);
    assert_true(faced_recognizer_project(recognizer, matrix, 1, features, &error));
    assert_memory_equal(matrix, features, sizeof matrix);
    faced_recognizer_free(recognizer);
}

static void features_are_finite_or_refused(void **state) {
    (void)state;
    const struct {
        FacedMetric metric;
        float value;
        const char *code;
    } cases[] = {
        {FACED_METRIC_COSINE, 0, "zero_vector"}, {FACED_METRIC_COSINE, 1e-40F, NULL},
        {FACED_METRIC_COSINE, 1e38F, NULL},      {FACED_METRIC_COSINE, NAN, "out_of_range"},
        {FACED_METRIC_EUCLIDEAN, 0, NULL},       {FACED_METRIC_EUCLIDEAN, 1e19F, "out_of_range"},
    };
    for (size_t i = 0; i < FACED_COUNT(cases); i++) {
        FacedRecipe recipe = crowd_recipe(&CROWD, cases[i].metric);
        FacedError error;
        FacedRecognizer *recognizer = faced_recognizer_untrained(&recipe, &error);
        float matrix[30] = {[3] = cases[i].value, [29] = cases[i].value}, features[30];
        assert_int_equal(faced_recognizer_project(recognizer, matrix, 1, features, &error),
                         !cases[i].code);
        if (cases[i].code)
            assert_string_equal(error.code, cases[i].code);
        else
            assert_near(dot_of(features, features, 30), cases[i].metric == FACED_METRIC_COSINE,
                        1e-6);
        faced_recognizer_free(recognizer);
    }
}

static bool read_repeated(void *context, size_t position, float *matrix, bool *gone,
                          FacedError *error) {
    (void)error;
    const Crowd *crowd = context;
    crowd_face(crowd, (int64_t)position / 4, position % 4, matrix);
    *gone = false;
    return true;
}

static bool default_is_fixed(FacedDescriptor descriptor, size_t faces, double noise, double scale) {
    FacedRecipe recipe = {.input = FACED_INPUT_CROP,
                          .descriptor = descriptor,
                          .size = {10, 7},
                          .metric = faced_default_metric(descriptor)};
    Crowd crowd = {faced_recipe_shape(&recipe), noise, scale, 1};
    int64_t people[40];
    for (size_t i = 0; i < FACED_COUNT(people); i++)
        people[i] = (int64_t)i / 4;
    FacedTrainOptions options = faced_train_options();
    FacedError error;
    FacedRecognizer *recognizer = faced_recognizer_train(
        &recipe, &options, &(FacedTrainingSet){faces, people, read_repeated, &crowd, NULL}, NULL,
        &error);
    assert_non_null(recognizer);
    bool fixed = faced_recognizer_info(recognizer)->fixed;
    faced_recognizer_free(recognizer);
    return fixed;
}

static void the_defaults_fall_back_on_the_fixed_projection(void **state) {
    (void)state;
    const FacedDescriptor descriptors[] = {FACED_DESCRIPTOR_GRADIENTS, FACED_DESCRIPTOR_PIXELS};
    for (size_t i = 0; i < FACED_COUNT(descriptors); i++) {
        assert_false(default_is_fixed(descriptors[i], 40, 0.3, 1));
        assert_true(default_is_fixed(descriptors[i], 0, 0.3, 1));
        assert_true(default_is_fixed(descriptors[i], 28, 0.3, 1)); // seven people
        assert_true(default_is_fixed(descriptors[i], 40, 0, 1));   // one image each, repeated
        assert_true(default_is_fixed(descriptors[i], 40, 0.3, 0)); // all blank
    }
}

static FacedBuffer saved_gallery(CrowdGallery *gallery) {
    FacedError error;
    FacedTrainOptions options = options_for("lda", 6, 0);
    options.whiten = true;
    *gallery = crowd_gallery_new(
        CROWD, crowd_train(&CROWD, FACED_METRIC_COSINE, options, 16, 4, NULL, &error));
    crowd_enrol_people(gallery, 5, 24, 2);
    FacedBuffer encoded = {0};
    assert_true(faced_recognizer_save(gallery->recognizer, &encoded, &error));
    return encoded;
}

static void a_stored_recognizer_decides_as_before(void **state) {
    (void)state;
    CrowdGallery before;
    FacedBuffer encoded = saved_gallery(&before);
    FacedRecipe recipe = crowd_recipe(&CROWD, FACED_METRIC_COSINE);
    FacedError error;
    CrowdGallery after = crowd_gallery_new(
        CROWD, faced_recognizer_load(&recipe, faced_buffer_bytes(&encoded), &error));
    crowd_enrol_people(&after, 5, 24, 2);
    const FacedRecognizerInfo *info = faced_recognizer_info(after.recognizer);
    assert_string_equal(info->options.method, "lda");
    assert_true(info->options.whiten && info->faces == 64 && info->people == 16 && !info->fixed);
    FacedThresholds first = crowd_thresholds(&before, 0.01);
    FacedThresholds second = crowd_thresholds(&after, 0.01);
    assert_true(first.search > 0 && first.search == second.search && first.pair == second.pair);
    assert_string_equal(first.reason, second.reason);
    recipe.size.rows++;
    assert_null(faced_recognizer_load(&recipe, faced_buffer_bytes(&encoded), &error));
    crowd_gallery_free(&before);
    crowd_gallery_free(&after);
    faced_buffer_free(&encoded);
}

static void a_damaged_recognizer_is_refused_or_still_sound(void **state) {
    (void)state;
    CrowdGallery gallery;
    FacedBuffer encoded = saved_gallery(&gallery);
    FacedRecipe recipe = crowd_recipe(&CROWD, FACED_METRIC_COSINE);
    for (size_t i = 0; i < encoded.size; i++) {
        FacedError error;
        assert_null(faced_recognizer_load(&recipe, (FacedBytes){encoded.data, i}, &error));
        encoded.data[i] ^= 0xFF;
        CrowdGallery damaged = gallery;
        damaged.recognizer = faced_recognizer_load(&recipe, faced_buffer_bytes(&encoded), &error);
        if (damaged.recognizer)
            assert_true(isfinite(crowd_thresholds(&damaged, 0.01).search));
        faced_recognizer_free(damaged.recognizer);
        encoded.data[i] ^= 0xFF;
    }
    crowd_gallery_free(&gallery);
    faced_buffer_free(&encoded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_subset_takes_whole_people_within_its_bound),
        cmocka_unit_test(one_person_cannot_fill_a_subset_and_the_seed_decides_it),
        cmocka_unit_test(training_reports_progress_and_stops_at_any_report),
        cmocka_unit_test(cancelled_reading_takes_no_further_face),
        cmocka_unit_test(a_matrix_keeps_its_own_units_without_a_method),
        cmocka_unit_test(features_are_finite_or_refused),
        cmocka_unit_test(the_defaults_fall_back_on_the_fixed_projection),
        cmocka_unit_test(a_stored_recognizer_decides_as_before),
        cmocka_unit_test(a_damaged_recognizer_is_refused_or_still_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
