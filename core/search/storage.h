// Where an index's faces lie: at positions 0 to count - 1, without gaps, in segments that never
// move. Any number of threads may read at once; a change needs the storage to itself.
#pragma once

#include "core/search/codes.h"
#include "core/search/index.h"

typedef struct {
    FacedFaceId face;
    int64_t person;
    uint32_t previous, next; // positions in the circular list of this person's faces
} FacedRecord;

// A run of faces in one memory mapping, whose pages cost nothing until they are written.
typedef struct {
    size_t dimensions, count, capacity;
    size_t first;       // the position of its first face
    size_t slices;      // 0 in the first segment, whose faces have no codes
    FacedBlock *blocks; // capacity / FACED_BLOCK for the first slice, then for the second...
    FacedQuantiser *quantisers;
    FacedRecord *records;
    float *features;
    size_t bytes; // of the mapping, which starts at `blocks`
} FacedSegment;

// Owns its segments. All zeros but for `dimensions` is empty.
typedef struct {
    size_t dimensions, count;
    FacedSegment *segments;
    size_t segment_count; // the last may be empty
} FacedStorage;

void faced_storage_free(FacedStorage *storage);
// Adds a face at the end, with a record of zeros.
bool faced_storage_push(FacedStorage *storage, const float *features, FacedError *error);
// Moves the last face to `position`, and zeroes the place that it left.
void faced_storage_remove(FacedStorage *storage, size_t position);
FacedRecord *faced_storage_record(const FacedStorage *storage, size_t position);
const float *faced_storage_features(const FacedStorage *storage, size_t position);
