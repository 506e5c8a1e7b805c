// The bound behind the index, face by face. On x86-64 this program's AVX-512 kernel is built over
// SIMDe, which checks its logic on any CPU; `make test-cpus` runs the real one where it can.
#include "core/base/common.h"
#include "core/search/scan.h"
#include "tests/unit/support/plain_gallery.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { FACES = 256, WIDEST = 200 };

static const char *const kernel_names[] = {"avx512", "avx2", "dotprod", "neon", "portable"};

// Returns the second segment, which is the first with codes.
static const FacedSegment *fill(FacedStorage *storage, FacedRandom *random, FeatureKind kind) {
    float features[WIDEST];
    FacedError error;
    while (storage->count < 2 * FACES) {
        draw_features(random, kind, features, storage->dimensions);
        assert_true(faced_storage_push(storage, features, &error));
    }
    return &storage->segments[1];
}

static bool survives(const FacedKernel *kernel, const FacedSegment *segment, size_t slot,
                     const float *query, float radius) {
    static FacedTile tile;
    tile.count = tile.queries = 1;
    tile.reach[0] = faced_codes_reach(radius);
    tile.live[0] = 0;
    tile.masks[0] = 0xffff;
    tile.fresh = true;
    for (size_t slice = 0; slice < segment->slices; slice++) {
        FacedQueryCodes coded;
        faced_codes_of_query(&coded, &segment->quantisers[slice], query);
        const FacedBlock *blocks = segment->blocks + slice * segment->capacity / FACED_BLOCK;
        kernel->prune(&tile, blocks + slot / FACED_BLOCK, &coded);
        if (!tile.count || !(tile.masks[0] >> slot % FACED_BLOCK & 1))
            return false;
    }
    return true;
}

// Of the faces, how many outlast a radius of `share` times their own distance from a query.
static size_t survivors(const FacedKernel *kernel, size_t dimensions, FeatureKind kind, float share,
                        bool near) {
    FacedRandom random = {dimensions * FEATURE_KINDS + kind};
    FacedStorage storage = {.dimensions = dimensions};
    const FacedSegment *segment = fill(&storage, &random, kind);
    size_t count = 0;
    for (size_t slot = 0; slot < FACES; slot++) {
        const float *face = segment->features + slot * dimensions;
        float query[WIDEST], away = near ? 1 / (float)(1U << slot % 32) : 1;
        draw_features(&random, kind, query, dimensions);
        for (size_t i = 0; i < dimensions; i++)
            query[i] = (1 - away) * face[i] + away * query[i];
        float radius = share * faced_distance(query, face, dimensions);
        count += survives(kernel, segment, slot, query, radius);
    }
    faced_storage_free(&storage);
    return count;
}

// In one dimension the triangle inequality is often an equality, which leaves only the margins.
static void a_face_at_the_radius_is_never_dropped(void **state) {
    (void)state;
    static const size_t widths[] = {1, 2, 5, 64, 65, WIDEST};
    FacedError error;
    for (size_t k = 0; k < FACED_COUNT(kernel_names); k++) {
        const FacedKernel *kernel = faced_kernel_choose(kernel_names[k], &error);
        for (size_t i = 0; kernel && i < FACED_COUNT(widths); i++)
            for (FeatureKind kind = 0; kind < FEATURE_KINDS; kind++) {
                assert_int_equal(survivors(kernel, widths[i], kind, 1, false), FACES);
                assert_int_equal(survivors(kernel, widths[i], kind, 1, true), FACES);
            }
    }
}

static void faces_well_beyond_the_radius_are_dropped(void **state) {
    (void)state;
    static const FeatureKind kinds[] = {FEATURES_NORMAL, FEATURES_TINY, FEATURES_HUGE,
                                        FEATURES_FAR};
    FacedError error;
    for (size_t k = 0; k < FACED_COUNT(kernel_names); k++) {
        const FacedKernel *kernel = faced_kernel_choose(kernel_names[k], &error);
        for (size_t i = 0; kernel && i < FACED_COUNT(kinds); i++)
            assert_int_equal(survivors(kernel, 128, kinds[i], 0.85F, false), 0);
    }
}

