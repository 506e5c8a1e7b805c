// Filter and refine. A kernel prunes a tile of faces by the lower bound of codes.c, one slice after
// another. The few faces that survive are measured in floats, and only those distances are ranked.
#include "core/search/scan.h"

#include <math.h>
#include <stdatomic.h>

enum {
    QUEUE = 8, // a survivor's floats are fetched while this many before it are measured
    PREFETCH_BYTES = 512,
    FEW_FACES = 256, // in a group, which are measured without their codes
};

const FacedKernel *const faced_kernels[] = {
#ifdef __x86_64__
    &faced_kernel_avx512,
    &faced_kernel_avx2,
#elif defined(__aarch64__)
    &faced_kernel_dotprod,
    &faced_kernel_neon,
#endif
    &faced_kernel_portable,
    NULL,
};

const FacedKernel *faced_kernel_choose(const char *name, FacedError *error) {
    for (const FacedKernel *const *kernel = faced_kernels; *kernel; kernel++)
        if ((!name || strcmp(name, (*kernel)->name) == 0) && (*kernel)->runs_here())
            return *kernel;
    faced_error_set(error, FACED_INVALID, "invalid_kernel",
                    "This CPU runs no search kernel called \"%.40s\". Choose avx512 or avx2 on "
                    "x86-64, dotprod or neon on ARM64, or portable, or leave the choice out to get "
                    "the best.",
                    name);
    return NULL;
}

FacedSearch faced_search_start(const FacedKernel *kernel, const float *query, FacedNeighbour *best,
                               size_t wanted) {
    return (FacedSearch){.kernel = kernel,
                         .query = query,
                         .best = best,
                         .wanted = wanted,
                         .radius = INFINITY,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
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
            if (!faced_codes_allow(&last_slice[block], face, sum, reach))
                continue;
            faced_prefetch(segment->features + slot * segment->dimensions, PREFETCH_BYTES);
            if (queued >= QUEUE)
                measure(segment, queue[queued % QUEUE], search);
            queue[queued++ % QUEUE] = slot;
        }
    for (size_t i = 0; i < FACED_MIN(queued, QUEUE); i++)
        measure(segment, queue[i], search);
}

_Static_assert(FACED_WORD_BITS == 2 * FACED_BLOCK, "a word of a bitmap covers two blocks");

// Marks the faces that a search is among, in `blocks` blocks from `first`, with bits from `shift`.
static void mark_faces(uint32_t *masks, const FacedSegment *segment, size_t first, size_t blocks,
                       const FacedBitmap *among, int shift) {
    if (!among) {
        const size_t faces = FACED_MIN(segment->count - first * FACED_BLOCK, blocks * FACED_BLOCK);
        for (size_t block = 0; block < faces / FACED_BLOCK; block++)
            masks[block] |= 0xffffU << shift;
        if (faces % FACED_BLOCK)
            masks[blocks - 1] |= ((1U << faces % FACED_BLOCK) - 1) << shift;
        return;
    }
    const size_t start = segment->first + first * FACED_BLOCK;
    for (size_t i = faced_bitmap_seek(among, start); i < among->word_count; i++) {
        const size_t block = (among->words[i].first - start) / FACED_BLOCK;
        if (block >= blocks)
            break;
        masks[block] |= (among->words[i].bits & 0xffff) << shift;
        masks[block + 1] |= among->words[i].bits >> FACED_BLOCK << shift;
    }
}

// The blocks with a face to search start live.
static void start_tile(FacedTile *tile, const FacedSegment *segment, size_t first, size_t blocks,
                       FacedSearch *const *searches, int count) {
    memset(tile->masks, 0, blocks * sizeof *tile->masks);
    for (int i = 0; i < count; i++)
        mark_faces(tile->masks, segment, first, blocks, searches[i]->among, i * FACED_BLOCK);
    size_t live = 0;
    for (size_t block = 0; block < blocks; block++) {
        const uint32_t mask = tile->masks[block];
        tile->live[live] = (uint16_t)block;
        tile->masks[live] = mask;
        live += mask != 0;
    }
    tile->queries = count;
    tile->count = live;
    tile->fresh = true;
}

static void scan_tile(const FacedSegment *segment, size_t first, size_t blocks,
                      FacedSearch *const *searches, int count) {
    FacedTile tile;
    start_tile(&tile, segment, first, blocks, searches, count);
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

// For faces that have no codes, or that are too few to be worth coding the query.
static void measure_all(const FacedSegment *segment, FacedSearch *search) {
    const FacedBitmap *among = search->among;
    if (!among) {
        for (size_t slot = 0; slot < segment->count; slot++)
            measure(segment, slot, search);
        return;
    }
    for (size_t i = faced_bitmap_seek(among, segment->first);
         i < among->word_count && among->words[i].first < segment->first + segment->count; i++)
        for (uint32_t bits = among->words[i].bits; bits; bits &= bits - 1)
            measure(segment, among->words[i].first - segment->first + __builtin_ctz(bits), search);
}

void faced_scan_segment(const FacedSegment *segment, FacedSearch *const *searches, size_t count) {
    const FacedBitmap *among = count == 1 ? searches[0]->among : NULL;
    if (!segment->slices || (among && among->count <= FEW_FACES)) {
        for (size_t i = 0; i < count; i++)
            measure_all(segment, searches[i]);
        return;
    }
    size_t blocks = faced_divide_up(segment->count, FACED_BLOCK);
    size_t each = FACED_TILE_BLOCKS / (count > 1 ? FACED_TILE_QUERIES : 1);
    for (size_t first = 0; first < blocks; first += each)
        for (size_t i = 0; i < count; i += FACED_TILE_QUERIES)
            scan_tile(segment, first, FACED_MIN(each, blocks - first), searches + i,
                      (int)FACED_MIN(FACED_TILE_QUERIES, count - i));
}
