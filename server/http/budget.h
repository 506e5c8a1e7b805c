// The memory that all requests together may hold. A budget is safe on any thread; a share belongs
// to one request.
#pragma once

#include "core/base/error.h"

#include <stdatomic.h>
#include <stddef.h>

// So much of each share is not counted, so that large uploads cannot shut small requests out.
enum { BUDGET_FREE_BYTES = 128 << 10 };

typedef struct {
    size_t limit;
    atomic_size_t used;
} Budget;

typedef struct {
    Budget *budget;
    size_t size;
} BudgetShare;

// Adds to a share, or to nothing if it is NULL. Fails as "overloaded" if others hold the room, and
// as too large if the whole budget would not do.
bool budget_charge(BudgetShare *share, size_t size, FacedError *error);
// Gives the whole share back.
void budget_release(BudgetShare *share);
