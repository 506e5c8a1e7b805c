// Deletes what has outlived its time: people who expired long enough ago, old sightings and
// old audit events. It also ends the sightings that a crash left open.
//
// What is due follows from the database each second, so a crash loses no work, and any replica may
// do it. It has a thread of its own, since an erasure waits for the job runner.
#pragma once

#include "server/service/service.h"

typedef struct Housekeeping Housekeeping;

// The rest of the service must be open, and must outlive it.
Housekeeping *housekeeping_start(Service *service, FacedError *error);
// Waits for its thread. Accepts NULL.
void housekeeping_free(Housekeeping *housekeeping);
