// How near different people come: the lower tail of the distances between their faces.
#pragma once

#include <stdint.h>

enum { FACED_TAIL_LEVELS = 40 };

// Pairs of faces fall under distances[i] at the rate 2^-(i + 1). Below the last level, the
// logarithm of the distance falls by `spread` for each factor of e in the rate. `evidence` counts
// the independent observations of the spread, and is 0 where it is taken as known.
// No levels means that nothing is known.
typedef struct {
    int32_t levels;
    float distances[FACED_TAIL_LEVELS];
    float spread, evidence;
} FacedTail;

// The distance under which the faces of two different people fall with probability `rate`.
// It never falls as the rate grows, and is 0 for a tail without levels.
double faced_tail_distance(const FacedTail *tail, double rate);
