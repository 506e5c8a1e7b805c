// Shares the passes over a large gallery between searches, and between cores. Thread-safe, while
// the gallery does not change under a search.
#pragma once

#include "core/search/gallery.h"
#include "core/search/scan.h"

typedef struct FacedSweep FacedSweep;

// `pool` and `busy` are as in FacedIndexOptions. NULL if memory ran out.
FacedSweep *faced_sweep_new(const FacedGallery *gallery, FacedPool *pool, const _Atomic int *busy);
// No search may be running.
void faced_sweep_free(FacedSweep *sweep);
// Returns once every segment has been scanned for this search.
void faced_sweep_search(FacedSweep *sweep, FacedSearch *search);
