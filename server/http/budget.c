#include "server/http/budget.h"

#include "server/base/metrics.h"

static size_t counted(size_t size) {
    return size > BUDGET_FREE_BYTES ? size - BUDGET_FREE_BYTES : 0;
}

static bool take(Budget *budget, size_t size) {
    size_t used = budget->used;
    do {
        if (size > budget->limit - used)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    metrics_adjust(METRIC_BUFFERED_BYTES, (int64_t)size);
    return true;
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
    if (extra && !take(share->budget, extra))
        return faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                          "Other requests hold the %zu bytes that max_buffered allows. Try again "
                          "shortly.",
                          share->budget->limit);
    share->size += size;
    return true;
}

void budget_release(BudgetShare *share) {
    size_t size = counted(share->size);
    if (size) {
        share->budget->used -= size;
        metrics_adjust(METRIC_BUFFERED_BYTES, -(int64_t)size);
    }
    share->size = 0;
}
