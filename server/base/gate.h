// Lets a fixed number of threads work at once, as far as their memory allows, and a bounded queue
// wait. The owners of those who wait take turns, and share the queue evenly once it is full.
// Safe on any thread. A gate's lock is taken before a budget's.
#pragma once

#include "server/base/budget.h"

typedef struct Gate Gate;

Gate *gate_new(int places, int queue_length, FacedError *error);
void gate_free(Gate *gate);

// Waits for a place and for a loan of `memory` to `share`, which the caller repays before it
// leaves. An empty gate grants any loan, so memory that waiters hold cannot stop it.
//
// Fails as "overloaded" if the queue is full, and at `deadline`, on clock_seconds(). Neither ends a
// wait whose deadline is INFINITY. Fails too once budget_check() does.
bool gate_enter_with(Gate *gate, BudgetShare *share, size_t memory, double deadline,
                     FacedError *error);
// The same without an owner or a loan.
bool gate_enter(Gate *gate, double deadline, FacedError *error);
void gate_leave(Gate *gate);
int gate_waiting(Gate *gate);
