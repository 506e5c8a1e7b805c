// Lets a fixed number of threads work at once, and a bounded queue wait in turn.
// Safe on any thread.
#pragma once

#include "core/base/error.h"

typedef struct Gate Gate;

Gate *gate_new(int places, int queue_length, FacedError *error);
void gate_free(Gate *gate);

// Fails as "overloaded": at once if the queue is full, else at `deadline`, on clock_seconds().
bool gate_enter(Gate *gate, double deadline, FacedError *error);
void gate_leave(Gate *gate);
int gate_waiting(Gate *gate);
