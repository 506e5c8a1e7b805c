// The rate of false matches in every state of a gallery, counted on made-up strangers.
#include "tests/unit/support/crowd.h"

#include <math.h>
#include <string.h>

enum { STRANGER = 100000, STRANGERS = 250, DRAWS = 8 };
// High enough that a few thousand strangers measure it well.
static const double RATE = 0.05, TOLERATED = 0.075;

static Crowd crowd_of(int values, uint64_t seed) {
    return (Crowd){{values, 1}, 0.3, 1, seed};
}

static CrowdGallery trained_gallery(Crowd crowd, FacedTrainOptions options, size_t people,
                                    size_t shots) {
    FacedError error;
    FacedRecognizer *recognizer =
        crowd_train(&crowd, FACED_METRIC_EUCLIDEAN, options, people, shots, NULL, &error);
    assert_non_null(recognizer);
    CrowdGallery gallery = crowd_gallery_new(crowd, recognizer);
    crowd_enrol_people(&gallery, 1, (int64_t)people, shots);
    return gallery;
}

static double strangers_named(const CrowdGallery *gallery) {
    return crowd_matched(gallery, STRANGER + 1, STRANGER + STRANGERS,
                         crowd_thresholds(gallery, RATE).search);
}

static void a_quantile_never_falls_as_the_rate_grows(void **state) {
    (void)state;
    FacedRandom random = {1};
    for (int round = 0; round < 100; round++) {
        FacedImpostors impostors = {.levels =
                                        1 + (int)faced_random_below(&random, FACED_IMPOSTOR_LEVELS),
                                    .slope = (float)faced_random_uniform(&random),
                                    .observations = (float)faced_random_below(&random, 20)};
        for (int i = impostors.levels - 1, distance = 1; i >= 0; i--)
            impostors.distances[i] = (float)(distance += (int)faced_random_below(&random, 3));
        assert_near(faced_impostors_quantile(&impostors, ldexp(1, -impostors.levels)),
                    impostors.distances[impostors.levels - 1], 1e-6);
        for (int step = -200; step < 4; step++) {
            double lower = faced_impostors_quantile(&impostors, exp(step * 0.2));
            assert_true(lower >= 0 &&
                        lower <= faced_impostors_quantile(&impostors, exp(step * 0.2 + 0.2)));
        }
    }
}

static double score(double distance, double threshold) {
    return faced_match_score(faced_evidence(distance, threshold));
}

static void the_score_is_a_half_at_the_threshold(void **state) {
    (void)state;
    for (int power = -20; power <= 20; power += 5) {
        double threshold = pow(10, power);
        assert_near(score(0, threshold), 1, 0);
        assert_true(score(0.85 * threshold, threshold) > 0.9);
        assert_near(score(threshold, threshold), 0.5, 0);
        assert_true(score(1.2 * threshold, threshold) < 0.1);
        assert_near(score(1e38, threshold), 0, 1e-9);
    }
    assert_near(score(0, 0), 0, 0);
}

static void model_0_holds_the_rate_and_still_names_people(void **state) {
    (void)state;
    const int sizes[] = {8, 20, 60, 400}, widths[] = {16, 64};
    for (size_t i = 0; i < FACED_COUNT(sizes) * FACED_COUNT(widths); i++) {
        int people = sizes[i / FACED_COUNT(widths)];
        double strangers = 0, known = 0;
        for (int draw = 0; draw < DRAWS; draw++) {
            CrowdGallery gallery =
                crowd_gallery_new(crowd_of(widths[i % FACED_COUNT(widths)], draw), NULL);
            crowd_enrol_people(&gallery, 1, people, 1 + draw % 3);
            strangers += strangers_named(&gallery) / DRAWS;
            known +=
                crowd_matched(&gallery, 1, people, crowd_thresholds(&gallery, RATE).search) / DRAWS;
            crowd_gallery_free(&gallery);
        }
        assert_true(strangers < TOLERATED);
        assert_true(known > 0.8);
    }
}

