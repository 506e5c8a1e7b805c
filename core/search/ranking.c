#include "core/search/ranking.h"

#include <string.h>

static bool precedes(const FacedNeighbour *a, const FacedNeighbour *b) {
    if (a->distance != b->distance)
        return a->distance < b->distance;
    return memcmp(&a->face, &b->face, sizeof a->face) < 0;
}

// The place that a face competes for: its person's, else a free one, else the last.
static size_t contested_place(const FacedRanking *ranking, int64_t person) {
    for (size_t i = 0; i < ranking->found; i++)
        if (ranking->best[i].person == person)
            return i;
    return ranking->found < ranking->wanted ? ranking->found : ranking->found - 1;
}

static void insert(FacedRanking *ranking, const FacedNeighbour *offered) {
    FacedNeighbour *best = ranking->best;
    size_t place = contested_place(ranking, offered->person);
    if (place == ranking->found)
        ranking->found++;
    else if (!precedes(offered, &best[place]))
        return;
    for (; place > 0 && precedes(offered, &best[place - 1]); place--)
        best[place] = best[place - 1];
    best[place] = *offered;
    if (ranking->found == ranking->wanted)
        atomic_store_explicit(&ranking->radius, best[ranking->found - 1].distance,
                              memory_order_relaxed);
}

void faced_ranking_offer(FacedRanking *ranking, const FacedNeighbour *offered) {
    pthread_mutex_lock(&ranking->lock);
    insert(ranking, offered);
    pthread_mutex_unlock(&ranking->lock);
}
