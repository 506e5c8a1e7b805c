// The nearest people that one search has met so far. Any thread may offer faces to it.
#pragma once

#include "core/search/index.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    FacedNeighbour *best; // the caller's, in order
    size_t wanted, found;
    _Atomic float radius; // no face beyond it can enter; it only shrinks
    pthread_mutex_t lock;
} FacedRanking;

// `wanted` is at least 1.
#define FACED_RANKING(neighbours, count)                                                           \
    {                                                                                              \
        .best = (neighbours), .wanted = (count), .radius = INFINITY,                               \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

void faced_ranking_offer(FacedRanking *ranking, const FacedNeighbour *offered);

static inline float faced_ranking_radius(const FacedRanking *ranking) {
    return atomic_load_explicit(&ranking->radius, memory_order_relaxed);
}
