// One training run: learn a model, make every face's features beside the old ones, and swap.
#pragma once

#include "server/service/collections.h"

typedef enum {
    TRAINING_AUTOMATIC, // the gallery has changed, or has a fault that training ends
    TRAINING_ERASURE,   // the model could reveal a deleted face, or an erasure's period runs out
    TRAINING_REQUESTED,
} TrainingCause;

// A run starts from the model that serves when its turn comes, so that it undoes no earlier run.
typedef struct {
    int64_t collection;
    TrainingCause cause;
    IdText actor;
    int64_t model_sequence; // of the model that a scheduled run is to replace

    // Of a requested run.
    ModelSpec change;    // the settings that it names, and the options
    bool keeps_options;  // of the serving model instead, as far as they fit
    PolicyChange policy; // takes effect with the new model
} TrainingOrder;

// A failed or cancelled run leaves the old model serving. One run per collection at a time.
// Sets `*erased` if it replaced a model that faces were deleted under, whose bytes must now go.
bool training_run(Service *service, const TrainingOrder *order, const FacedProgress *progress,
                  bool *erased, FacedError *error);
