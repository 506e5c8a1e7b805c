// A thread that takes in other daemons' writes as they are announced, and loads the models that
// they are training ahead of the swap. That only spares requests the wait: each checks the head of
// the store itself. It also tells the others which network files this daemon runs.
#pragma once

#include "server/service/mirror.h"

typedef struct Follower Follower;

// The store, which is a shared one, and the mirror must outlive it.
Follower *follower_start(Store *store, Mirror *mirror, FacedError *error);
// Stops it and waits for its thread.
void follower_free(Follower *follower);