static void scan_storage(const FacedStorage *storage, FacedSearch *const *searches, size_t count) {
    for (size_t i = 0; i < storage->segment_count; i++)
        faced_scan_segment(&storage->segments[i], searches, count);
}

static void check_sharing(const FacedKernel *kernel, FeatureKind kind) {
    enum { SEARCHES = 5, TOP = 4, DIMENSIONS = 130, COUNT = 3000 };
    FacedRandom random = {kind};
    FacedStorage storage = {.dimensions = DIMENSIONS};
    float queries[SEARCHES][DIMENSIONS];
    for (int64_t person = 0; person < COUNT; person++) {
        draw_features(&random, kind, queries[person % 2], DIMENSIONS);
        assert_true(faced_storage_push(&storage, queries[person % 2], &(FacedError){0}));
        FacedSegment *last = &storage.segments[storage.segment_count - 1];
        last->records[last->count - 1].person = person;
        memcpy(&last->records[last->count - 1].face, &person, sizeof person);
    }
    FacedNeighbour shared[SEARCHES][TOP], alone[TOP];
    FacedSearch searches[SEARCHES], *all[SEARCHES];
    for (int i = 0; i < SEARCHES; i++) {
        if (i > 1) // the first two are enrolled
            draw_features(&random, kind, queries[i], DIMENSIONS);
        searches[i] = faced_search_start(kernel, queries[i], shared[i], 1 + i % TOP);
        all[i] = &searches[i];
    }
    scan_storage(&storage, all, SEARCHES);
    for (int i = 0; i < SEARCHES; i++) {
        FacedSearch single = faced_search_start(kernel, queries[i], alone, 1 + i % TOP);
        scan_storage(&storage, &(FacedSearch *){&single}, 1);
        assert_int_equal(searches[i].found, 1 + i % TOP);
        for (int rank = 0; rank <= i % TOP; rank++)
            assert_int_equal(shared[i][rank].person, alone[rank].person);
    }
    faced_storage_free(&storage);
}

static void searches_that_share_a_scan_find_what_each_would_alone(void **state) {
    (void)state;
    for (size_t k = 0; k < FACED_COUNT(kernel_names); k++) {
        const FacedKernel *kernel = faced_kernel_choose(kernel_names[k], &(FacedError){0});
        for (FeatureKind kind = 0; kernel && kind < FEATURE_KINDS; kind++)
            check_sharing(kernel, kind);
    }
}

// On x86-64 that is the emulated one.
static void the_best_kernel_is_exact(void **state) {
    (void)state;
    const FacedKernel *best = faced_kernel_choose(NULL, &(FacedError){0});
    assert_true(kernel_agrees_with_plain_scan(best->name, 132, 22));
}

static size_t nonzero_bytes(const void *memory, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += ((const uint8_t *)memory)[i] != 0;
    return count;
}

static void removed_faces_leave_no_trace(void **state) {
    (void)state;
    FacedStorage storage = {.dimensions = 70};
    FacedRandom random = {1};
    const FacedSegment *segment = fill(&storage, &random, FEATURES_NORMAL);
    size_t quantiser_bytes =
        nonzero_bytes(segment->quantisers, segment->slices * sizeof *segment->quantisers);
    for (size_t position = 0; position < storage.count; position++)
        faced_storage_record(&storage, position)->person = 1;
    while (storage.count > FACES)
        faced_storage_remove(&storage, faced_random_below(&random, storage.count));
    assert_int_equal(nonzero_bytes(segment->blocks, segment->bytes), quantiser_bytes);
    while (storage.count)
        faced_storage_remove(&storage, 0);
    assert_int_equal(storage.segment_count, 1);
    assert_int_equal(nonzero_bytes(storage.segments->blocks, storage.segments->bytes), 0);
    faced_storage_free(&storage);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_face_at_the_radius_is_never_dropped),
        cmocka_unit_test(faces_well_beyond_the_radius_are_dropped),
        cmocka_unit_test(searches_that_share_a_scan_find_what_each_would_alone),
        cmocka_unit_test(the_best_kernel_is_exact),
        cmocka_unit_test(removed_faces_leave_no_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
