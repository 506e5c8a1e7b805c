// The index, through its interface.
#include "core/base/common.h"
#include "tests/unit/support/plain_gallery.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void kernel_is_exact(const char *kernel, uint64_t first_seed) {
    FacedError error;
    FacedIndex *index = faced_index_new(1, &(FacedIndexOptions){.kernel = kernel}, &error);
    if (!index) {
        print_message("%s\n", error.message);
        skip();
    }
    assert_string_equal(faced_index_kernel(index), kernel);
    faced_index_free(index);
    assert_true(kernel_agrees_with_plain_scan(kernel, first_seed, 66));
}

static void portable_kernel_is_exact(void **state) {
    (void)state;
    kernel_is_exact("portable", 0);
}

static void vector_kernel_is_exact(void **state) {
    (void)state;
#ifdef __aarch64__
    kernel_is_exact("neon", 66);
#else
    kernel_is_exact("avx2", 66);
#endif
}

static PlainGallery filled(size_t faces, size_t dimensions, FeatureKind kind, FacedPool *pool) {
    PlainGallery gallery =
        plain_gallery_new(dimensions, kind, faces, (FacedIndexOptions){.pool = pool}, faces);
    while (gallery.count < faces) {
        plain_gallery_add(&gallery);
        plain_gallery_regroup(&gallery);
    }
    return gallery;
}

static void assert_agrees(PlainGallery *gallery, size_t queries) {
    for (size_t i = 0; i < queries; i++) {
        float *query = plain_gallery_query(gallery);
        assert_true(plain_gallery_agrees(gallery, query, i % 2 ? 10 : 1));
        free(query);
    }
}

static void wide_features_are_exact(void **state) {
    (void)state;
    static const size_t widths[] = {896, 16001};
    for (size_t i = 0; i < FACED_COUNT(widths); i++) {
        PlainGallery gallery = filled(600, widths[i], FEATURES_DECAYING, NULL);
        for (int change = 0; change < 50; change++)
            plain_gallery_change(&gallery);
        assert_agrees(&gallery, 12);
        plain_gallery_free(&gallery);
    }
}

static void a_drained_index_fills_again(void **state) {
    (void)state;
    PlainGallery gallery = filled(3000, 20, FEATURES_NORMAL, NULL);
    while (gallery.count)
        plain_gallery_change(&gallery);
    assert_int_equal(faced_index_people(gallery.index), 0);
    assert_agrees(&gallery, 2);
    gallery.kind = FEATURES_FAR;
    while (gallery.count < 1500)
        plain_gallery_add(&gallery);
    assert_agrees(&gallery, 10);
    plain_gallery_free(&gallery);
}

static void reading_visits_every_face_once(void **state) {
    (void)state;
    PlainGallery gallery = filled(700, 3, FEATURES_NORMAL, NULL);
    for (int change = 0; change < 100; change++)
        plain_gallery_change(&gallery);
    bool seen[700] = {0};
    for (size_t position = 0; position < gallery.count; position++) {
        float features[3];
        int64_t person = faced_index_read(gallery.index, position, features);
        size_t i = 0;
        while (i < gallery.count && (seen[i] || gallery.faces[i].person != person ||
                                     faced_distance(features, gallery.faces[i].features, 3) > 0))
            i++;
        assert_true(i < gallery.count);
        seen[i] = true;
    }
    plain_gallery_free(&gallery);
}

// Deleting a large person oldest first takes linear time only if this holds.
static void a_persons_oldest_face_stays_first(void **state) {
    (void)state;
    FacedError error;
    FacedIndex *index = faced_index_new(1, NULL, &error);
    for (uint8_t i = 0; i < 200; i++)
        assert_true(faced_index_add(index, (FacedFaceId){{i}}, 1 + i % 2, &(float){i}, &error));
    for (uint8_t i = 0; i < 200; i++) {
        FacedFaceCursor first = {0};
        assert_true(faced_index_next_face(index, 1 + i % 2, &first));
        assert_int_equal(first.id.bytes[0], i);
        faced_index_remove_face(index, first.id, 1 + i % 2);
    }
    faced_index_free(index);
}

