// Shared scans, under kernels that make the searches overlap however few cores there are.
#include "core/search/shared_scan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

#include <cmocka.h>

// More searches than can share a scan, and more segments than searches.
enum { SEARCHES = FACED_MAX_SHARED_SEARCHES + 6, SEGMENTS = 100 };

typedef struct {
    FacedSharedScan *scan;
    FacedSearch search;
    FacedNeighbour best[SEGMENTS];
    pthread_t thread;
} Searcher;

static pthread_barrier_t all_scanning;
static _Thread_local bool must_meet;
static atomic_size_t scans;

// A searcher's first scan waits until every other has begun one.
static void prune_together(FacedTile *tile, const FacedBlock *blocks,
                           const FacedQueryCodes *queries) {
    if (must_meet)
        pthread_barrier_wait(&all_scanning);
    must_meet = false;
    scans += tile->queries;
    faced_kernel_portable.prune(tile, blocks, queries);
}

static atomic_int scanning, most_scanning;

static void prune_slowly(FacedTile *tile, const FacedBlock *blocks,
                         const FacedQueryCodes *queries) {
    const int now = ++scanning;
    for (int most = most_scanning; most < now;)
        atomic_compare_exchange_weak(&most_scanning, &most, now);
    usleep(1);
    scanning--;
    scans += tile->queries;
    faced_kernel_portable.prune(tile, blocks, queries);
}

static void *search(void *context) {
    Searcher *searcher = context;
    must_meet = true;
    faced_shared_scan_run(searcher->scan, &searcher->search);
    return NULL;
}

// Segment n holds person n alone, at n.
static void fill_segments(FacedSegment *segments) {
    static FacedBlock blocks[SEGMENTS];
    static FacedRecord records[SEGMENTS];
    static float features[SEGMENTS];
    static FacedQuantiser quantiser = {.weight = {1}, .inverse = {1}, .width = 1};
    for (size_t i = 0; i < SEGMENTS; i++) {
        records[i].person = (int64_t)i;
        features[i] = (float)i;
        faced_codes_write(&blocks[i], 1, 0, &quantiser, 1, &features[i]);
        segments[i] = (FacedSegment){.dimensions = 1,
                                     .count = 1,
                                     .capacity = FACED_BLOCK,
                                     .slices = 1,
                                     .blocks = &blocks[i],
                                     .quantisers = &quantiser,
                                     .records = &records[i],
                                     .features = &features[i]};
    }
}

static void assert_each_meets_each_segment_once(size_t count, const FacedKernel *kernel,
                                                FacedPool *pool) {
    static const float origin = 0;
    static Searcher searchers[SEARCHES];
    FacedSegment segments[SEGMENTS];
    fill_segments(segments);
    // It claims to be large, since small indexes are not shared.
    FacedStorage storage = {1, 1 << 24, segments, SEGMENTS};
    FacedSharedScan scan = {&storage, pool, .lock = PTHREAD_MUTEX_INITIALIZER};
    scans = 0;
    for (Searcher *one = searchers; one < searchers + count; one++) {
        *one = (Searcher){.scan = &scan,
                          .search = faced_search_start(kernel, &origin, one->best, SEGMENTS)};
        assert_int_equal(pthread_create(&one->thread, NULL, search, one), 0);
    }
    for (Searcher *one = searchers; one < searchers + count; one++) {
        pthread_join(one->thread, NULL);
        assert_int_equal(one->search.found, SEGMENTS);
        for (size_t i = 0; i < SEGMENTS; i++)
            assert_int_equal(one->best[i].person, i);
    }
    assert_int_equal(scans, count * SEGMENTS);
}

static void more_searches_than_can_share_are_served(void **state) {
    (void)state;
    pthread_barrier_init(&all_scanning, NULL, SEARCHES);
    assert_each_meets_each_segment_once(SEARCHES, &(FacedKernel){.prune = prune_together}, NULL);
    pthread_barrier_destroy(&all_scanning);
}

static void no_more_threads_scan_than_there_are_cores(void **state) {
    (void)state;
    for (int cores = 1; cores <= 3; cores++) {
        FacedPool *pool = faced_pool_new(cores, &(FacedError){0});
        most_scanning = 0;
        assert_each_meets_each_segment_once(12, &(FacedKernel){.prune = prune_slowly}, pool);
        assert_in_range(most_scanning, 1, cores);
        faced_pool_free(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(more_searches_than_can_share_are_served),
                                       cmocka_unit_test(no_more_threads_scan_than_there_are_cores)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
