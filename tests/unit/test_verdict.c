#include "core/decide/verdict.h"
#include "tests/unit/support/stacks.h"
#include "tests/unit/support/two_kinds.h"

#include <math.h>
#include <string.h>

enum { SIZE = TWO_KINDS_DIMENSIONS, STRANGER = 1000000 };

static FacedStatistics *statistics;
static FacedError error;

static int read_statistics(void **state) {
    (void)state;
    FacedBuffer file = two_kinds_file();
    statistics = faced_statistics_read(faced_buffer_bytes(&file), &error);
    faced_buffer_free(&file);
    return !statistics;
}

static int free_statistics(void **state) {
    (void)state;
    faced_statistics_free(statistics);
    return 0;
}

static FacedRule rule_at(double rate) {
    return faced_statistical_rule(statistics, SIZE, 1, rate);
}

static void enrol(FacedIndex *gallery, Kind kind, int64_t name, uint64_t person,
                  FacedRandom *random) {
    float features[SIZE];
    two_kinds_face(kind, person, random, features);
    FacedFaceId id = {0};
    memcpy(id.bytes, &(size_t){faced_index_faces(gallery)}, sizeof(size_t));
    assert_true(faced_index_add(gallery, id, name, features, &error));
}

// Two faces each of the people from 1 on.
static FacedIndex *gallery_of(Kind kind, int people, FacedRandom *random) {
    FacedIndex *gallery = faced_index_new(SIZE, NULL, &error);
    assert_non_null(gallery);
    for (int i = 0; i < 2 * people; i++)
        enrol(gallery, kind, 1 + i / 2, 1 + i / 2, random);
    return gallery;
}

static FacedIdentification identify(const FacedIndex *gallery, const float *features, float length,
                                    size_t wanted) {
    const FacedRule rule = rule_at(0.01);
    const FacedProbe probe = {
        features, faced_quality_of(faced_recognisability(statistics, features, length), length)};
    FacedIdentification found;
    assert_true(faced_identify(&rule, gallery, &probe, wanted, &found, &error));
    return found;
}

static FacedIdentification identify_person(const FacedIndex *gallery, Kind kind, uint64_t person,
                                           FacedRandom *random) {
    float features[SIZE];
    two_kinds_face(kind, person, random, features);
    return identify(gallery, features, 0, 1);
}

static void strangers_of_each_kind_have_standard_scores_of_about_one(void **state) {
    (void)state;
    enum { PAIRS = 2000 };
    FacedRandom random = {1};
    for (Kind kind = KIND_SPREAD; kind <= KIND_CROWDED; kind++) {
        double sum = 0, squares = 0;
        for (uint64_t pair = 0; pair < PAIRS; pair++) {
            float faces[2][SIZE];
            FacedProfile profiles[2];
            two_kinds_face(kind, faced_random_next(&random), &random, faces[0]);
            two_kinds_face(kind, faced_random_next(&random), &random, faces[1]);
            assert_true(faced_profile(statistics, *faces, 2, profiles, &error));
            const double cosine = 1 - pow(faced_distance(faces[0], faces[1], SIZE), 2) / 2;
            const double score = faced_standard_score(&profiles[0], &profiles[1], cosine);
            assert_true(score == faced_standard_score(&profiles[1], &profiles[0], cosine));
            sum += score;
            squares += score * score;
        }
        assert_near(sum / PAIRS, 0, 0.1);
        // Unit length flattens the crowded kind along its mean, which its one variance cannot say.
        assert_near(sqrt(squares / PAIRS), kind == KIND_SPREAD ? 1 : 0.8, 0.05);
    }
}

