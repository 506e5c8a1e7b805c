// The codes of a tile are sifted stage by stage, and the faces that remain are measured in float.
#include "core/search/scan.h"

#include "core/base/common.h"
#include "core/search/distance.h"

enum {
    STREAMS = 4, // a core reads memory faster from several places at once than from one
    QUEUE = 8,   // a survivor's floats are fetched while this many before it are measured
    PREFETCH_BYTES = 512,
};

static void measure(const FacedSegment *segment, size_t slot, FacedSearch *search) {
    float radius = faced_ranking_radius(&search->ranking);
    float distance = faced_distance_within(search->query, faced_segment_features(segment, slot),
                                           segment->dimensions, radius);
    if (distance > radius)
        return;
    const FacedRecord *record = &segment->records[slot];
    faced_ranking_offer(&search->ranking,
                        &(FacedNeighbour){record->face, record->person, distance});
}

static float reach_of(const FacedSearch *search) {
    return faced_codes_reach(faced_ranking_radius(&search->ranking));
}

// The radius shrinks on the way, so each face is checked against it once more.
static void measure_survivors(const FacedSegment *segment, size_t first, const FacedTile *tile,
                              int query, FacedSearch *search) {
    const FacedBlock *last_stage =
        segment->blocks + (segment->stages - 1) * faced_segment_stride(segment) + first;
    size_t queue[QUEUE], queued = 0;
    for (size_t i = 0; i < tile->count; i++)
        for (unsigned lanes = (uint16_t)(tile->lanes[i] >> query * FACED_BLOCK); lanes;
             lanes &= lanes - 1) {
            size_t block = tile->live[i], lane = __builtin_ctz(lanes);
            size_t slot = (first + block) * FACED_BLOCK + lane;
            if (slot >= segment->count ||
                !faced_codes_allow(&last_stage[block], lane,
                                   tile->sums[block * tile->queries + query][lane],
                                   reach_of(search)))
                continue;
            faced_prefetch(faced_segment_features(segment, slot), PREFETCH_BYTES);
            if (queued >= QUEUE)
                measure(segment, queue[queued % QUEUE], search);
            queue[queued++ % QUEUE] = slot;
        }
    for (size_t i = 0; i < FACED_MIN(queued, QUEUE); i++)
        measure(segment, queue[i], search);
}

static void start_tile(FacedTile *tile, size_t blocks, int queries) {
    tile->queries = queries;
    memset(tile->sums, 0, blocks * queries * sizeof *tile->sums);
    size_t run = blocks / STREAMS;
    for (size_t step = 0; step < run; step++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            tile->live[step * STREAMS + stream] = (uint16_t)(stream * run + step);
    for (size_t block = run * STREAMS; block < blocks; block++)
        tile->live[block] = (uint16_t)block;
    tile->count = blocks;
}

static void scan_tile(const FacedSegment *segment, size_t first, size_t blocks,
                      FacedSearch *const *searches, int count) {
    FacedTile tile;
    start_tile(&tile, blocks, count);
    for (size_t stage = 0; stage < segment->stages && tile.count; stage++) {
        FacedProbe probes[FACED_MAX_SHARERS];
        for (int i = 0; i < count; i++) {
            faced_codes_probe(&probes[i], &segment->frame[stage], searches[i]->query);
            tile.reach[i] = reach_of(searches[i]);
        }
        searches[0]->kernel->sift(
            &tile, segment->blocks + stage * faced_segment_stride(segment) + first, probes);
    }
    for (int i = 0; i < count; i++)
        measure_survivors(segment, first, &tile, i, searches[i]);
}

void faced_scan_segment(const FacedSegment *segment, FacedSearch *const *searches, size_t count) {
    if (!segment->stages) {
        for (size_t i = 0; i < count; i++)
            for (size_t slot = 0; slot < segment->count; slot++)
                measure(segment, slot, searches[i]);
        return;
    }
    size_t blocks = faced_divide_up(segment->count, FACED_BLOCK);
    size_t each = FACED_TILE_BLOCKS / (count > 1 ? FACED_MAX_SHARERS : 1);
    for (size_t first = 0; first < blocks; first += each)
        for (size_t i = 0; i < count; i += FACED_MAX_SHARERS)
            scan_tile(segment, first, FACED_MIN(each, blocks - first), searches + i,
                      (int)FACED_MIN(FACED_MAX_SHARERS, count - i));
}
