// Filter and refine. A kernel prunes a tile of faces by the lower bound of codes.c, one slice after
// another. The few faces that survive are measured in floats, and only those distances are ranked.
#include "core/search/scan.h"

#include <math.h>
#include <stdatomic.h>

enum {
    STREAMS = 4, // a core reads memory faster from several places at once than from one
    QUEUE = 8,   // a survivor's floats are fetched while this many before it are measured
    PREFETCH_BYTES = 512,
};

// Best first.
static const FacedKernel *const kernels[] = {
#ifdef __x86_64__
    &faced_kernel_avx512,
    &faced_kernel_avx2,
#endif
    &faced_kernel_portable,
};

const FacedKernel *faced_kernel_choose(const char *name, FacedError *error) {
    for (size_t i = 0; i < FACED_COUNT(kernels); i++)
        if ((!name || strcmp(name, kernels[i]->name) == 0) && kernels[i]->runs_here())
            return kernels[i];
    faced_error_set(error, FACED_INVALID, "invalid_kernel",
                    "This CPU runs no search kernel called \"%.40s\". Choose avx512, avx2 or "
                    "portable, or leave the choice out to get the best.",
                    name);
    return NULL;
}

FacedSearch faced_search_start(const FacedKernel *kernel, const float *query, FacedNeighbour *best,
                               size_t wanted) {
    return (FacedSearch){kernel, query, best, wanted, 0, INFINITY, PTHREAD_MUTEX_INITIALIZER};
}

// A stale radius is only larger, so it needs no lock.
static float radius_of(const FacedSearch *search) {
    return atomic_load_explicit(&search->radius, memory_order_relaxed);
}

static bool precedes(const FacedNeighbour *a, const FacedNeighbour *b) {
    if (a->distance != b->distance)
        return a->distance < b->distance;
    return memcmp(&a->face, &b->face, sizeof a->face) < 0;
}

void faced_search_consider(FacedSearch *search, const FacedNeighbour *face) {
    FacedNeighbour *best = search->best;
    pthread_mutex_lock(&search->lock);
    // The face competes for its person's place, or else takes a free one, or competes for the last.
    size_t place = 0;
    while (place < search->found && place + 1 < search->wanted &&
           best[place].person != face->person)
        place++;
    if (place == search->found || precedes(face, &best[place])) {
        search->found += place == search->found;
        for (; place > 0 && precedes(face, &best[place - 1]); place--)
            best[place] = best[place - 1];
        best[place] = *face;
        if (search->found == search->wanted)
            atomic_store_explicit(&search->radius, best[search->found - 1].distance,
                                  memory_order_relaxed);
    }
    pthread_mutex_unlock(&search->lock);
}

static void measure(const FacedSegment *segment, size_t slot, FacedSearch *search) {
    const float *features = segment->features + slot * segment->dimensions;
    float radius = radius_of(search);
    float distance = faced_distance_within(search->query, features, segment->dimensions, radius);
    if (distance > radius)
        return;
    const FacedRecord *record = &segment->records[slot];
    faced_search_consider(search, &(FacedNeighbour){record->face, record->person, distance});
}

// The radius shrinks on the way, so each survivor's bound is checked against it once more.
static void measure_survivors(const FacedSegment *segment, size_t first, const FacedTile *tile,
                              int query, FacedSearch *search) {
    const FacedBlock *last_slice =
        segment->blocks + (segment->slices - 1) * (segment->capacity / FACED_BLOCK) + first;
    size_t queue[QUEUE], queued = 0;
    for (size_t i = 0; i < tile->count; i++)
        for (unsigned mask = (uint16_t)(tile->masks[i] >> query * FACED_BLOCK); mask;
             mask &= mask - 1) {
            size_t block = tile->live[i], face = __builtin_ctz(mask);
            size_t slot = (first + block) * FACED_BLOCK + face;
            float sum = tile->sums[block * tile->queries + query][face];
            float reach = faced_codes_reach(radius_of(search));
            if (slot >= segment->count || !faced_codes_allow(&last_slice[block], face, sum, reach))
                continue;
            faced_prefetch(segment->features + slot * segment->dimensions, PREFETCH_BYTES);
            if (queued >= QUEUE)
                measure(segment, queue[queued % QUEUE], search);
            queue[queued++ % QUEUE] = slot;
        }
    for (size_t i = 0; i < FACED_MIN(queued, QUEUE); i++)
        measure(segment, queue[i], search);
}

static void scan_tile(const FacedSegment *segment, size_t first, size_t blocks,
                      FacedSearch *const *searches, int count) {
    FacedTile tile;
    tile.queries = count;
    tile.count = blocks;
    memset(tile.sums, 0, blocks * count * sizeof *tile.sums);
    // All blocks start live, in an order that interleaves the streams.
    size_t run = blocks / STREAMS;
    for (size_t step = 0; step < run; step++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            tile.live[step * STREAMS + stream] = (uint16_t)(stream * run + step);
    for (size_t block = run * STREAMS; block < blocks; block++)
        tile.live[block] = (uint16_t)block;

    const size_t stride = segment->capacity / FACED_BLOCK;
    for (size_t slice = 0; slice < segment->slices && tile.count; slice++) {
        FacedQueryCodes queries[FACED_TILE_QUERIES];
        for (int i = 0; i < count; i++) {
            faced_codes_of_query(&queries[i], &segment->quantisers[slice], searches[i]->query);
            tile.reach[i] = faced_codes_reach(radius_of(searches[i]));
        }
        searches[0]->kernel->prune(&tile, segment->blocks + slice * stride + first, queries);
    }
    for (int i = 0; i < count; i++)
        measure_survivors(segment, first, &tile, i, searches[i]);
}

void faced_scan_segment(const FacedSegment *segment, FacedSearch *const *searches, size_t count) {
    if (!segment->slices) {
        for (size_t i = 0; i < count; i++)
            for (size_t slot = 0; slot < segment->count; slot++)
                measure(segment, slot, searches[i]);
        return;
    }
    size_t blocks = faced_divide_up(segment->count, FACED_BLOCK);
    size_t each = FACED_TILE_BLOCKS / (count > 1 ? FACED_TILE_QUERIES : 1);
    for (size_t first = 0; first < blocks; first += each)
        for (size_t i = 0; i < count; i += FACED_TILE_QUERIES)
            scan_tile(segment, first, FACED_MIN(each, blocks - first), searches + i,
                      (int)FACED_MIN(FACED_TILE_QUERIES, count - i));
}