static void each_kind_and_size_names_its_people_and_keeps_the_rate(void **state) {
    (void)state;
    enum { TRIES = 500 };
    FacedRandom random = {2};
    for (Kind kind = KIND_SPREAD; kind <= KIND_CROWDED; kind++)
        for (int people = 1; people <= 256; people *= 4) {
            FacedIndex *gallery = gallery_of(kind, people, &random);
            int strangers = 0, known = 0;
            for (int i = 0; i < TRIES; i++) {
                strangers +=
                    identify_person(gallery, kind, STRANGER + i, &random).verdict == FACED_NAMED;
                const FacedIdentification own =
                    identify_person(gallery, kind, 1 + i % people, &random);
                known +=
                    own.verdict == FACED_NAMED && own.matches->nearest.person == 1 + i % people;
            }
            assert_in_range(strangers, 0, TRIES / 100);
            assert_in_range(known, TRIES * 95 / 100, TRIES);
            faced_index_free(gallery);
        }
}

static FacedIdentification identify_in(const FacedRule *rule, const FacedIndex *gallery,
                                       int64_t group, const float *features) {
    FacedIdentification found;
    assert_true(faced_identify_in_group(rule, gallery, group, &(FacedProbe){.features = features},
                                        3, &found, &error));
    return found;
}

static void a_group_is_judged_as_a_gallery_of_its_size(void **state) {
    (void)state;
    enum { PEOPLE = 300, MEMBERS = 10 };
    FacedRandom random = {4};
    FacedIndex *all = gallery_of(KIND_SPREAD, PEOPLE, &(FacedRandom){5});
    FacedIndex *few = gallery_of(KIND_SPREAD, MEMBERS, &(FacedRandom){5});
    for (int64_t person = 1; person <= MEMBERS; person++)
        assert_true(faced_index_set_groups(all, person, &(int64_t){7}, 1, &error));
    const FacedRule rule = faced_statistical_rule(statistics, SIZE, PEOPLE, 0.01);
    const FacedRule own = faced_statistical_rule(statistics, SIZE, MEMBERS, 0.01);
    assert_near(faced_group_threshold(&rule, all, 7), own.thresholds.search, 0);
    assert_near(faced_group_threshold(&rule, all, 0), rule.thresholds.search, 0);
    for (int person = 1; person <= PEOPLE; person++) {
        float features[SIZE];
        two_kinds_face(KIND_SPREAD, person, &random, features);
        const FacedIdentification found = identify_in(&rule, all, 7, features);
        const FacedIdentification alone = identify_in(&own, few, 0, features);
        assert_int_equal(found.verdict, person <= MEMBERS ? FACED_NAMED : FACED_STRANGER);
        assert_int_equal(found.matches->nearest.person, alone.matches->nearest.person);
        if (found.verdict == alone.verdict)
            assert_near(found.matches->evidence, alone.matches->evidence, 1e-6);
        const FacedIdentification none = identify_in(&rule, all, 8, features);
        assert_true(none.count == 0 && none.verdict == FACED_STRANGER);
    }
    faced_index_free(all);
    faced_index_free(few);
}

// Person 1 is the group, and person 2 has the same looks.
static void an_enrolled_twin_is_not_taken_for_a_member(void **state) {
    (void)state;
    FacedRandom random = {6};
    float member[SIZE], twin[SIZE];
    two_kinds_face(KIND_SPREAD, 1, &random, member);
    two_kinds_face(KIND_SPREAD, 1, &random, twin);
    FacedIndex *gallery = faced_index_new(SIZE, NULL, &error);
    assert_true(faced_index_set_groups(gallery, 1, &(int64_t){7}, 1, &error));
    assert_true(faced_index_add(gallery, (FacedFaceId){{1}}, 1, member, &error));
    const FacedRule rule = rule_at(0.01);
    assert_int_equal(identify_in(&rule, gallery, 7, twin).verdict, FACED_NAMED);

    assert_true(faced_index_add(gallery, (FacedFaceId){{2}}, 2, twin, &error));
    const FacedIdentification refused = identify_in(&rule, gallery, 7, twin);
    assert_int_equal(refused.verdict, FACED_STRANGER);
    assert_true(refused.count == 1 && refused.matches->evidence < 0);
    assert_int_equal(refused.matches->nearest.person, 1);

    // The member's own photo under another name is no nearer.
    assert_true(faced_index_add(gallery, (FacedFaceId){{0}}, 3, member, &error));
    assert_int_equal(identify_in(&rule, gallery, 7, member).verdict, FACED_NAMED);
    faced_index_free(gallery);
}

