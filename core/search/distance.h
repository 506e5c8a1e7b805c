// The float distance, which is the last word in every search.
#pragma once

#include <stddef.h>

// Equal to faced_distance() if that is at most `limit`. Otherwise some value above the limit.
float faced_distance_within(const float *a, const float *b, size_t dimensions, float limit);
