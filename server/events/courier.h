// A thread that empties one receiver's outbox, so that a slow receiver holds up no other.
#pragma once

#include "server/cache/cache.h"
#include "server/store/receivers.h"

// Of a receiver's events, the oldest are given up beyond these.
enum { MAX_WAITING_EVENTS = 100000, MAX_WAITING_DAYS = 3 };

typedef struct Courier Courier;

// Copies the receiver. The cache must outlive the courier.
Courier *courier_start(Cache *cache, const Receiver *receiver, FacedError *error);
// The revision of the receiver that it serves.
int64_t courier_revision(const Courier *courier);
// Asks it to stop. Both accept NULL.
void courier_stop(Courier *courier);
// Stops it, and waits for its thread.
void courier_free(Courier *courier);
