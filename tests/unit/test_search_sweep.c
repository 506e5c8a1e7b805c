// Shared passes, under kernels that make the searches overlap however few cores there are.
#include "core/search/sweep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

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
static void sift_together(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probes) {
    if (must_meet)
        pthread_barrier_wait(&all_scanning);
    must_meet = false;
    scans += tile->queries;
    faced_kernel_portable.sift(tile, blocks, probes);
}

static atomic_int scanning, most_scanning;

static void sift_slowly(FacedTile *tile, const FacedBlock *blocks, const FacedProbe *probes) {
    const int now = ++scanning;
    for (int most = most_scanning; most < now;)
        atomic_compare_exchange_weak(&most_scanning, &most, now);
    usleep(1);
    scanning--;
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

static void assert_each_meets_each_segment_once(size_t count, const FacedKernel *kernel,
                                                FacedPool *pool) {
    static const float origin = 0;
    static Searcher searchers[SEARCHES];
    FacedSegment segments[SEGMENTS];
    open_segments(segments);
    // It claims to be large, since small galleries are not shared.
    FacedGallery gallery = {1, 1 << 24, segments, SEGMENTS};
    FacedSweep *sweep = faced_sweep_new(&gallery, pool, NULL);
    scans = 0;
    for (Searcher *one = searchers; one < searchers + count; one++) {
        *one = (Searcher){.sweep = sweep,
                          .search = {kernel, &origin, FACED_RANKING(one->best, SEGMENTS)}};
        assert_int_equal(pthread_create(&one->thread, NULL, search, one), 0);
    }
    for (Searcher *one = searchers; one < searchers + count; one++) {
        pthread_join(one->thread, NULL);
        assert_int_equal(one->search.ranking.found, SEGMENTS);
        for (size_t i = 0; i < SEGMENTS; i++)
            assert_int_equal(one->best[i].person, i);
    }
    assert_int_equal(scans, count * SEGMENTS);
    faced_sweep_free(sweep);
    for (size_t i = 0; i < SEGMENTS; i++)
        faced_segment_close(&segments[i]);
}

static void searches_past_the_seats_are_served(void **state) {
    (void)state;
    pthread_barrier_init(&all_scanning, NULL, SEARCHES);
    assert_each_meets_each_segment_once(SEARCHES, &(FacedKernel){.sift = sift_together}, NULL);
    pthread_barrier_destroy(&all_scanning);
}

static void no_more_threads_scan_than_there_are_cores(void **state) {
    (void)state;
    for (int cores = 1; cores <= 3; cores++) {
        FacedPool *pool = faced_pool_new(cores, &(FacedError){0});
        most_scanning = 0;
        assert_each_meets_each_segment_once(12, &(FacedKernel){.sift = sift_slowly}, pool);
        assert_in_range(most_scanning, 1, cores);
        faced_pool_free(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(searches_past_the_seats_are_served),
                                       cmocka_unit_test(no_more_threads_scan_than_there_are_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
