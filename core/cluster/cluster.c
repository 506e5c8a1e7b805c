// Agglomerative clustering on a nearest-neighbour graph.
//
// Each face starts as a group. A round links groups to their nearest neighbours, and goes through
// the links from the strongest down. It merges the two groups that a link joins by then, if they
// match as wholes (linkage.c). So no single face chains two people together, as it can in Chinese
// Whispers or DBSCAN.
//
// The next round links the groups that grew, until none does. That joins up a person whose many
// photos filled each other's lists of neighbours.
#include "core/cluster/cluster.h"

#include "core/cluster/neighbours.h"

#include <stdlib.h>

// Follows a disjoint-set forest, and halves the path.
static size_t find_root(size_t *parents, size_t face) {
    while (parents[face] != face)
        face = parents[face] = parents[parents[face]];
    return face;
}

static int strongest_first(const void *left, const void *right) {
    const FacedLink *a = left, *b = right;
    if (a->strength != b->strength)
        return a->strength > b->strength ? -1 : 1;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->to > b->to) - (a->to < b->to);
}

// `parents` is a forest of faces, in which each root is the `face` of a group. `positions` is
// scratch, with a place for each face.
static void merge_along(FacedClusters *groups, FacedLink *links, size_t count, size_t *parents,
                        size_t *positions) {
    for (size_t i = 0; i < groups->count; i++)
        positions[groups->list[i].face] = i;
    qsort(links, count, sizeof *links, strongest_first);
    for (const FacedLink *link = links; link < links + count; link++) {
        const size_t a = find_root(parents, groups->list[link->from].face);
        const size_t b = find_root(parents, groups->list[link->to].face);
        const size_t into = FACED_MIN(a, b), from = FACED_MAX(a, b);
        if (a != b && faced_linkage(groups, positions[into], positions[from]) > 0) {
            faced_clusters_merge(groups, positions[into], positions[from]);
            parents[from] = into;
        }
    }
}

static int largest_first(const void *left, const void *right) {
    const FacedCluster *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->face > b->face) - (a->face < b->face);
}

bool faced_cluster(const FacedRule *rule, const FacedProbe *faces, size_t count, FacedPool *pool,
                   size_t *groups, FacedError *error) {
    if (!count)
        return true;
    FacedClusters found = {0};
    size_t *parents = calloc(count, sizeof *parents);
    FacedLink *links = calloc(count, FACED_NEIGHBOURS * sizeof *links);
    bool ok = parents && links ? faced_clusters_start(&found, rule, faces, count, pool, error)
                               : faced_out_of_memory(error);
    for (size_t face = 0; ok && face < count; face++)
        parents[face] = face;
    for (size_t grown = count, linked; ok && grown;) {
        ok = faced_link_neighbours(&found, grown, pool, links, &linked, error);
        if (ok)
            merge_along(&found, links, linked, parents, groups);
        grown = faced_clusters_gather(&found);
    }
    if (ok) {
        qsort(found.list, found.count, sizeof *found.list, largest_first);
        for (size_t i = 0; i < found.count; i++)
            groups[found.list[i].face] = i;
        for (size_t face = 0; face < count; face++)
            groups[face] = groups[find_root(parents, face)];
    }
    faced_clusters_free(&found);
    free(links);
    free(parents);
    return ok;
}
