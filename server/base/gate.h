// A fair semaphore. It lets a fixed number of threads work at once, as far as the budget has memory
// for them, and a bounded queue wait. The waiters' owners take turns, and share a full queue
// evenly. Safe on any thread. A gate's lock is taken before a budget's.
#pragma once

#include "server/base/budget.h"

typedef struct Gate Gate;

Gate *gate_new(int places, int queue_length, FacedError *error);
void gate_free(Gate *gate);

// Waits for a place and for a loan of `memory` to `share`, which the caller repays before it
// leaves. An empty gate grants any loan, so waiters' bodies that fill the budget cannot block it.
//
// Fails as "overloaded" if the queue is full, and at `deadline`, on clock_seconds(). Neither ends a
// wait whose deadline is INFINITY. Fails too once budget_check() does.
bool gate_enter_with(Gate *gate, BudgetShare *share, size_t memory, double deadline,
                     FacedError *error);
// The same without an owner or a loan.
bool gate_enter(Gate *gate, double deadline, FacedError *error);
void gate_leave(Gate *gate);
int gate_waiting(Gate *gate);
