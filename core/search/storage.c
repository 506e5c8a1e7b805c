// Segments double in size up to a cap, so a small index is small and a growing one copies nothing.
// Each learns its quantisers from the full segment before it.
#include "core/search/storage.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// As powers of two: the faces in the first segment, and the most faces and floats in any.
enum { FIRST_BITS = 8, MOST_BITS = 15, MOST_FLOAT_BITS = 22 };
enum { HUGE_PAGE = 2 << 20 };

typedef struct {
    size_t segment, slot;
} Place;

static int floor_log2(size_t value) {
    return 63 - __builtin_clzll(value);
}

static int cap_bits(size_t dimensions) {
    int bits = MOST_FLOAT_BITS - floor_log2(2 * dimensions - 1);
    return FACED_MAX(FIRST_BITS, FACED_MIN(MOST_BITS, bits));
}

// Below the cap, each segment after the first is as large as all before it.
static Place locate(const FacedStorage *storage, size_t position) {
    if (position >> FIRST_BITS == 0)
        return (Place){0, position};
    int bits = FACED_MIN(floor_log2(position), cap_bits(storage->dimensions));
    return (Place){bits - FIRST_BITS + (position >> bits), position & (((size_t)1 << bits) - 1)};
}

// Maps a whole number of pages, or returns NULL. Huge pages spare a search its TLB misses and a
// restart its page faults. They must be aligned, so one more is mapped and the ends are trimmed.
static char *map(size_t bytes, bool huge) {
    char *memory = mmap(NULL, bytes + (huge ? HUGE_PAGE : 0), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (!huge)
        return memory;
    size_t lead = -(uintptr_t)memory % HUGE_PAGE;
    if (lead)
        munmap(memory, lead);
    munmap(memory + lead + bytes, HUGE_PAGE - lead);
    madvise(memory + lead, bytes, MADV_HUGEPAGE);
    return memory + lead;
}

static bool add_segment(FacedStorage *storage, FacedError *error) {
    const size_t count = storage->segment_count, dimensions = storage->dimensions;
    FacedSegment *segments = realloc(storage->segments, (count + 1) * sizeof *segments);
    if (!segments)
        return faced_out_of_memory(error);
    storage->segments = segments;
    size_t capacity =
        FACED_MIN(FACED_MAX(storage->count, 1U << FIRST_BITS), 1U << cap_bits(dimensions));
    size_t slices = count ? faced_divide_up(dimensions, FACED_SLICE) : 0;
    size_t quantisers_at = slices * capacity / FACED_BLOCK * sizeof(FacedBlock);
    size_t records_at = quantisers_at + slices * sizeof(FacedQuantiser);
    size_t features_at = records_at + capacity * sizeof(FacedRecord);
    size_t bytes =
        faced_round_up(features_at + capacity * dimensions * sizeof(float), getpagesize());
    char *memory = map(bytes, count && bytes >= HUGE_PAGE);
    if (!memory)
        return faced_out_of_memory(error);
    segments[count] = (FacedSegment){.dimensions = dimensions,
                                     .capacity = capacity,
                                     .first = storage->count,
                                     .slices = slices,
                                     .blocks = (FacedBlock *)memory,
                                     .quantisers = (FacedQuantiser *)(memory + quantisers_at),
                                     .records = (FacedRecord *)(memory + records_at),
                                     .features = (float *)(memory + features_at),
                                     .bytes = bytes};
    if (count && !faced_quantisers_learn(segments[count].quantisers, segments[count - 1].features,
                                         segments[count - 1].count, dimensions, error)) {
        munmap(memory, bytes);
        return false;
    }
    storage->segment_count++;
    return true;
}

static void drop_segment(FacedStorage *storage) {
    const FacedSegment *last = &storage->segments[--storage->segment_count];
    munmap(last->blocks, last->bytes);
}

void faced_storage_free(FacedStorage *storage) {
    while (storage->segment_count)
        drop_segment(storage);
    free(storage->segments);
}

static void write_face(FacedSegment *segment, size_t slot, const float *features) {
    const size_t dimensions = segment->dimensions;
    memcpy(segment->features + slot * dimensions, features, dimensions * sizeof *features);
    faced_codes_write(segment->blocks + slot / FACED_BLOCK, segment->capacity / FACED_BLOCK,
                      slot % FACED_BLOCK, segment->quantisers, segment->slices, features);
}

bool faced_storage_push(FacedStorage *storage, const float *features, FacedError *error) {
    Place end = locate(storage, storage->count);
    if (end.segment == storage->segment_count && !add_segment(storage, error))
        return false;
    FacedSegment *segment = &storage->segments[end.segment];
    write_face(segment, segment->count++, features);
    storage->count++;
    return true;
}

void faced_storage_remove(FacedStorage *storage, size_t position) {
    Place hole = locate(storage, position), end = locate(storage, --storage->count);
    FacedSegment *last = &storage->segments[end.segment];
    float *features = last->features + end.slot * last->dimensions;
    if (position != storage->count) {
        write_face(&storage->segments[hole.segment], hole.slot, features);
        storage->segments[hole.segment].records[hole.slot] = last->records[end.slot];
    }
    memset(features, 0, last->dimensions * sizeof *features);
    faced_codes_wipe(last->blocks + end.slot / FACED_BLOCK, last->capacity / FACED_BLOCK,
                     end.slot % FACED_BLOCK, last->slices);
    last->records[end.slot] = (FacedRecord){0};
    last->count--;
    // An empty segment stays until the one before it is half empty. Otherwise one face that came
    // and went at its edge would map and unmap it each time.
    if (end.segment + 1 < storage->segment_count && last->count < last->capacity / 2)
        drop_segment(storage);
}

FacedRecord *faced_storage_record(const FacedStorage *storage, size_t position) {
    Place place = locate(storage, position);
    return &storage->segments[place.segment].records[place.slot];
}

const float *faced_storage_features(const FacedStorage *storage, size_t position) {
    Place place = locate(storage, position);
    return storage->segments[place.segment].features + place.slot * storage->dimensions;
}
