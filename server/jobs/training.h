// One training run, which replaces a collection's model while the old one serves.
#pragma once

#include "server/cache/cache.h"

typedef enum {
    TRAINING_AUTOMATIC, // the gallery has changed, or has a fault that training ends
    TRAINING_ERASURE,   // the model could reveal a deleted face, or an erasure's period runs out
    TRAINING_REQUESTED,
} TrainingCause;

// A run starts from the model that serves when its turn comes, so that it undoes no earlier run.
typedef struct {
    int64_t collection;
    TrainingCause cause;
    IdText actor; // for the audit trail

    // Of a scheduled run: the model that it is to replace, and the collection's count of changes.
    int64_t model_sequence, changes;

    // Of a requested run.
    ModelSpec change;    // the settings that it names, and the training options
    bool keeps_options;  // of the serving model instead, as far as they fit
    PolicyChange policy; // takes effect with the new model
} TrainingOrder;

// A failed or cancelled run leaves the old model serving. One run per collection at a time.
// Sets `*erased` if faces were deleted under the model that it replaced, whose bytes must then be
// cleared out of the files.
bool training_run(Cache *cache, const TrainingOrder *order, int erasure_seconds,
                  const FacedProgress *progress, bool *erased, FacedError *error);
// Appends the int64_t id of each of a collection's faces, oldest first, and that of its person.
bool training_list_faces(Store *store, int64_t collection, const FacedProgress *progress,
                         FacedBuffer *faces, FacedBuffer *people, FacedError *error);
