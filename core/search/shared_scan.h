// Shares the reading of a large index between concurrent searches, and between cores. Safe on any
// thread, while the storage does not change under a search.
#pragma once

#include "core/search/scan.h"

enum { FACED_MAX_SHARED_SEARCHES = 64 };

// It starts as zeros, but for the first four members. It borrows what those point to.
typedef struct {
    const FacedStorage *storage;
    FacedPool *pool; // this and `busy` are as in FacedIndexOptions
    const _Atomic int *busy;
    pthread_mutex_t lock; // guards the rest, and is released while a segment is scanned
    struct FacedScanMember *members[FACED_MAX_SHARED_SEARCHES]; // with segments still unclaimed
    size_t member_count, cursor;
    int scanners; // threads that are claiming and scanning segments
} FacedSharedScan;

// Returns once every segment has been scanned for this search.
void faced_shared_scan_run(FacedSharedScan *scan, FacedSearch *search);
