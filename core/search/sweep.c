// A cursor circles the segments. A search boards wherever the cursor is and rides one full circle.
// In each turn a thread takes the segment under the cursor and scans it for all who are on board,
// so that it is read from memory once and then from the cache. Turns are taken by the callers
// themselves, and by short-lived helper threads while cores are idle.
//
// One lock guards everything here, and is let go during a scan. A rider lives on its caller's
// stack, and its caller stays until the last scan for it is done. Helpers read the gallery only
// for a rider, so never while it may change.
#include "core/search/sweep.h"

#include "core/base/common.h"

#include <stdlib.h>

enum {
    SEATS = 64,
    // The blocks that make a thread worth starting. Below this, searches do not share either.
    BLOCKS_PER_THREAD = 8192,
};

typedef struct {
    FacedSearch *search;
    size_t untaken, unfinished; // segments
    pthread_cond_t finished;
} Rider;

struct FacedSweep {
    const FacedGallery *gallery;
    pthread_mutex_t lock;
    pthread_cond_t helper_left;
    Rider *riders[SEATS]; // those with segments still untaken
    size_t rider_count, cursor;
    int threads, callers, helpers;
    const _Atomic int *busy;
};

FacedSweep *faced_sweep_new(const FacedGallery *gallery, int threads, const _Atomic int *busy) {
    FacedSweep *sweep = malloc(sizeof *sweep);
    if (sweep)
        *sweep = (FacedSweep){.gallery = gallery,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .helper_left = PTHREAD_COND_INITIALIZER,
                              .threads = FACED_MAX(threads, 1),
                              .busy = busy};
    return sweep;
}

void faced_sweep_free(FacedSweep *sweep) {
    if (!sweep)
        return;
    pthread_mutex_lock(&sweep->lock);
    while (sweep->helpers)
        pthread_cond_wait(&sweep->helper_left, &sweep->lock);
    pthread_mutex_unlock(&sweep->lock);
    pthread_mutex_destroy(&sweep->lock);
    pthread_cond_destroy(&sweep->helper_left);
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
            pthread_cond_signal(&served[i]->finished);
}

static int free_threads(const FacedSweep *sweep) {
    int busy = sweep->busy ? *sweep->busy : 0;
    return FACED_MAX(sweep->threads - busy, 1);
}

static void *help(void *context) {
    FacedSweep *sweep = context;
    pthread_mutex_lock(&sweep->lock);
    while (sweep->rider_count && sweep->callers + sweep->helpers <= free_threads(sweep))
        take_turn(sweep);
    sweep->helpers--;
    pthread_cond_signal(&sweep->helper_left);
    pthread_mutex_unlock(&sweep->lock);
    return NULL;
}

// No search waits for a helper to start, or fails because one cannot.
static void start_helpers(FacedSweep *sweep, size_t worthwhile) {
    int threads = free_threads(sweep);
    threads = (int)FACED_MIN((size_t)threads, worthwhile);
    pthread_t thread;
    while (sweep->callers + sweep->helpers < threads &&
           pthread_create(&thread, NULL, help, sweep) == 0) {
        pthread_detach(thread);
        sweep->helpers++;
    }
}

static void ride(FacedSweep *sweep, FacedSearch *search, size_t worthwhile_threads) {
    size_t segments = sweep->gallery->segment_count;
    Rider rider = {search, segments, segments, PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&sweep->lock);
    sweep->callers++;
    while (sweep->rider_count == SEATS)
        take_turn(sweep);
    // Alone, start with the small segments, which narrow the radius cheaply.
    if (!sweep->rider_count)
        sweep->cursor = 0;
    sweep->riders[sweep->rider_count++] = &rider;
    start_helpers(sweep, worthwhile_threads);
    while (rider.untaken)
        take_turn(sweep);
    while (rider.unfinished)
        pthread_cond_wait(&rider.finished, &sweep->lock);
    sweep->callers--;
    pthread_mutex_unlock(&sweep->lock);
    pthread_cond_destroy(&rider.finished);
}

void faced_sweep_search(FacedSweep *sweep, FacedSearch *search) {
    const FacedGallery *gallery = sweep->gallery;
    size_t blocks = gallery->count / FACED_BLOCK * faced_stages(gallery->dimensions);
    if (blocks >= BLOCKS_PER_THREAD) {
        ride(sweep, search, blocks / BLOCKS_PER_THREAD);
        return;
    }
    for (size_t i = 0; i < gallery->segment_count; i++)
        faced_scan_segment(&gallery->segments[i], &search, 1);
}
