// Decides when collections train, and runs the training in the background. Safe on any thread.
//
// Two runs go at once, of different collections. The older goes on undisturbed, but for an erasure
// in its own collection. The newer gives way to an erasure at once, and to any other run after a
// time slice. A run that has given way starts again later, and then gets a longer slice.
#pragma once

#include "server/service/collections.h"

typedef struct {
    const char *state; // "idle", "scheduled", "queued", "running" or "failed"
    bool automatic;
    double progress;
    FacedError error; // of the last run, if it has a code
} TrainingStatus;

Trainer *trainer_start(Service *service, FacedError *error);
// Cancels every run and refuses new ones.
void trainer_stop(Trainer *trainer);
// Stops it and waits for its threads.
void trainer_free(Trainer *trainer);
// False once it has been stopped.
bool trainer_accepts(Trainer *trainer, FacedError *error);

// Checks the spec and queues a run, which supersedes an automatic one. The run takes the spec's
// options and the settings that it names.
bool trainer_request(const Call *call, const Gallery *gallery, const ModelSpec *spec, bool wait);
// The same under the present method, and waits. The policy changes in one write with the model.
bool trainer_change(const Call *call, const Gallery *gallery, const ModelSpec *spec,
                    const PolicyChange *policy);
// Completes a deletion: replaces a model that could reveal it, and clears it out of the files.
bool trainer_erase(const Call *call, int64_t collection);

TrainingStatus trainer_status(Trainer *trainer, const GalleryStatus *gallery);
