// Shared passes, under a kernel that makes the searches overlap however few cores there are.
#include "core/search/sweep.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// More searches than a pass has seats, and more segments than searches.
enum { SEARCHES = 70, SEGMENTS = 100 };

typedef struct {
    FacedSweep *sweep;
    FacedSearch search;
    FacedNeighbour best[SEGMENTS];
    pthread_t thread;
} Searcher;

static pthread_barrier_t all_scanning;
static _Thread_local bool must_meet;
static atomic_size_t scans;

// A searcher's first scan waits until every other has begun one.
static void sift(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probes) {
    if (must_meet)
        pthread_barrier_wait(&all_scanning);
    must_meet = false;
    scans += tile->queries;
    faced_kernel_portable.sift(tile, blocks, probes);
}

static void *search(void *context) {
    Searcher *searcher = context;
    must_meet = true;
    faced_sweep_search(searcher->sweep, &searcher->search);
    return NULL;
}

// Segment n holds person n alone, at n.
static void open_segments(FacedSegment *segments) {
    float zeros[FACED_BLOCK] = {0};
    FacedSegment earlier = {.count = FACED_BLOCK, .features = zeros};
    FacedError error;
    for (size_t i = 0; i < SEGMENTS; i++) {
        assert_true(faced_segment_open(&segments[i], 1, FACED_BLOCK, &earlier, &error));
        faced_segment_write(&segments[i], segments[i].count++, &(float){(float)i});
        segments[i].records[0].person = (int64_t)i;
    }
}

static void each_search_meets_each_segment_once(void **state) {
    (void)state;
    static const FacedKernel kernel = {.sift = sift};
    static const float origin = 0;
    static Searcher searchers[SEARCHES];
    FacedSegment segments[SEGMENTS];
    open_segments(segments);
    // It claims to be large, since small galleries are not shared.
    FacedGallery gallery = {1, 1 << 24, segments, SEGMENTS};
    FacedSweep *sweep = faced_sweep_new(&gallery, NULL, NULL);
    pthread_barrier_init(&all_scanning, NULL, SEARCHES);
    for (Searcher *one = searchers; one < searchers + SEARCHES; one++) {
        *one = (Searcher){.sweep = sweep,
                          .search = {&kernel, &origin, FACED_RANKING(one->best, SEGMENTS)}};
        assert_int_equal(pthread_create(&one->thread, NULL, search, one), 0);
    }
    for (Searcher *one = searchers; one < searchers + SEARCHES; one++) {
        pthread_join(one->thread, NULL);
        assert_int_equal(one->search.ranking.found, SEGMENTS);
        for (size_t i = 0; i < SEGMENTS; i++)
            assert_int_equal(one->best[i].person, i);
    }
    assert_int_equal(scans, SEARCHES * SEGMENTS);
    pthread_barrier_destroy(&all_scanning);
    faced_sweep_free(sweep);
    for (size_t i = 0; i < SEGMENTS; i++)
        faced_segment_close(&segments[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_search_meets_each_segment_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
