// One training run: learn a model, make every face's features beside the old ones, and swap.
#pragma once

#include "server/service/service.h"

typedef enum {
    TRAINING_AUTOMATIC, // the gallery has changed, or an erasure's period is running out
    TRAINING_ERASURE,   // the model could reveal a deleted face, and a request waits
    TRAINING_REQUESTED,
} TrainingCause;

typedef struct {
    int64_t collection;
    TrainingCause cause;
    ModelSpec spec; // of a requested run; the others repeat the serving model's
    IdText actor;
    int64_t model_sequence; // of the model that an automatic run is to replace
} TrainingOrder;

// A failed or cancelled run leaves the old model serving. One run per collection at a time.
// Sets `*erased` if it replaced a model that faces were deleted under, whose bytes must now go.
bool training_run(Service *service, const TrainingOrder *order, const FacedProgress *progress,
                  bool *erased, FacedError *error);
