#include "core/subspace/training.h"

#include "core/base/progress.h"

#include <stdlib.h>

struct FacedAllocation {
    FacedAllocation *older;
    max_align_t memory[];
};

void *faced_training_allocate(FacedTraining *training, size_t count, size_t size) {
    FacedAllocation *allocation =
        count <= SIZE_MAX / 2 / size ? calloc(1, sizeof *allocation + count * size) : NULL;
    if (!allocation) {
        (void)faced_out_of_memory(training->error);
        return NULL;
    }
    allocation->older = training->allocations;
    training->allocations = allocation;
    return allocation->memory;
}

void faced_training_release(FacedTraining *training, const FacedAllocation *mark) {
    while (training->allocations != mark) {
        FacedAllocation *newest = training->allocations;
        training->allocations = newest->older;
        free(newest);
    }
}

void faced_training_stage(FacedTraining *training, double share) {
    training->from = training->until;
    training->until += (1 - training->until) * share;
}

bool faced_training_step(FacedTraining *training, size_t done, size_t total) {
    double now = training->from + (training->until - training->from) * done / total;
    training->reported = FACED_MIN(FACED_MAX(training->reported, now), 1);
    return faced_progress_report(training->progress, training->reported, training->error);
}

size_t faced_training_parts(size_t values, size_t bytes) {
    enum { LEAST_VALUES = 1 << 18, SPARE_BYTES = 32 << 20 };
    if (values >= 16 * LEAST_VALUES && FACED_MAX_PARTS * bytes <= SPARE_BYTES)
        return FACED_MAX_PARTS;
    return values >= LEAST_VALUES ? 2 : 1;
}

typedef struct {
    FacedPassTask *task;
    void *context;
    size_t round;
} Pass;

static void run_part(void *context, size_t part) {
    const Pass *pass = context;
    pass->task(pass->context, part, pass->round);
}

bool faced_training_pass(FacedTraining *training, size_t parts, size_t rounds, FacedPassTask *task,
                         void *context) {
    for (Pass pass = {task, context, 0}; pass.round < rounds; pass.round++) {
        if (!faced_training_step(training, pass.round, rounds))
            return false;
        faced_pool_run(faced_progress_pool(training->progress), parts, run_part, &pass);
    }
    return true;
}

bool faced_training_too_many(FacedTraining *training, int asked, int most, const char *reason) {
    return faced_fail(training->error, FACED_UNUSABLE, "too_many_dims",
                      "`%s` was asked for %d dimensions, but %zu faces of %zu people support at "
                      "most %d: %s. Ask for fewer, leave the number out, or enrol more.",
                      training->options->method, asked, training->stack->count,
                      training->stack->people, most, reason);
}
