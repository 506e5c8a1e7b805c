// Where the faces lie: at positions 0 to count - 1, without gaps, in segments that never move.
// Segments double in size up to a cap, so a small gallery is small and growing copies nothing.
#pragma once

#include "core/search/segment.h"

// All zeros but for `dimensions` is an empty gallery.
typedef struct {
    size_t dimensions, count;
    FacedSegment *segments;
    size_t segment_count; // the last may be empty
} FacedGallery;

void faced_gallery_free(FacedGallery *gallery);
// Adds a face at the end, with a record of zeros.
bool faced_gallery_push(FacedGallery *gallery, const float *features, FacedError *error);
// Moves the last face to `position`, and wipes the place that it left.
void faced_gallery_remove(FacedGallery *gallery, size_t position);
FacedRecord *faced_gallery_record(const FacedGallery *gallery, size_t position);
const float *faced_gallery_features(const FacedGallery *gallery, size_t position);
