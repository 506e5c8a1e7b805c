// Searches one segment. Several threads may scan different segments for the same search at once.
#pragma once

#include "core/search/bitmap.h"
#include "core/search/kernel.h"
#include "core/search/storage.h"

#include <pthread.h>

// A search under way. It borrows what it points to.
typedef struct {
    const FacedKernel *kernel;
    const float *query;
    const FacedBitmap *among; // the faces to search; NULL for all
    FacedNeighbour *best;     // the nearest people so far, in order
    size_t wanted, found;
    _Atomic float radius; // no face beyond it can enter `best`; it only shrinks
    pthread_mutex_t lock; // guards `best` and `found`
} FacedSearch;

// Those for this architecture, best first, and then NULL.
extern const FacedKernel *const faced_kernels[];
// The best that this CPU runs, if `name` is NULL.
const FacedKernel *faced_kernel_choose(const char *name, FacedError *error);
// `best` has room for `wanted` people, at least 1. There is nothing to free.
FacedSearch faced_search_start(const FacedKernel *kernel, const float *query, FacedNeighbour *best,
                               size_t wanted);
// Enters a face among the best, if it is near enough and its person has no nearer one.
void faced_search_consider(FacedSearch *search, const FacedNeighbour *face);
// Considers, for each of the searches, every face of the segment that could enter.
void faced_scan_segment(const FacedSegment *segment, FacedSearch *const *searches, size_t count);
