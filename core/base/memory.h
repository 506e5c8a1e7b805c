// Memory for large arrays that are read from end to end.
#pragma once

#include "core/base/common.h"

#include <stdlib.h>
#include <sys/mman.h>

// Aligned to a cache line, and for free(). A large block asks for huge pages, which spare it most
// of its page faults and misses of the TLB.
static inline void *faced_allocate_aligned(size_t bytes) {
    enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
    const size_t alignment = bytes < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE;
    void *memory = aligned_alloc(alignment, faced_round_up(bytes, alignment));
    if (memory && alignment == HUGE_PAGE)
        madvise(memory, faced_round_up(bytes, alignment), MADV_HUGEPAGE);
    return memory;
}
