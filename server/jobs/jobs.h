// The daemon's background work: its kinds of job, and when each is due. Safe on any thread.
#pragma once

#include "server/jobs/preview.h"
#include "server/jobs/runner.h"
#include "server/jobs/training.h"

typedef struct Jobs Jobs;

// A model that learned from a deleted face is replaced within `erasure_seconds`. The cache and the
// load must outlive the jobs.
Jobs *jobs_start(Cache *cache, Load *load, int erasure_seconds, FacedError *error);
// Stops them and waits for their threads. Accepts NULL.
void jobs_free(Jobs *jobs);
Runner *jobs_runner(const Jobs *jobs);

// Queues a run that a request asks for, which supersedes an automatic one.
bool jobs_train(Jobs *jobs, const TrainingOrder *order, bool wait, FacedError *error);
// Waits for the preview, and stops it if the client leaves.
bool jobs_preview(Jobs *jobs, const PreviewOrder *order, const BudgetShare *client,
                  FacedError *error);
// Completes a deletion: replaces a model that could reveal it, and clears it out of the files.
// After a failure, the work goes on in the background.
bool jobs_erase(Jobs *jobs, int64_t collection, IdText actor, FacedError *error);

typedef struct {
    const char *state; // "idle", "scheduled", "queued", "running" or "failed"
    bool automatic;
    double progress;
    FacedError error; // of the last run, if it has a code
} TrainingStatus;

TrainingStatus jobs_training_status(Jobs *jobs, const GalleryStatus *gallery);
