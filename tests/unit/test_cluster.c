#include "core/cluster/cluster.h"
#include "core/cluster/linkage.h"
#include "tests/unit/support/stacks.h"
#include "tests/unit/support/two_kinds.h"

#include <math.h>
#include <string.h>

enum { SIZE = TWO_KINDS_DIMENSIONS, MOST = 1500 };

static FacedStatistics *statistics;
static FacedRule by_statistics;
static FacedError error;

// The faces of the present test.
static float features[MOST][SIZE];
static FacedProbe faces[MOST];
static size_t count, people[MOST], groups[MOST];

static int read_statistics(void **state) {
    (void)state;
    FacedBuffer file = two_kinds_file();
    statistics = faced_statistics_read(faced_buffer_bytes(&file), &error);
    faced_buffer_free(&file);
    if (statistics)
        by_statistics = faced_statistical_rule(statistics, SIZE, 0, 1e-4);
    return !statistics;
}

static int free_statistics(void **state) {
    (void)state;
    faced_statistics_free(statistics);
    return 0;
}

static FacedRule by_threshold(double distance) {
    return (FacedRule){{.search = distance, .pair = distance}, .dimensions = SIZE};
}

// Gives its features, which are zeros.
static float *add(size_t person) {
    assert_true(count < MOST);
    people[count] = person;
    faces[count] = (FacedProbe){.features = features[count]};
    return memset(features[count++], 0, sizeof *features);
}

// So many faces, of people who have from 1 to 5 each, in random order.
static void draw(Kind kind, size_t total, uint64_t seed) {
    FacedRandom random = {seed};
    size_t order[MOST], owners[MOST];
    for (size_t i = 0, person = 1; i < total; person++)
        for (size_t shots = 1 + faced_random_below(&random, 5); shots && i < total; shots--)
            owners[i++] = seed * MOST + person;
    faced_random_permutation(&random, order, total);
    count = 0;
    for (size_t i = 0; i < total; i++)
        two_kinds_face(kind, owners[order[i]], &random, add(owners[order[i]]));
}

static void cluster(FacedRule rule) {
    assert_true(faced_cluster(&rule, faces, count, NULL, groups, &error));
}

static size_t wrong_pairs(void) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            wrong += (groups[i] == groups[j]) != (people[i] == people[j]);
    return wrong;
}

static void finds_the_people_at_any_count(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 2, 8, 9, 129, 256, 257, 513, 800};
    for (size_t i = 0; i < FACED_COUNT(counts); i++) {
        draw(KIND_SPREAD, counts[i], i);
        cluster(by_statistics);
        assert_int_equal(wrong_pairs(), 0);
        cluster(by_threshold(0.7));
        assert_int_equal(wrong_pairs(), 0);
    }
}

static void numbers_groups_by_size_and_then_first_face(void **state) {
    (void)state;
    static const size_t places[] = {5, 1, 7, 2, 7, 2, 1, 2, 9},
                        expected[] = {3, 1, 2, 0, 2, 0, 1, 0, 4};
    count = 0;
    for (size_t i = 0; i < FACED_COUNT(places); i++)
        add(places[i])[places[i]] = 1;
    cluster(by_threshold(1));
    assert_memory_equal(groups, expected, sizeof expected);
}

static void a_pool_changes_nothing(void **state) {
    (void)state;
    // At this threshold many merges are close calls, so any change of order would show.
    const FacedRule rule = by_threshold(0.9);
    draw(KIND_CROWDED, MOST, 1);
    cluster(rule);
    assert_true(wrong_pairs() > 0);
    static size_t shared[MOST];
    FacedPool *pool = faced_pool_new(3, &error);
    assert_true(pool && faced_cluster(&rule, faces, count, pool, shared, &error));
    faced_pool_free(pool);
    assert_memory_equal(groups, shared, sizeof shared);
}

static void statistics_keep_a_crowded_kind_apart(void **state) {
    (void)state;
    draw(KIND_CROWDED, 600, 2);
    cluster(by_threshold(by_statistics.thresholds.search));
    assert_true(wrong_pairs() > 1000);
    cluster(by_statistics);
    assert_int_equal(wrong_pairs(), 0);
}

