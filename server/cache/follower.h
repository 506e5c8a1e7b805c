// A thread for a database that replicas share. It syncs the cache when another replica writes, and
// stages the galleries of models that others are training. That only spares requests the wait, as
// each still checks that the cache is current. It also tells the others what this replica can run.
#pragma once

#include "server/cache/cache.h"

typedef struct Follower Follower;

// The cache must outlive it.
Follower *follower_start(Cache *cache, FacedError *error);
// Stops it and waits for its thread. Accepts NULL.
void follower_free(Follower *follower);
