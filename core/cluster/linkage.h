// Groups of faces, and whether two of them are one person. Any number of threads may use the const
// call at once; a change needs the groups to itself.
#pragma once

#include "core/decide/verdict.h"

// All but the first three are means over its faces.
typedef struct {
    size_t face, size; // its first face, and how many it has; none once it is merged away
    bool grown;
    float spread; // of the squared distance from the centroid
    float margin; // that poor quality adds to the needed score
    FacedProfile profile;
} FacedCluster;

// Owns both arrays, and borrows the rule. All zeros is empty.
typedef struct {
    const FacedRule *rule;
    double needed; // the standard score of a match, if the rule has statistics
    size_t count;
    FacedCluster *list;
    float *centroids; // a row of the rule's dimensions for each group
} FacedClusters;

// Makes a group of each face. Free the groups after a failure too.
bool faced_clusters_start(FacedClusters *groups, const FacedRule *rule, const FacedProbe *faces,
                          size_t count, FacedPool *pool, FacedError *error);
void faced_clusters_free(FacedClusters *groups);

static inline float *faced_centroid(const FacedClusters *groups, size_t position) {
    return groups->centroids + position * groups->rule->dimensions;
}

// How well the groups at two positions match: above 0 if they are one person. Never NaN.
float faced_linkage(const FacedClusters *groups, size_t a, size_t b);
// Leaves `from` empty, and all groups in their positions.
void faced_clusters_merge(FacedClusters *groups, size_t into, size_t from);
// Drops the empty groups, moves those that grew since the last call to the front, and counts them.
size_t faced_clusters_gather(FacedClusters *groups);