static void a_large_gallery_is_measured_and_not_merely_safe(void **state) {
    (void)state;
    CrowdGallery gallery = trained_gallery(crowd_of(32, 1), faced_train_options(), 1000, 2);
    FacedThresholds thresholds = crowd_thresholds(&gallery, RATE);
    assert_string_equal(thresholds.status, "measured");
    assert_string_equal(thresholds.reason, "");
    assert_near(crowd_matched(&gallery, STRANGER, STRANGER + 2000, thresholds.search), RATE, 0.02);
    FacedThresholds stricter = crowd_thresholds(&gallery, 1e-7);
    assert_string_equal(stricter.status, "extrapolated");
    assert_true(0 < stricter.search && stricter.search < thresholds.search);

    CrowdGallery one = crowd_gallery_new(gallery.crowd, NULL);
    double verified = 0;
    for (int64_t person = 1; person <= 40; person++) {
        crowd_enrol_people(&one, person, person, 2);
        verified += crowd_matched(&one, STRANGER + 1, STRANGER + 100, thresholds.pair) / 40;
        faced_index_remove_person(one.index, person);
    }
    assert_near(verified, RATE, 0.025);
    crowd_gallery_free(&one);
    crowd_gallery_free(&gallery);
}

enum { GROUP_VALUES = 16 };

static FacedRule rule_of(const CrowdGallery *gallery) {
    FacedRule rule;
    assert_true(
        faced_recognizer_rule(gallery->recognizer, gallery->index, RATE, &rule, &(FacedError){0}));
    return rule;
}

// The share of the people from `first` to `last` whose new face is named in the group.
static double named_in(const CrowdGallery *gallery, int64_t group, int64_t first, int64_t last) {
    const FacedRule rule = rule_of(gallery);
    double named = 0;
    for (int64_t person = first; person <= last; person++) {
        float matrix[GROUP_VALUES], features[GROUP_VALUES];
        FacedIdentification found;
        FacedError error;
        crowd_face(&gallery->crowd, person, 99, matrix);
        assert_true(faced_recognizer_project(gallery->recognizer, matrix, 1, features, &error));
        assert_true(faced_identify_in_group(
            &rule, gallery->index, group, &(FacedProbe){.features = features}, 1, &found, &error));
        named += found.verdict == FACED_NAMED;
    }
    return named / (double)(last - first + 1);
}

static void set_group(CrowdGallery *gallery, int64_t group, int64_t first, int64_t last) {
    for (int64_t person = first; person <= last; person++)
        assert_true(faced_index_set_groups(gallery->index, person, &group, 1, &(FacedError){0}));
}

static void a_group_holds_the_rate_and_a_small_one_names_more(void **state) {
    (void)state;
    enum { PEOPLE = 400, GROUPS = 8 };
    CrowdGallery gallery = crowd_gallery_new((Crowd){{GROUP_VALUES, 1}, 0.5, 1, 1}, NULL);
    crowd_enrol_people(&gallery, 1, PEOPLE, 2);
    for (int64_t size = 2; size <= 50; size *= 5) {
        double strangers = 0, known = 0;
        for (int64_t i = 0; i < GROUPS; i++) {
            const int64_t group = 100 * size + i, first = 1 + i * size, last = first + size - 1;
            set_group(&gallery, group, first, last);
            strangers += named_in(&gallery, group, STRANGER + 1, STRANGER + STRANGERS) / GROUPS;
            known += named_in(&gallery, group, first, last) / GROUPS;
        }
        assert_true(RATE / 5 < strangers && strangers < TOLERATED);
        assert_true(known > named_in(&gallery, 0, 1, GROUPS * size) + 0.1);
    }
    set_group(&gallery, 1, 1, PEOPLE);
    const FacedRule rule = rule_of(&gallery), fixed = {.thresholds.search = 2};
    assert_near(faced_group_threshold(&rule, gallery.index, 1), rule.thresholds.search, 0);
    set_group(&gallery, 2, 1, 3);
    assert_near(faced_group_threshold(&fixed, gallery.index, 2), 2, 0);
    crowd_gallery_free(&gallery);
}

// Strangers come nearer to them than to the people whom the projection learned from. They are a
// tenth of this gallery, and so may be all of a group of that size.
static void a_small_group_counts_as_newcomers(void **state) {
    (void)state;
    const FacedThresholdBasis settled = {
        .impostors = {.levels = 1, .distances = {1}, .slope = 0.1F, .overlap = 1, .people = 90},
        .measured = true,
        .scale = 1,
        .faces = 100,
        .unseen_scale = 0.8,
        .slope = 0.1};
    FacedThresholdBasis grown = settled;
    grown.unseen = 0.1;
    for (size_t size = 1; size <= 100; size++) {
        const double ratio = faced_threshold_among(&grown, RATE, size, size) /
                             faced_threshold_among(&settled, RATE, size, size);
        assert_true(size <= 10 ? fabs(ratio - 0.8) < 1e-9 : 0.801 < ratio && ratio < 1);
    }
}

