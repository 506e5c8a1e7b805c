// Fully constrained least-squares unmixing. Safe on any thread.
#pragma once

#include "core/base/error.h"

#include <stddef.h>

enum { FACED_MAX_ENDMEMBERS = 512 };

// For `count` endmembers S with `gram` = S'S, replaces `values` = S'y by the abundances a that
// minimise |Sa - y|, are not negative and sum to 1.
bool faced_unmix(const float *gram, size_t count, float *values, FacedError *error);
