#include "server/base/budget.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

#include <math.h>

// A share that is not back after this is probably at work, and others are recalled in its place.
static const double RECALL_SECONDS = 1;

static size_t counted(size_t size) {
    return size > BUDGET_FREE_BYTES ? size - BUDGET_FREE_BYTES : 0;
}

static void enlist(Budget *budget, BudgetShare *share) {
    BudgetShare *own = LIST_FIRST(&budget->holders);
    while (own && own->owner != share->owner)
        own = LIST_NEXT(own, link);
    if (own)
        LIST_INSERT_BEFORE(own, share, link);
    else
        LIST_INSERT_HEAD(&budget->holders, share, link);
}

// These two need the lock, and a size above 0.
static void take(BudgetShare *share, size_t size) {
    if (!share->held)
        enlist(share->budget, share);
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

// The shares of one owner.
typedef struct {
    BudgetShare *first, *end;
    size_t held;
} Holding;

static Holding holding_from(BudgetShare *first) {
    Holding holding = {first, first, 0};
    for (; holding.end && holding.end->owner == first->owner;
         holding.end = LIST_NEXT(holding.end, link))
        holding.held += holding.end->held;
    return holding;
}

// Asks the owner who holds most to make room. False if no one holds more than the share's own.
static bool recall_for(const BudgetShare *share) {
    const Budget *budget = share->budget;
    Holding most = {0}, own = {0};
    for (Holding each = {.end = LIST_FIRST(&budget->holders)}; each.end;) {
        each = holding_from(each.end);
        if (each.first->owner == share->owner)
            own = each;
        else if (each.held > most.held)
            most = each;
    }
    // Room for the share to double, so that a body that comes in small pieces seldom waits.
    size_t wanted = budget->used - budget->limit + share->held, leaving = 0, recalled = 0;
    for (BudgetShare *other = most.first;
         other != most.end && recalled < wanted && most.held - leaving > own.held;
         other = LIST_NEXT(other, link)) {
        leaving += other->held;
        if (!atomic_exchange(&other->recalled, true))
            recalled += other->held;
    }
    return most.held > own.held;
}

static bool is_within_limit(const Budget *budget) {
    return budget->used <= budget->limit;
}

static bool make_room(BudgetShare *share) {
    Budget *budget = share->budget;
    while (!is_within_limit(budget)) {
        double now = clock_seconds(), until = fmin(now + RECALL_SECONDS, share->deadline);
        if (now >= until || share->recalled || !recall_for(share))
            return false;
        for (bool in_time = true; in_time && !is_within_limit(budget);)
            in_time = clock_wait(&budget->freed, &budget->mutex, until);
    }
    return true;
}

// The room is taken before it is made, so that its last holder cannot take it back.
static bool take_fairly(BudgetShare *share, size_t size) {
    pthread_mutex_lock(&share->budget->mutex);
    take(share, size);
    bool taken = !share->recalled && make_room(share);
    if (!taken)
        give(share, size);
    pthread_mutex_unlock(&share->budget->mutex);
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

// Gives back the loan, and so much of the charges.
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
