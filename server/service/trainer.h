// Decides when collections train, and runs the training in the background. Safe on any thread.
#pragma once

#include "server/service/service.h"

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

// Checks the spec and queues a run, which supersedes an automatic one.
bool trainer_request(const Call *call, const Gallery *gallery, const ModelSpec *spec, bool wait);
// Completes a deletion: replaces a model that could reveal it, and clears it out of the files.
bool trainer_erase(const Call *call, int64_t collection);

TrainingStatus trainer_status(Trainer *trainer, const GalleryStatus *gallery);