// All of these faces share a direction of which the statistics know nothing.
static void the_runners_up_reveal_an_unknown_crowd(void **state) {
    (void)state;
    enum { PEOPLE = 400, TRIES = 300 };
    FacedRandom random = {3};
    FacedIndex *gallery = faced_index_new(SIZE, NULL, &error);
    const FacedRule rule = faced_statistical_rule(statistics, SIZE, PEOPLE, 0.01);
    int named = 0, under_threshold = 0;
    for (int i = 0; i < PEOPLE + TRIES; i++) {
        float features[SIZE];
        two_kinds_face(KIND_CROWDED, faced_random_next(&random), &random, features);
        features[0] = -features[0];
        if (i < PEOPLE) {
            assert_true(faced_index_add(gallery, (FacedFaceId){{i, i >> 8}}, i, features, &error));
            continue;
        }
        const FacedIdentification found = identify(gallery, features, 0, 1);
        named += found.verdict == FACED_NAMED;
        under_threshold += found.matches->nearest.distance < rule.thresholds.search;
    }
    assert_in_range(under_threshold, TRIES * 9 / 10, TRIES);
    assert_in_range(named, 0, TRIES / 100);
    faced_index_free(gallery);
}

static void scores_fall_with_rank_and_agree_with_the_verdict(void **state) {
    (void)state;
    FacedRandom random = {4};
    FacedIndex *gallery = gallery_of(KIND_CROWDED, 12, &random);
    for (int i = 0; i < 12; i++)
        enrol(gallery, KIND_SPREAD, 1 + (int64_t)faced_random_below(&random, 16), 1 + i / 2,
              &random);
    int seen[FACED_AMBIGUOUS + 1] = {0};
    for (int round = 0; round < 500; round++) {
        float features[SIZE];
        two_kinds_face(round % 2, 1 + faced_random_below(&random, 20), &random, features);
        const float length = 7 + 8 * (float)faced_random_uniform(&random);
        const FacedIdentification all = identify(gallery, features, length, FACED_MAX_MATCHES);
        const FacedIdentification one = identify(gallery, features, length, 1);
        FacedNeighbour nearest[FACED_MAX_MATCHES];
        size_t count;
        assert_true(
            faced_index_search(gallery, features, FACED_MAX_MATCHES, nearest, &count, &error));
        assert_int_equal(all.count, count);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(all.matches[i].nearest.person, nearest[i].person);
            assert_true(i == 0 || all.matches[i].evidence <= all.matches[i - 1].evidence);
        }
        assert_int_equal(all.verdict == FACED_NAMED, all.matches->evidence > 0);
        assert_int_equal(one.verdict, all.verdict);
        assert_near(one.matches->evidence, all.matches->evidence, 1e-3);
        assert_true(length > 8.7f || all.verdict == FACED_LOW_QUALITY);
        seen[all.verdict]++;
    }
    assert_true(seen[FACED_NAMED] && seen[FACED_STRANGER] && seen[FACED_AMBIGUOUS]);
    faced_index_free(gallery);
}

static void crowded_faces_leave_the_others_their_threshold(void **state) {
    (void)state;
    FacedRandom random = {5};
    FacedIndex *plain = gallery_of(KIND_SPREAD, 10, &(FacedRandom){6});
    FacedIndex *mixed = gallery_of(KIND_SPREAD, 10, &(FacedRandom){6});
    for (int i = 0; i < 10; i++) {
        enrol(plain, KIND_SPREAD, 100 + i, 100 + i, &random);
        enrol(mixed, KIND_CROWDED, 100 + i, 100 + i, &random);
    }
    for (uint64_t person = 1; person <= 10; person++) {
        float features[SIZE];
        two_kinds_face(KIND_SPREAD, person, &random, features);
        assert_near(identify(mixed, features, 0, 1).matches->evidence,
                    identify(plain, features, 0, 1).matches->evidence, 0.6);
    }
    faced_index_free(plain);
    faced_index_free(mixed);
}

