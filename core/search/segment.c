#include "core/search/segment.h"

#include "core/base/common.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static char *map(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

// Huge pages spare a search its TLB misses and a restart its page faults, but must be aligned.
// `bytes` is a whole number of pages.
static char *map_huge(size_t bytes) {
    char *memory = map(bytes + HUGE_PAGE);
    if (!memory)
        return NULL;
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (lead)
        munmap(memory, lead);
    munmap(memory + lead + bytes, HUGE_PAGE - lead);
    madvise(memory + lead, bytes, MADV_HUGEPAGE);
    return memory + lead;
}

bool faced_segment_open(FacedSegment *segment, size_t dimensions, size_t capacity,
                        const FacedSegment *earlier, FacedError *error) {
    size_t stages = earlier ? faced_stages(dimensions) : 0;
    size_t frame_at = stages * capacity / FACED_BLOCK * sizeof(FacedBlock);
    size_t records_at = frame_at + stages * sizeof(FacedQuantiser);
    size_t features_at = records_at + capacity * sizeof(FacedRecord);
    size_t bytes =
        faced_round_up(features_at + capacity * dimensions * sizeof(float), getpagesize());
    char *memory = earlier && bytes >= HUGE_PAGE ? map_huge(bytes) : map(bytes);
    if (!memory)
        return faced_out_of_memory(error);
    *segment = (FacedSegment){.dimensions = dimensions,
                              .capacity = capacity,
                              .stages = stages,
                              .blocks = (FacedBlock *)memory,
                              .frame = (FacedQuantiser *)(memory + frame_at),
                              .records = (FacedRecord *)(memory + records_at),
                              .features = (float *)(memory + features_at),
                              .bytes = bytes};
    if (!earlier ||
        faced_quantiser_learn(segment->frame, earlier->features, earlier->count, dimensions, error))
        return true;
    faced_segment_close(segment);
    return false;
}

void faced_segment_close(FacedSegment *segment) {
    munmap(segment->blocks, segment->bytes);
}

void faced_segment_write(FacedSegment *segment, size_t slot, const float *features) {
    memcpy(faced_segment_features(segment, slot), features, segment->dimensions * sizeof(float));
    faced_codes_write(segment->blocks + slot / FACED_BLOCK, faced_segment_stride(segment),
                      slot % FACED_BLOCK, segment->frame, segment->stages, features);
}

void faced_segment_wipe(FacedSegment *segment, size_t slot) {
    memset(faced_segment_features(segment, slot), 0, segment->dimensions * sizeof(float));
    faced_codes_wipe(segment->blocks + slot / FACED_BLOCK, faced_segment_stride(segment),
                     slot % FACED_BLOCK, segment->stages);
    segment->records[slot] = (FacedRecord){0};
}
