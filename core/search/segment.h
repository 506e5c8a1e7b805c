// A run of faces in one mapping, whose pages cost nothing until they are written.
#pragma once

#include "core/search/codes.h"
#include "core/search/index.h"

typedef struct {
    FacedFaceId face;
    int64_t person;
    uint32_t previous, next; // positions in the ring of this person's faces
} FacedRecord;

typedef struct {
    size_t dimensions, count, capacity;
    size_t stages;      // 0 if the faces have no codes
    FacedBlock *blocks; // all of the first stage, then all of the second...
    FacedQuantiser *frame;
    FacedRecord *records;
    float *features;
    size_t bytes; // of the mapping, which starts at `blocks`
} FacedSegment;

// The frame is learned from `earlier`, a full segment. Without one, faces are kept as floats alone.
// `capacity` is a multiple of FACED_BLOCK.
bool faced_segment_open(FacedSegment *segment, size_t dimensions, size_t capacity,
                        const FacedSegment *earlier, FacedError *error);
void faced_segment_close(FacedSegment *segment);
void faced_segment_write(FacedSegment *segment, size_t slot, const float *features);
// Zeroes the slot's features, codes and record.
void faced_segment_wipe(FacedSegment *segment, size_t slot);

static inline float *faced_segment_features(const FacedSegment *segment, size_t slot) {
    return segment->features + slot * segment->dimensions;
}

// The distance between one stage's blocks and the next's.
static inline size_t faced_segment_stride(const FacedSegment *segment) {
    return segment->capacity / FACED_BLOCK;
}
