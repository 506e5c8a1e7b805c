// A cheap look at a face, which tells whether it is all but the same picture as an earlier one.
// Safe on any thread.
#pragma once

#include "core/face/finder.h"

enum { FACED_GLANCE_ROWS = 22, FACED_GLANCE_COLUMNS = 20 };

// All zeros is like no other.
typedef struct {
    float gradients[2 * FACED_GLANCE_ROWS * FACED_GLANCE_COLUMNS]; // at unit length
} FacedGlance;

bool faced_glance_at(const FacedCutout *face, FacedGlance *glance, FacedError *error);
bool faced_glances_agree(const FacedGlance *a, const FacedGlance *b);
