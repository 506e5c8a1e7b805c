// Keeps a courier at work for each receiver. Among replicas, the one that holds a lock in the
// database does that, and another takes over when it dies.
#pragma once

#include "server/cache/cache.h"

typedef struct Dispatcher Dispatcher;

// The cache must outlive it.
Dispatcher *dispatcher_start(Cache *cache, FacedError *error);
// Waits for its thread and its couriers'. Accepts NULL.
void dispatcher_free(Dispatcher *dispatcher);
