// A cursor circles the segments. A search boards wherever the cursor is and rides one full circle.
// In each turn a thread takes the segment under the cursor and scans it for all who are on board,
// so that it is read from memory once and then from the cache. Turns are taken by the callers
// themselves, and by the pool's helpers while cores are idle.
//
// In a long pass no more threads take turns than there are cores, and other callers sleep on board.
// Otherwise most callers would be waiting for a core to board with, and passes would run empty.
//
// One lock guards everything here, and is let go during a scan. A rider lives on its caller's
// stack, and its caller stays until the last scan for it is done.
#include "core/search/sweep.h"

#include "core/base/common.h"

#include <limits.h>
#include <stdlib.h>

enum {
    SEATS = 64,
    // The blocks that make a thread worth waking. With too few for two, searches share nothing.
    BLOCKS_PER_THREAD = 2048,
    // Below this, sleeping and waking cost more than fuller passes save.
    LONG_PASS_BLOCKS = 48 << 10,
};

typedef struct {
    FacedSweep *sweep;
    FacedSearch *search;
    size_t untaken, unfinished; // segments
    int most_scanners;
    pthread_cond_t woken; // when it is finished, or may take turns
} Rider;

struct FacedSweep {
    const FacedGallery *gallery;
    pthread_mutex_t lock;
    Rider *riders[SEATS]; // those with segments still untaken
    size_t rider_count, cursor;
    int scanners; // threads that are taking turns
    FacedPool *pool;
    const _Atomic int *busy;
};

FacedSweep *faced_sweep_new(const FacedGallery *gallery, FacedPool *pool, const _Atomic int *busy) {
    FacedSweep *sweep = malloc(sizeof *sweep);
    if (sweep)
        *sweep = (FacedSweep){
            .gallery = gallery, .lock = PTHREAD_MUTEX_INITIALIZER, .pool = pool, .busy = busy};
    return sweep;
}

void faced_sweep_free(FacedSweep *sweep) {
    if (!sweep)
        return;
    pthread_mutex_destroy(&sweep->lock);
    free(sweep);
}

static void take_turn(FacedSweep *sweep) {
    const FacedSegment *segment =
        &sweep->gallery->segments[sweep->cursor++ % sweep->gallery->segment_count];
    Rider *served[SEATS];
    FacedSearch *searches[SEATS];
    size_t count = sweep->rider_count;
    sweep->rider_count = 0;
    for (size_t i = 0; i < count; i++) {
        served[i] = sweep->riders[i];
        searches[i] = served[i]->search;
        if (--served[i]->untaken)
            sweep->riders[sweep->rider_count++] = served[i];
    }
    pthread_mutex_unlock(&sweep->lock);
    faced_scan_segment(segment, searches, count);
    pthread_mutex_lock(&sweep->lock);
    for (size_t i = 0; i < count; i++)
        if (!--served[i]->unfinished)
            pthread_cond_signal(&served[i]->woken);
}

static bool may_take_turns(const Rider *rider) {
    return rider->untaken && rider->sweep->scanners < rider->most_scanners;
}

static void take_turns(void *context, size_t thread) {
    (void)thread;
    const Rider *rider = context;
    FacedSweep *sweep = rider->sweep;
    pthread_mutex_lock(&sweep->lock);
    if (may_take_turns(rider)) {
        sweep->scanners++;
        while (rider->untaken)
            take_turn(sweep);
        sweep->scanners--;
        for (size_t i = 0; i < sweep->rider_count; i++)
            pthread_cond_signal(&sweep->riders[i]->woken);
    }
    pthread_mutex_unlock(&sweep->lock);
}

static size_t free_threads(const FacedSweep *sweep) {
    const int threads = faced_pool_size(sweep->pool) - (sweep->busy ? *sweep->busy : 0);
    return FACED_MAX(threads, 1);
}

static void ride(FacedSweep *sweep, FacedSearch *search, size_t blocks) {
    size_t segments = sweep->gallery->segment_count;
    const int most_scanners =
        sweep->pool && blocks >= LONG_PASS_BLOCKS ? faced_pool_cores(sweep->pool) : INT_MAX;
    Rider rider = {sweep, search, segments, segments, most_scanners, PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&sweep->lock);
    while (sweep->rider_count == SEATS)
        take_turn(sweep);
    // Alone, start with the small segments, which narrow the radius cheaply.
    if (!sweep->rider_count)
        sweep->cursor = 0;
    sweep->riders[sweep->rider_count++] = &rider;
    while (rider.unfinished) {
        if (!may_take_turns(&rider)) {
            pthread_cond_wait(&rider.woken, &sweep->lock);
            continue;
        }
        pthread_mutex_unlock(&sweep->lock);
        faced_pool_run(sweep->pool, FACED_MIN(free_threads(sweep), blocks / BLOCKS_PER_THREAD),
                       take_turns, &rider);
        pthread_mutex_lock(&sweep->lock);
    }
    pthread_mutex_unlock(&sweep->lock);
    pthread_cond_destroy(&rider.woken);
}

void faced_sweep_search(FacedSweep *sweep, FacedSearch *search) {
    const FacedGallery *gallery = sweep->gallery;
    size_t blocks = gallery->count / FACED_BLOCK * faced_stages(gallery->dimensions);
    if (blocks >= 2 * BLOCKS_PER_THREAD) {
        ride(sweep, search, blocks);
        return;
    }
    for (size_t i = 0; i < gallery->segment_count; i++)
        faced_scan_segment(&gallery->segments[i], &search, 1);
}