static void too_few_people_name_no_one_and_say_why(void **state) {
    (void)state;
    CrowdGallery galleries[] = {crowd_gallery_new(crowd_of(32, 1), NULL),
                                trained_gallery(crowd_of(32, 1), faced_train_options(), 7, 5),
                                trained_gallery(crowd_of(32, 1), options_for("lda", 0, 0), 3, 5)};
    for (size_t i = 0; i < FACED_COUNT(galleries); i++) {
        FacedThresholds thresholds = crowd_thresholds(&galleries[i], RATE);
        assert_true(thresholds.search == 0 && thresholds.pair == 0);
        assert_string_equal(thresholds.status, "none");
        assert_non_null(strstr(thresholds.reason, "8 people"));
        crowd_gallery_free(&galleries[i]);
    }
}

// With more values than faces, a projection fits its own people far better than strangers.
static void every_method_holds_the_rate_also_after_the_people_change(void **state) {
    (void)state;
    for (size_t i = 0; faced_method_name(i); i++) {
        double at_first = 0, grown = 0, replaced = 0;
        for (int draw = 0; draw < 3; draw++) {
            Crowd crowd = {{12, 10}, 0.3, 1, 10 * i + draw};
            CrowdGallery gallery =
                trained_gallery(crowd, options_for(faced_method_name(i), 0, 0), 24, 3);
            assert_true(crowd_thresholds(&gallery, RATE).search > 0);
            at_first += strangers_named(&gallery) / 3;
            crowd_enrol_people(&gallery, 25, 48, 3);
            grown += strangers_named(&gallery) / 3;
            for (int64_t person = 1; person <= 24; person++)
                faced_index_remove_person(gallery.index, person);
            replaced += strangers_named(&gallery) / 3;
            crowd_gallery_free(&gallery);
        }
        if (fmax(at_first, fmax(grown, replaced)) > TOLERATED)
            fail_msg("%s names %g, %g and %g", faced_method_name(i), at_first, grown, replaced);
    }
}

// Learned from few people, `lda` gathers all others in the middle, whether enrolled or not.
static void two_unseen_people_do_not_catch_the_strangers(void **state) {
    (void)state;
    double named = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        CrowdGallery gallery = trained_gallery(crowd_of(400, draw), options_for("lda", 0, 0), 8, 5);
        crowd_enrol_people(&gallery, 9, 10, 5);
        named += strangers_named(&gallery) / DRAWS;
        crowd_gallery_free(&gallery);
    }
    assert_true(named < TOLERATED);
}

// A hold-out model with half the dimensions would give a threshold that misses many unseen people.
static void vector_methods_name_unseen_people_under_cosine(void **state) {
    (void)state;
    const char *const methods[] = {"pca", "lda", "ica", "lica"};
    for (size_t i = 0; i < FACED_COUNT(methods); i++) {
        double at_first = 0, grown = 0, unseen = 0;
        for (int draw = 0; draw < DRAWS; draw++) {
            Crowd crowd = crowd_of(400, draw);
            FacedError error;
            FacedRecognizer *recognizer = crowd_train(
                &crowd, FACED_METRIC_COSINE, options_for(methods[i], 0, 0), 24, 3, NULL, &error);
            assert_non_null(recognizer);
            CrowdGallery gallery = crowd_gallery_new(crowd, recognizer);
            crowd_enrol_people(&gallery, 1, 24, 3);
            at_first += strangers_named(&gallery) / DRAWS;
            crowd_enrol_people(&gallery, 25, 48, 3);
            unseen +=
                crowd_matched(&gallery, 25, 48, crowd_thresholds(&gallery, RATE).search) / DRAWS;
            grown += strangers_named(&gallery) / DRAWS;
            crowd_gallery_free(&gallery);
        }
        if (fmax(at_first, grown) > TOLERATED || unseen < 0.9)
            fail_msg("%s names %g and %g of strangers, and %g of unseen people", methods[i],
                     at_first, grown, unseen);
    }
}

static void very_few_dimensions_hold_the_rate_under_either_metric(void **state) {
    (void)state;
    for (int i = 0; i < 16; i++) {
        double named = 0;
        for (int draw = 0; draw < DRAWS; draw++) {
            Crowd crowd = crowd_of(32, draw);
            size_t people = i & 1 ? 11 : 150;
            FacedError error;
            CrowdGallery gallery = crowd_gallery_new(
                crowd, crowd_train(&crowd, i & 2 ? FACED_METRIC_COSINE : FACED_METRIC_EUCLIDEAN,
                                   options_for("pca", 1 + i / 4, 0), people, 2, NULL, &error));
            crowd_enrol_people(&gallery, 1, (int64_t)people, 2);
            named += strangers_named(&gallery) / DRAWS;
            crowd_gallery_free(&gallery);
        }
        if (named > TOLERATED)
            fail_msg("case %d names %g", i, named);
    }
}