static void the_largest_group_wins_in_any_order_and_a_tie_has_no_winner(void **state) {
    (void)state;
    enum { PEOPLE = 3, MOST_EACH = 5 };
    const FacedRule rule = rule_at(0.001);
    FacedRandom random = {7};
    for (int round = 0; round < 200; round++) {
        size_t sizes[PEOPLE] = {0}, owners[PEOPLE * MOST_EACH], largest = 0, winners = 0;
        const size_t count = 1 + faced_random_below(&random, PEOPLE * MOST_EACH);
        float features[PEOPLE * MOST_EACH][SIZE];
        for (size_t i = 0; i < count; i++) {
            owners[i] = faced_random_below(&random, PEOPLE);
            two_kinds_face(round % 2, 1 + owners[i], &random, features[i]);
            sizes[owners[i]]++;
            largest = FACED_MAX(largest, sizes[owners[i]]);
        }
        for (size_t person = 0; person < PEOPLE; person++)
            winners += sizes[person] == largest;
        bool belongs[PEOPLE * MOST_EACH];
        assert_true(faced_majority(&rule, *features, count, belongs, &error));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(belongs[i], winners == 1 && sizes[owners[i]] == largest);
    }
}

// Such as an album whose first hundred photos are of someone else.
static void a_majority_counts_wherever_it_lies_among_many(void **state) {
    (void)state;
    enum { COUNT = 300, WRONG = 100 };
    static float features[COUNT][SIZE];
    FacedRandom random = {8};
    for (int i = 0; i < COUNT; i++)
        two_kinds_face(KIND_SPREAD, i < WRONG ? 1 : 2, &random, features[i]);
    const FacedRule rule = rule_at(0.001);
    bool belongs[COUNT];
    assert_true(faced_majority(&rule, *features, COUNT, belongs, &error));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(belongs[i], i >= WRONG);
}

static void a_file_that_is_cut_short_or_not_finite_is_refused(void **state) {
    (void)state;
    FacedBuffer file = two_kinds_file();
    for (size_t size = 0; size < file.size; size++)
        assert_null(faced_statistics_read((FacedBytes){file.data, size}, &error));
    for (size_t at = 20; at < file.size - sizeof(int16_t[2][SIZE]); at += sizeof(float)) {
        FacedBuffer spoilt = two_kinds_file();
        memcpy(spoilt.data + at, &(float){NAN}, sizeof(float));
        assert_null(faced_statistics_read(faced_buffer_bytes(&spoilt), &error));
        faced_buffer_free(&spoilt);
    }
    assert_true(faced_statistics_fit(faced_buffer_bytes(&file), (float[SIZE]){0}, SIZE));
    assert_false(faced_statistics_fit(faced_buffer_bytes(&file), (float[SIZE]){0.01f}, SIZE));
    faced_buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strangers_of_each_kind_have_standard_scores_of_about_one),
        cmocka_unit_test(each_kind_and_size_names_its_people_and_keeps_the_rate),
        cmocka_unit_test(a_group_is_judged_as_a_gallery_of_its_size),
        cmocka_unit_test(an_enrolled_twin_is_not_taken_for_a_member),
        cmocka_unit_test(the_runners_up_reveal_an_unknown_crowd),
        cmocka_unit_test(scores_fall_with_rank_and_agree_with_the_verdict),
        cmocka_unit_test(crowded_faces_leave_the_others_their_threshold),
        cmocka_unit_test(the_largest_group_wins_in_any_order_and_a_tie_has_no_winner),
        cmocka_unit_test(a_majority_counts_wherever_it_lies_among_many),
        cmocka_unit_test(a_file_that_is_cut_short_or_not_finite_is_refused),
    };
    return cmocka_run_group_tests(tests, read_statistics, free_statistics);
}
