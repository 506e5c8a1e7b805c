// The nearest-neighbour graph of groups of faces. Safe on any thread.
#pragma once

#include "core/cluster/linkage.h"

enum { FACED_NEIGHBOURS = 8 };

typedef struct {
    size_t from, to; // positions of groups
    float strength;  // as from faced_linkage()
} FacedLink;

// Links each of the first `sources` groups to the nearest of those after it. `links` has room for
// FACED_NEIGHBOURS of each, and `count` receives how many there are.
bool faced_link_neighbours(const FacedClusters *groups, size_t sources, FacedPool *pool,
                           FacedLink *links, size_t *count, FacedError *error);
