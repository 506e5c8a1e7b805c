// A shared circular scan, as databases use for concurrent table scans. A cursor circles the
// segments. A search joins wherever the cursor is, and leaves after one full circle. A thread
// claims the segment under the cursor and scans it for all members, so that it comes from memory
// once and then from the CPU's cache. The callers do this themselves, with any idle pool threads.
//
// In a very large index, no more threads scan than there are cores, and other callers sleep while
// their searches are done for them. Otherwise most callers would be waiting for a core before they
// could even join, and each scan would serve few.
#include "core/search/shared_scan.h"

#include <limits.h>

enum {
    // The blocks that make a thread worth waking. With too few for two, searches share nothing.
    BLOCKS_PER_THREAD = 2048,
    // Below this, sleeping and waking cost more than they save.
    VERY_LARGE_BLOCKS = 48 << 10,
};

// A search that has joined. It lives on its caller's stack, until no segment is unfinished.
typedef struct FacedScanMember {
    FacedSharedScan *scan;
    FacedSearch *search;
    size_t unclaimed, unfinished; // segments
    int most_scanners;
    pthread_cond_t woken; // when it is finished, or a scanner has stopped
} Member;

// Called with the lock held.
static void scan_next_segment(FacedSharedScan *scan) {
    const FacedSegment *segment =
        &scan->storage->segments[scan->cursor++ % scan->storage->segment_count];
    Member *served[FACED_MAX_SHARED_SEARCHES];
    FacedSearch *searches[FACED_MAX_SHARED_SEARCHES];
    size_t count = scan->member_count;
    scan->member_count = 0;
    for (size_t i = 0; i < count; i++) {
        served[i] = scan->members[i];
        searches[i] = served[i]->search;
        if (--served[i]->unclaimed)
            scan->members[scan->member_count++] = served[i];
    }
    pthread_mutex_unlock(&scan->lock);
    faced_scan_segment(segment, searches, count);
    pthread_mutex_lock(&scan->lock);
    for (size_t i = 0; i < count; i++)
        if (!--served[i]->unfinished)
            pthread_cond_signal(&served[i]->woken);
}

static bool may_scan(const Member *member) {
    return member->unclaimed && member->scan->scanners < member->most_scanners;
}

// A pool task: scans for everyone, until all of this member's segments are claimed.
static void scan_for_member(void *context, size_t thread) {
    (void)thread;
    const Member *member = context;
    FacedSharedScan *scan = member->scan;
    pthread_mutex_lock(&scan->lock);
    if (may_scan(member)) {
        scan->scanners++;
        while (member->unclaimed)
            scan_next_segment(scan);
        scan->scanners--;
        for (size_t i = 0; i < scan->member_count; i++)
            pthread_cond_signal(&scan->members[i]->woken);
    }
    pthread_mutex_unlock(&scan->lock);
}

void faced_shared_scan_run(FacedSharedScan *scan, FacedSearch *search) {
    const FacedStorage *storage = scan->storage;
    const size_t segments = storage->segment_count;
    // A word of a group's bitmap covers two blocks.
    const size_t blocks = FACED_MIN(storage->count / FACED_BLOCK,
                                    search->among ? 2 * search->among->word_count : SIZE_MAX) *
                          faced_divide_up(storage->dimensions, FACED_SLICE);
    if (blocks < 2 * BLOCKS_PER_THREAD) {
        for (size_t i = 0; i < segments; i++)
            faced_scan_segment(&storage->segments[i], &search, 1);
        return;
    }
    const int most_scanners =
        scan->pool && blocks >= VERY_LARGE_BLOCKS ? faced_pool_cores(scan->pool) : INT_MAX;
    Member member = {scan, search, segments, segments, most_scanners, PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&scan->lock);
    while (scan->member_count == FACED_MAX_SHARED_SEARCHES)
        scan_next_segment(scan);
    // Alone, start with the small segments, which narrow the radius cheaply.
    if (!scan->member_count)
        scan->cursor = 0;
    scan->members[scan->member_count++] = &member;
    while (member.unfinished) {
        if (!may_scan(&member)) {
            pthread_cond_wait(&member.woken, &scan->lock);
            continue;
        }
        pthread_mutex_unlock(&scan->lock);
        const int idle = faced_pool_size(scan->pool) - (scan->busy ? *scan->busy : 0);
        const size_t threads = FACED_MIN((size_t)FACED_MAX(idle, 1), blocks / BLOCKS_PER_THREAD);
        faced_pool_run(scan->pool, threads, scan_for_member, &member);
        pthread_mutex_lock(&scan->lock);
    }
    pthread_mutex_unlock(&scan->lock);
    pthread_cond_destroy(&member.woken);
}
