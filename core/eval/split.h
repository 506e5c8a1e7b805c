// One division of the faces into a gallery and probes.
#pragma once

#include "core/eval/evaluate.h"

typedef enum { FACED_ENROLLED, FACED_KNOWN_PROBE, FACED_STRANGER_PROBE, FACED_UNUSED } FacedRole;

// Owns its arrays, and borrows `faces`. All zeros is empty.
typedef struct {
    const FacedStack *faces;
    FacedRole *roles; // of each of those
    size_t known, strangers;
    FacedStack gallery; // a copy of the enrolled faces, with labels renumbered from 0
    int64_t *people;    // their labels in `faces`
    float *matrices;    // the arrays of `gallery`
    uint32_t *labels;
} FacedSplit;

// The protocol's split `number`, which depends on nothing but its arguments. Fails if it leaves no
// probe of an enrolled person. Free it also after a failure.
bool faced_split(const FacedStack *faces, const FacedProtocol *protocol, size_t number,
                 FacedSplit *split, FacedError *error);
void faced_split_free(FacedSplit *split);
