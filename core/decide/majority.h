// Finds the faces that do not belong among those given one name. Safe on any thread.
#pragma once

#include "core/decide/verdict.h"

// Marks the faces of the largest group that `rule` takes for one person. Where two groups are
// equally large, it marks none.
bool faced_majority(const FacedRule *rule, const float *features, size_t count, bool *belongs,
                    FacedError *error);
