// What a training run lends to its trainer: memory, progress and threads.
#include "core/subspace/trainer.h"

#include <stdlib.h>

struct FacedAllocation {
    FacedAllocation *older;
    max_align_t memory[];
};

bool faced_parts_set_axes(FacedParts *parts, const float *axes, int count) {
    parts->sides = (FacedSides){{(int)faced_shape_size(parts->input), 1}, {count, 1}, axes, NULL};
    return axes;
}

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

float *faced_narrow(FacedTraining *training, const double *values, size_t count) {
    float *narrow = faced_training_allocate(training, count, sizeof *narrow);
    for (size_t i = 0; narrow && i < count; i++)
        narrow[i] = (float)values[i];
    return narrow;
}

bool faced_training_too_many(FacedTraining *training, int asked, int most, const char *reason) {
    return faced_fail(training->error, FACED_UNUSABLE, "too_many_dims",
                      "`%s` was asked for %d dimensions, but %zu faces of %zu people support at "
                      "most %d: %s. Ask for fewer, leave the number out, or enrol more.",
                      training->options->method, asked, training->stack->count,
                      training->stack->people, most, reason);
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

size_t faced_training_chunks(size_t values, size_t bytes) {
    enum { LEAST_VALUES = 1 << 18, SPARE_BYTES = 32 << 20 };
    if (values >= 16 * LEAST_VALUES && FACED_MAX_CHUNKS * bytes <= SPARE_BYTES)
        return FACED_MAX_CHUNKS;
    return values >= LEAST_VALUES ? 2 : 1;
}

bool faced_training_pass(FacedTraining *training, size_t chunks, size_t rounds, FacedTask *task,
                         void *context) {
    for (size_t round = 0; round < rounds; round++) {
        if (!faced_training_step(training, round, rounds))
            return false;
        faced_pool_run(faced_progress_pool(training->progress), chunks, task, context);
    }
    return true;
}
