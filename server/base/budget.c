#include "server/base/budget.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

#include <math.h>

// A recalled share that is not given back in this time is probably busy, so more are recalled.
static const double RECALL_SECONDS = 1;

static size_t counted(size_t size) {
    return size > BUDGET_FREE_BYTES ? size - BUDGET_FREE_BYTES : 0;
}

// take() and give() need the lock, and a size above 0.
static void take(BudgetShare *share, size_t size) {
    if (!share->held) {
        // It joins the holders in front of its owner's other shares.
        BudgetShare *own = LIST_FIRST(&share->budget->holders);
        while (own && own->owner != share->owner)
            own = LIST_NEXT(own, link);
        if (own)
            LIST_INSERT_BEFORE(own, share, link);
        else
            LIST_INSERT_HEAD(&share->budget->holders, share, link);
    }
    share->held += size;
    share->budget->used += size;
    metrics_adjust(METRIC_BUFFERED_BYTES, (int64_t)size);
}

static void give(BudgetShare *share, size_t size) {
    share->held -= size;
    share->budget->used -= size;
    metrics_adjust(METRIC_BUFFERED_BYTES, -(int64_t)size);
    pthread_cond_broadcast(&share->budget->freed);
    if (!share->held) {
        LIST_REMOVE(share, link);
        share->recalled = false;
    }
}

// Recalls the newest shares of the other owner who holds most, for as long as that owner holds more
// than the owner of `share`. False if no one holds more.
static bool recall_for(const BudgetShare *share) {
    const Budget *budget = share->budget;
    BudgetShare *richest = NULL; // that owner's first share
    size_t most = 0, own = 0;
    for (BudgetShare *each = LIST_FIRST(&budget->holders); each;) {
        BudgetShare *first = each;
        size_t held = 0;
        for (; each && each->owner == first->owner; each = LIST_NEXT(each, link))
            held += each->held;
        if (first->owner == share->owner) {
            own = held;
        } else if (held > most) {
            most = held;
            richest = first;
        }
    }
    // Make room for the share to double, so that a body that comes in small pieces seldom waits.
    size_t wanted = budget->used - budget->limit + share->held, kept = most, recalled = 0;
    for (BudgetShare *each = richest; each && recalled < wanted && kept > own;
         each = LIST_NEXT(each, link)) {
        kept -= each->held;
        if (!atomic_exchange(&each->recalled, true))
            recalled += each->held;
    }
    return most > own;
}

// The memory is taken first and made to fit afterwards, so that the owner who gives it up cannot
// take it again meanwhile.
static bool take_fairly(BudgetShare *share, size_t size) {
    Budget *budget = share->budget;
    pthread_mutex_lock(&budget->mutex);
    take(share, size);
    bool taken = !share->recalled;
    while (taken && budget->used > budget->limit) {
        double now = clock_seconds(), until = fmin(now + RECALL_SECONDS, share->deadline);
        taken = now < until && !share->recalled && recall_for(share);
        for (bool in_time = taken; in_time && budget->used > budget->limit;)
            in_time = clock_wait(&budget->freed, &budget->mutex, until);
    }
    if (!taken)
        give(share, size);
    pthread_mutex_unlock(&budget->mutex);
    return taken;
}

static bool overloaded(const Budget *budget, FacedError *error) {
    return faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                      "Other requests hold the %zu bytes that max_buffered allows. Try again "
                      "shortly.",
                      budget->limit);
}

bool budget_charge(BudgetShare *share, size_t size, FacedError *error) {
    if (!share)
        return true;
    size_t total = counted(share->size + size), extra = total - counted(share->size);
    if (total > share->budget->limit)
        return faced_fail(error, FACED_TOO_LARGE, "body_too_large",
                          "The request needs %zu bytes of memory, and the limit is %zu. Send less "
                          "at a time, or raise max_buffered.",
                          total, share->budget->limit);
    if (extra && !take_fairly(share, extra))
        return overloaded(share->budget, error);
    share->size += size;
    return true;
}

bool budget_borrow(BudgetShare *share, size_t size, bool overdraw) {
    if (!(size = counted(size)))
        return true;
    Budget *budget = share->budget;
    pthread_mutex_lock(&budget->mutex);
    bool fits = budget->used + size <= budget->limit && budget->lent + size <= budget->limit / 2;
    if (fits) {
        take(share, size);
        share->lent += size;
        budget->lent += size;
    } else if (overdraw) {
        share->overdraft += size;
        metrics_adjust(METRIC_BUFFERED_BYTES, (int64_t)size);
    }
    pthread_mutex_unlock(&budget->mutex);
    return fits || overdraw;
}

// Gives back the loan, and `charged` bytes of the charges.
static void settle(BudgetShare *share, size_t charged) {
    if (share->overdraft)
        metrics_adjust(METRIC_BUFFERED_BYTES, -(int64_t)share->overdraft);
    if (share->lent + charged) {
        pthread_mutex_lock(&share->budget->mutex);
        share->budget->lent -= share->lent;
        give(share, share->lent + charged);
        pthread_mutex_unlock(&share->budget->mutex);
    }
    share->lent = share->overdraft = 0;
}

void budget_repay(BudgetShare *share) {
    settle(share, 0);
}

void budget_release(BudgetShare *share) {
    settle(share, counted(share->size));
    share->size = 0;
}

bool budget_check(const BudgetShare *share, FacedError *error) {
    if (share->abandoned)
        return faced_fail(error, FACED_UNAVAILABLE, "client_left",
                          "The client closed its side of the connection, so the work was stopped. "
                          "Keep it open until the reply.");
    return !share->recalled || overloaded(share->budget, error);
}