// Each group has one face, so a removal that moves it needs the room that its group already has.
static void thousands_of_groups_follow_their_faces(void **state) {
    (void)state;
    enum { PEOPLE = 3000, EACH = 3 };
    FacedError error;
    FacedIndex *index = faced_index_new(1, NULL, &error);
    for (int64_t person = 0; person < PEOPLE; person++) {
        const int64_t groups[EACH] = {1 + person, INT64_MAX - person, INT64_MAX / 2};
        assert_true(faced_index_set_groups(index, person, groups, EACH, &error));
        assert_true(faced_index_add(index, (FacedFaceId){{0}}, person, &(float){person}, &error));
    }
    for (int64_t person = 0; person < PEOPLE; person += 2)
        faced_index_remove_person(index, person);
    assert_int_equal(faced_index_group_people(index, INT64_MAX / 2), PEOPLE / 2);
    for (int64_t person = 0; person < PEOPLE; person++) {
        FacedNeighbour best[2];
        const size_t found =
            faced_index_search_group(index, INT64_MAX - person, &(float){0}, INFINITY, 2, best);
        assert_int_equal(found, person % 2);
        assert_true(!found || best->person == person);
    }
    // A face at the radius counts.
    FacedNeighbour best[5];
    assert_int_equal(faced_index_search_group(index, INT64_MAX / 2, &(float){0}, 5, 5, best), 3);
    faced_index_free(index);
}

enum { SEARCHERS = 6, SHARED_WANTED = 5 };

typedef struct {
    const FacedIndex *index;
    const float *query;
    int64_t group;
    pthread_barrier_t *start;
    pthread_t thread;
    FacedNeighbour best[SHARED_WANTED];
    size_t found;
} Searcher;

static void *search(void *context) {
    Searcher *searcher = context;
    if (searcher->start)
        pthread_barrier_wait(searcher->start);
    searcher->found = faced_index_search_group(searcher->index, searcher->group, searcher->query,
                                               INFINITY, SHARED_WANTED, searcher->best);
    return NULL;
}

static void assert_same_answer_alone(const Searcher *crowded) {
    Searcher alone = {.index = crowded->index, .query = crowded->query, .group = crowded->group};
    search(&alone);
    assert_int_equal(crowded->found, SHARED_WANTED);
    for (size_t i = 0; i < SHARED_WANTED; i++)
        assert_memory_equal(&crowded->best[i].face, &alone.best[i].face, sizeof(FacedFaceId));
}

// The gallery is large enough for a shared scan, and for the pool's threads.
static void concurrent_searches_are_exact(void **state) {
    (void)state;
    FacedPool *pool = faced_pool_new(4, &(FacedError){0});
    PlainGallery gallery = filled(270000, 6, FEATURES_NORMAL, pool);
    assert_agrees(&gallery, 2);
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, SEARCHERS);
    Searcher searchers[SEARCHERS];
    for (size_t i = 0; i < SEARCHERS; i++) {
        searchers[i] = (Searcher){.index = gallery.index,
                                  .query = plain_gallery_query(&gallery),
                                  .group = (int64_t)i % PLAIN_GROUPS,
                                  .start = &start};
        assert_int_equal(pthread_create(&searchers[i].thread, NULL, search, &searchers[i]), 0);
    }
    for (size_t i = 0; i < SEARCHERS; i++) {
        pthread_join(searchers[i].thread, NULL);
        assert_same_answer_alone(&searchers[i]);
        free((void *)searchers[i].query);
    }
    pthread_barrier_destroy(&start);
    plain_gallery_free(&gallery);
    faced_pool_free(pool);
}

static void distance_matches_double_precision(void **state) {
    (void)state;
    FacedRandom random = {1};
    float a[300], b[300];
    for (size_t dimensions = 1; dimensions <= FACED_COUNT(a); dimensions++) {
        draw_features(&random, FEATURES_NORMAL, a, dimensions);
        draw_features(&random, FEATURES_NORMAL, b, dimensions);
        double sum = 0;
        for (size_t i = 0; i < dimensions; i++)
            sum += pow((double)a[i] - b[i], 2);
        assert_true(fabs(faced_distance(a, b, dimensions) - sqrt(sum)) <= 1e-6 * sqrt(sum));
    }
}

static void bad_options_are_refused(void **state) {
    (void)state;
    FacedError error;
    assert_null(faced_index_new(8, &(FacedIndexOptions){.kernel = "mmx"}, &error));
    assert_non_null(strstr(error.message, "mmx"));
    assert_null(faced_index_new(0, NULL, &error));
    assert_null(faced_index_new((1 << 20) + 1, NULL, &error));
    assert_string_equal(error.code, "invalid_dimensions");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(portable_kernel_is_exact),
        cmocka_unit_test(vector_kernel_is_exact),
        cmocka_unit_test(wide_features_are_exact),
        cmocka_unit_test(a_drained_index_fills_again),
        cmocka_unit_test(a_persons_oldest_face_stays_first),
        cmocka_unit_test(reading_visits_every_face_once),
        cmocka_unit_test(thousands_of_groups_follow_their_faces),
        cmocka_unit_test(concurrent_searches_are_exact),
        cmocka_unit_test(distance_matches_double_precision),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
