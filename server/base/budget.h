// The memory that all requests together may hold, and each request's share of it.
//
// A charge, as for a body, lasts until the request ends. It cannot wait for other requests to end,
// since they may be waiting for memory too. If it does not fit, it recalls the shares of the owner
// (the key) who holds most, whose requests then fail. If that is its own owner, it is refused.
//
// A loan, as for decoding an image, lasts for one turn at a gate (gate.h). A turn always ends, so
// it is safe to wait for a loan.
//
// A budget is safe on any thread, and takes no other lock under its own. A share belongs to one
// thread, but for its two flags.
#pragma once

#include "core/base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

// This much of a share's charges, and of its loan, is not counted. Small requests thus take no
// lock, and large ones cannot shut them out.
enum { BUDGET_FREE_BYTES = 128 << 10 };

typedef struct BudgetShare BudgetShare;

typedef struct {
    size_t limit;
    pthread_mutex_t mutex;
    pthread_cond_t freed;
    size_t used, lent;                // `used` includes `lent`
    LIST_HEAD(, BudgetShare) holders; // each owner's lie together, newest first
} Budget;

#define BUDGET_INITIALIZER(bytes)                                                                  \
    { .limit = (bytes), .mutex = PTHREAD_MUTEX_INITIALIZER, .freed = PTHREAD_COND_INITIALIZER }

// Starts as all zeros but for the first three fields, which change only while it holds nothing.
struct BudgetShare {
    Budget *budget;
    int64_t owner;   // tells one key from another
    double deadline; // on clock_seconds(), for waiting until recalled shares are given back

    atomic_bool recalled;  // another owner needs its room
    atomic_bool abandoned; // its client has left

    size_t size;       // of its charges
    size_t held, lent; // what counts towards the limit, and the loan's part of that
    size_t overdraft;  // a loan that did not fit
    LIST_ENTRY(BudgetShare) link;
};

// Adds to a share, or to nothing if it is NULL. Fails as "overloaded" if others hold the room, and
// as too large if the whole budget would not do.
bool budget_charge(BudgetShare *share, size_t size, FacedError *error);
// Makes the share's one loan, if it fits. Loans take at most half of the budget, so that bodies can
// arrive meanwhile. With `overdraw` it always succeeds, past the limit if need be.
bool budget_borrow(BudgetShare *share, size_t size, bool overdraw);
void budget_repay(BudgetShare *share);
// Gives the whole share back.
void budget_release(BudgetShare *share);

// Fails if the share is recalled or abandoned. Its request should then end.
bool budget_check(const BudgetShare *share, FacedError *error);
