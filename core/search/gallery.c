#include "core/search/gallery.h"

#include "core/base/common.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// As powers of two: the faces in the first segment, and the most in any.
enum { FIRST_BITS = 8, MOST_BITS = 15, MOST_FLOAT_BITS = 22 };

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
static Place locate(const FacedGallery *gallery, size_t position) {
    if (position >> FIRST_BITS == 0)
        return (Place){0, position};
    int bits = FACED_MIN(floor_log2(position), cap_bits(gallery->dimensions));
    return (Place){bits - FIRST_BITS + (position >> bits), position & (((size_t)1 << bits) - 1)};
}

static bool add_segment(FacedGallery *gallery, FacedError *error) {
    FacedSegment *segments =
        realloc(gallery->segments, (gallery->segment_count + 1) * sizeof *segments);
    if (!segments)
        return faced_out_of_memory(error);
    gallery->segments = segments;
    size_t capacity =
        FACED_MIN(FACED_MAX(gallery->count, 1U << FIRST_BITS), 1U << cap_bits(gallery->dimensions));
    size_t bytes = capacity * (sizeof(FacedRecord) + gallery->dimensions * sizeof(float));
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return faced_out_of_memory(error);
    segments[gallery->segment_count++] = (FacedSegment){gallery->dimensions,
                                                        0,
                                                        capacity,
                                                        (float *)((FacedRecord *)memory + capacity),
                                                        memory,
                                                        memory,
                                                        bytes};
    return true;
}

static void drop_segment(FacedGallery *gallery) {
    FacedSegment *last = &gallery->segments[--gallery->segment_count];
    munmap(last->memory, last->bytes);
}

void faced_gallery_free(FacedGallery *gallery) {
    while (gallery->segment_count)
        drop_segment(gallery);
    free(gallery->segments);
}

bool faced_gallery_push(FacedGallery *gallery, const float *features, FacedError *error) {
    Place end = locate(gallery, gallery->count);
    if (end.segment == gallery->segment_count && !add_segment(gallery, error))
        return false;
    FacedSegment *segment = &gallery->segments[end.segment];
    memcpy(segment->features + end.slot * gallery->dimensions, features,
           gallery->dimensions * sizeof(float));
    segment->count++;
    gallery->count++;
    return true;
}

void faced_gallery_remove(FacedGallery *gallery, size_t position) {
    size_t last = --gallery->count, bytes = gallery->dimensions * sizeof(float);
    memmove((float *)faced_gallery_features(gallery, position),
            faced_gallery_features(gallery, last), bytes);
    *faced_gallery_record(gallery, position) = *faced_gallery_record(gallery, last);
    memset((float *)faced_gallery_features(gallery, last), 0, bytes);
    *faced_gallery_record(gallery, last) = (FacedRecord){0};
    gallery->segments[locate(gallery, last).segment].count--;
}

FacedRecord *faced_gallery_record(const FacedGallery *gallery, size_t position) {
    Place place = locate(gallery, position);
    return &gallery->segments[place.segment].records[place.slot];
}

const float *faced_gallery_features(const FacedGallery *gallery, size_t position) {
    Place place = locate(gallery, position);
    return gallery->segments[place.segment].features + place.slot * gallery->dimensions;
}
