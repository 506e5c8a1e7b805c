// One training run, as every trainer and building block sees it. It belongs to one thread,
// and the tasks that it shares out may only read it.
#pragma once

#include "core/subspace/model.h"

// Limits that keep one LAPACK call, which cannot be cancelled, to seconds.
enum { FACED_MAX_ORDER = 3072, FACED_MAX_COMPONENTS = 512 };

enum { FACED_MAX_PARTS = 4 };

typedef struct FacedAllocation FacedAllocation;

typedef struct {
    const FacedStack *stack;
    const FacedTrainOptions *options;
    const float *mean; // M: the stack's, unless the trainer sets it to NULL
    FacedError *error;
    const FacedProgress *progress;
    double from, until; // the present stage, as fractions of the run
    double reported;
    FacedAllocation *allocations; // newest first
} FacedTraining;

// Zeroed memory that the run owns, so that trainers need no clean-up. NULL sets the error.
void *faced_training_allocate(FacedTraining *training, size_t count, size_t size);
// Frees what came after `mark`, an earlier value of `allocations`. NULL frees everything.
void faced_training_release(FacedTraining *training, const FacedAllocation *mark);

// Begins a stage that takes `share` of the work that is left.
void faced_training_stage(FacedTraining *training, double share);
// Reports how far the stage is. False, with the error set, once the run is cancelled.
bool faced_training_step(FacedTraining *training, size_t done, size_t total);

// How many parts to cut a pass over `values` values into, if each part needs `bytes` of its own.
// The cores play no part in this, so that sums round alike on any machine.
size_t faced_training_parts(size_t values, size_t bytes);

// Takes one part of a pass through one of its rounds.
typedef void FacedPassTask(void *context, size_t part, size_t round);
// Runs the parts side by side, and reports between rounds as faced_training_step() does.
bool faced_training_pass(FacedTraining *training, size_t parts, size_t rounds, FacedPassTask *task,
                         void *context);

// Fails the run because the gallery supports only `most` of the `asked` dimensions.
bool faced_training_too_many(FacedTraining *training, int asked, int most, const char *reason);

static inline const float *faced_stack_matrix(const FacedStack *stack, size_t index) {
    return stack->matrices + index * faced_shape_size(stack->shape);
}