static void many_photos_and_many_copies_make_one_group(void **state) {
    (void)state;
    FacedRandom random = {3};
    draw(KIND_SPREAD, 100, 3);
    // Bursts of copies, each longer than a list of neighbours.
    while (count + 20 <= MOST) {
        float *photo = add(0);
        two_kinds_face(KIND_SPREAD, 0, &random, photo);
        for (int copy = 1; copy < 20; copy++)
            memcpy(add(0), photo, sizeof *features);
    }
    cluster(by_statistics);
    assert_int_equal(wrong_pairs(), 0);
    cluster(by_threshold(0.7));
    assert_int_equal(wrong_pairs(), 0);
}

static void a_face_between_two_people_does_not_join_them(void **state) {
    (void)state;
    count = 0;
    for (size_t i = 0; i < 10; i++)
        add(i % 2)[1 + i % 2] = 1;
    float *between = add(2);
    between[1] = between[2] = (float)M_SQRT1_2;
    const FacedRule rules[] = {by_statistics, by_threshold(0.9)};
    for (size_t i = 0; i < FACED_COUNT(rules); i++) {
        cluster(rules[i]);
        assert_int_equal(groups[10], 0);
        assert_int_equal(groups[0] + groups[1], 1);
    }
}

static void a_poor_face_needs_a_closer_match_unless_it_is_a_copy(void **state) {
    (void)state;
    count = 0;
    add(0)[1] = 1;
    float *other = add(0);
    other[1] = 0.6f;
    other[2] = 0.8f;
    cluster(by_statistics);
    assert_int_equal(groups[0], groups[1]);
    faces[1].quality = faced_quality_of(-20, 0);
    memcpy(add(0), other, sizeof *features);
    cluster(by_statistics);
    assert_memory_equal(groups, ((size_t[]){1, 0, 0}), 3 * sizeof *groups);
}

static void features_may_lie_anywhere(void **state) {
    (void)state;
    draw(KIND_SPREAD, 300, 4);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < SIZE; j++)
            features[i][j] += 10000;
    cluster(by_threshold(0.7));
    assert_int_equal(wrong_pairs(), 0);
    // Squares of these overflow, and zeros have no direction.
    for (size_t i = 1; i <= 3; i++)
        add(i)[i] = 3e38f;
    add(0);
    cluster(by_threshold(0.7));
    assert_int_equal(wrong_pairs(), 0);
    cluster(by_statistics);
    for (size_t i = 0; i < count - 1; i++)
        assert_int_not_equal(groups[i], groups[count - 1]);
}

static void a_group_keeps_its_centroid_and_spread(void **state) {
    (void)state;
    draw(KIND_SPREAD, 30, 5);
    FacedClusters made;
    assert_true(faced_clusters_start(&made, &by_statistics, faces, count, NULL, &error));
    for (size_t i = count - 1; i > 0; i--)
        faced_clusters_merge(&made, i / 2, i);
    assert_int_equal(faced_clusters_gather(&made), 1);
    assert_int_equal(made.count, 1);
    float mean[SIZE] = {0}, spread = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < SIZE; j++)
            mean[j] += features[i][j] / (float)count;
    for (size_t i = 0; i < count; i++)
        spread += powf(faced_distance(features[i], mean, SIZE), 2) / (float)count;
    assert_true(faced_distance(mean, made.centroids, SIZE) < 1e-5f);
    assert_true(fabsf(made.list->spread - spread) < 1e-5f);
    faced_clusters_free(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_people_at_any_count),
        cmocka_unit_test(numbers_groups_by_size_and_then_first_face),
        cmocka_unit_test(a_pool_changes_nothing),
        cmocka_unit_test(statistics_keep_a_crowded_kind_apart),
        cmocka_unit_test(many_photos_and_many_copies_make_one_group),
        cmocka_unit_test(a_face_between_two_people_does_not_join_them),
        cmocka_unit_test(a_poor_face_needs_a_closer_match_unless_it_is_a_copy),
        cmocka_unit_test(features_may_lie_anywhere),
        cmocka_unit_test(a_group_keeps_its_centroid_and_spread),
    };
    return cmocka_run_group_tests(tests, read_statistics, free_statistics);
}
