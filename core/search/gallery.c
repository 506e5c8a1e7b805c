#include "core/search/gallery.h"

#include "core/base/common.h"

#include <stdlib.h>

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
    FacedSegment *added = &segments[gallery->segment_count];
    const FacedSegment *earlier = gallery->segment_count ? added - 1 : NULL;
    if (!faced_segment_open(added, gallery->dimensions, capacity, earlier, error))
        return false;
    gallery->segment_count++;
    return true;
}

static void drop_segment(FacedGallery *gallery) {
    faced_segment_close(&gallery->segments[--gallery->segment_count]);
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
    faced_segment_write(segment, segment->count++, features);
    gallery->count++;
    return true;
}

void faced_gallery_remove(FacedGallery *gallery, size_t position) {
    Place hole = locate(gallery, position), end = locate(gallery, --gallery->count);
    FacedSegment *target = &gallery->segments[hole.segment],
                 *last = &gallery->segments[end.segment];
    if (position != gallery->count) {
        faced_segment_write(target, hole.slot, faced_segment_features(last, end.slot));
        target->records[hole.slot] = last->records[end.slot];
    }
    faced_segment_wipe(last, --last->count);
    // An empty segment stays for a while, lest one face come and go at its edge.
    if (end.segment + 1 < gallery->segment_count && last->count < last->capacity / 2)
        drop_segment(gallery);
}

FacedRecord *faced_gallery_record(const FacedGallery *gallery, size_t position) {
    Place place = locate(gallery, position);
    return &gallery->segments[place.segment].records[place.slot];
}

const float *faced_gallery_features(const FacedGallery *gallery, size_t position) {
    Place place = locate(gallery, position);
    return faced_segment_features(&gallery->segments[place.segment], place.slot);
}
