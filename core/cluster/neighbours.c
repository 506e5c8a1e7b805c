// Finds neighbours by the mean squared distance between two groups' faces, from products of blocks
// of centroids. With so many queries at once, that is faster than core/search. A group looks only
// at those after it, so each pair is multiplied once and no two threads write to one list.
#include "core/cluster/neighbours.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

// A block of products stays in the second-level cache.
enum { ROWS = 256, COLUMNS = 512, RUN = 64 };

typedef struct {
    const FacedClusters *groups;
    size_t sources;
    const float *halves; // for each group, half the mean squared length of its faces
    FacedLink *links;    // a list for each source, nearest first, whose strengths are nearness
} Search;

static void insert(FacedLink *list, size_t to, float nearness) {
    size_t at = FACED_NEIGHBOURS - 1;
    for (; at > 0 && list[at - 1].strength < nearness; at--)
        list[at] = list[at - 1];
    list[at].to = to;
    list[at].strength = nearness;
}

// Offers a list the groups from `first` on. Most runs of them hold none that is near enough.
FACED_VECTORISED static void offer(FacedLink *list, const float *products, const float *halves,
                                   size_t first, size_t count) {
    const FacedLink *last = &list[FACED_NEIGHBOURS - 1];
    for (size_t start = 0; start < count; start += RUN) {
        const size_t end = FACED_MIN(start + RUN, count);
        int nearer = 0;
        for (size_t i = start; i < end; i++)
            nearer += products[i] - halves[i] > last->strength;
        for (size_t i = start; nearer && i < end; i++)
            if (products[i] - halves[i] > last->strength)
                insert(list, first + i, products[i] - halves[i]);
    }
}

static bool search_part(void *context, size_t part, FacedError *error) {
    const Search *search = context;
    const FacedClusters *groups = search->groups;
    const int dimensions = (int)groups->rule->dimensions;
    const size_t top = part * ROWS, rows = FACED_MIN(search->sources - top, ROWS);
    float *products = malloc(rows * COLUMNS * sizeof *products);
    if (!products)
        return faced_out_of_memory(error);
    FacedLink *lists = search->links + top * FACED_NEIGHBOURS;
    for (size_t i = 0; i < rows * FACED_NEIGHBOURS; i++) {
        const size_t source = top + i / FACED_NEIGHBOURS;
        lists[i] = (FacedLink){source, source, -INFINITY};
    }
    for (size_t left = top; left < groups->count; left += COLUMNS) {
        const size_t end = FACED_MIN(left + COLUMNS, groups->count);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, (int)(end - left),
                    dimensions, 1, faced_centroid(groups, top), dimensions,
                    faced_centroid(groups, left), dimensions, 0, products, COLUMNS);
        for (size_t row = 0; row < rows; row++) {
            const size_t first = FACED_MAX(left, top + row + 1);
            offer(lists + row * FACED_NEIGHBOURS, products + row * COLUMNS + (first - left),
                  search->halves + first, first, end - first);
        }
    }
    for (FacedLink *link = lists; link < lists + rows * FACED_NEIGHBOURS; link++)
        link->strength = faced_linkage(groups, link->from, link->to);
    free(products);
    return true;
}

bool faced_link_neighbours(const FacedClusters *groups, size_t sources, FacedPool *pool,
                           FacedLink *links, size_t *count, FacedError *error) {
    float *halves = malloc(groups->count * sizeof *halves);
    if (!halves)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < groups->count; i++) {
        const float *centroid = faced_centroid(groups, i);
        const float squared = cblas_sdot((int)groups->rule->dimensions, centroid, 1, centroid, 1);
        halves[i] = (squared + groups->list[i].spread) / 2;
    }
    Search search = {groups, sources, halves, links};
    const bool ok =
        faced_pool_try(pool, faced_divide_up(sources, ROWS), search_part, &search, error);
    free(halves);
    // The last groups have too few after them to fill their lists.
    *count = 0;
    for (size_t i = 0; ok && i < sources * FACED_NEIGHBOURS; i++)
        if (links[i].to != links[i].from)
            links[(*count)++] = links[i];
    return ok;
}