static void people_who_are_more_alike_tighten_an_old_calibration(void **state) {
    (void)state;
    CrowdGallery gallery = trained_gallery(crowd_of(32, 1), faced_train_options(), 200, 1);
    gallery.crowd.scale = 0.5;
    crowd_enrol_people(&gallery, 201, 800, 1);
    assert_true(strangers_named(&gallery) < TOLERATED);
    assert_true(crowd_matched(&gallery, 201, 300, crowd_thresholds(&gallery, RATE).search) > 0.9);
    crowd_gallery_free(&gallery);
}

static void second_names_and_repeated_images_leave_the_threshold(void **state) {
    (void)state;
    for (int draw = 0; draw < DRAWS; draw++) {
        CrowdGallery gallery = crowd_gallery_new(crowd_of(64, draw), NULL);
        crowd_enrol_people(&gallery, 1, 16, 2);
        double clean = crowd_thresholds(&gallery, RATE).search;
        for (size_t shot = 0; shot < 2; shot++) {
            crowd_enrol(&gallery, 101, 1, 5 + shot);
            crowd_enrol(&gallery, 102, 2, shot);
            crowd_enrol(&gallery, 3, 3, shot);
        }
        assert_near(crowd_thresholds(&gallery, RATE).search, clean, 0.08 * clean);
        crowd_gallery_free(&gallery);
    }
}

static void one_image_under_many_names_gives_no_threshold(void **state) {
    (void)state;
    CrowdGallery gallery = crowd_gallery_new(crowd_of(8, 1), NULL);
    for (int64_t name = 1; name <= 30; name++)
        crowd_enrol(&gallery, name, 1, 0);
    assert_string_equal(crowd_thresholds(&gallery, RATE).status, "none");
    crowd_gallery_free(&gallery);
}

static void people_at_equal_distances_get_a_threshold_under_that(void **state) {
    (void)state;
    CrowdGallery gallery = crowd_gallery_new(crowd_of(40, 1), NULL);
    for (uint8_t person = 0; person < 40; person++) {
        float corner[40] = {0};
        corner[person] = 1;
        FacedError error;
        assert_true(
            faced_index_add(gallery.index, (FacedFaceId){{person}}, person, corner, &error));
    }
    assert_near(crowd_thresholds(&gallery, RATE).search, 0.9 * M_SQRT2, 0.08 * M_SQRT2);
    crowd_gallery_free(&gallery);
}

static void thresholds_are_in_the_units_of_the_features(void **state) {
    (void)state;
    const double scales[] = {1, 1e-12, 1e-5, 1e5, 1e16};
    double first = 0;
    for (size_t i = 0; i < FACED_COUNT(scales); i++) {
        CrowdGallery gallery = crowd_gallery_new((Crowd){{32, 1}, 0.3, scales[i], 1}, NULL);
        crowd_enrol_people(&gallery, 1, 20, 2);
        double threshold = crowd_thresholds(&gallery, RATE).search / scales[i];
        first = i ? first : threshold;
        assert_true(threshold > 0);
        assert_near(threshold, first, 1e-3 * first);
        crowd_gallery_free(&gallery);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quantile_never_falls_as_the_rate_grows),
        cmocka_unit_test(the_score_is_a_half_at_the_threshold),
        cmocka_unit_test(model_0_holds_the_rate_and_still_names_people),
        cmocka_unit_test(a_large_gallery_is_measured_and_not_merely_safe),
        cmocka_unit_test(a_group_holds_the_rate_and_a_small_one_names_more),
        cmocka_unit_test(a_small_group_counts_as_newcomers),
        cmocka_unit_test(too_few_people_name_no_one_and_say_why),
        cmocka_unit_test(every_method_holds_the_rate_also_after_the_people_change),
        cmocka_unit_test(two_unseen_people_do_not_catch_the_strangers),
        cmocka_unit_test(vector_methods_name_unseen_people_under_cosine),
        cmocka_unit_test(very_few_dimensions_hold_the_rate_under_either_metric),
        cmocka_unit_test(people_who_are_more_alike_tighten_an_old_calibration),
        cmocka_unit_test(second_names_and_repeated_images_leave_the_threshold),
        cmocka_unit_test(one_image_under_many_names_gives_no_threshold),
        cmocka_unit_test(people_at_equal_distances_get_a_threshold_under_that),
        cmocka_unit_test(thresholds_are_in_the_units_of_the_features),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
