// Queries against one segment.
#pragma once

#include "core/search/kernel.h"
#include "core/search/ranking.h"
#include "core/search/segment.h"

typedef struct {
    const FacedKernel *kernel;
    const float *query;
    FacedRanking ranking;
} FacedSearch;

// Offers each ranking every face that can enter it. Several threads may serve one search at once.
void faced_scan_segment(const FacedSegment *segment, FacedSearch *const *searches, size_t count);
