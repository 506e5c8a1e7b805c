// The faces of a few sightings at a time, as probes of the call's gallery. Sightings keep samples
// and no features, so they outlast any model. A batch belongs to one thread.
#pragma once

#include "server/service/service.h"

enum { SIGHTED_AT_ONCE = 64 };

// Starts as all zeros but for the call.
typedef struct {
    const Call *call;
    size_t count;
    SightingFace faces[SIGHTED_AT_ONCE];
    FacedProbe probes[SIGHTED_AT_ONCE]; // without features if the model can make none
    bool renewed[SIGHTED_AT_ONCE];      // it held another network's output
    FacedBuffer features;               // only its capacity is used
} SightedFaces;

// For the store's lists of faces, so that they leave out the crops that are not needed.
const char *sighted_fingerprint(const SightedFaces *batch);
// Adds the rows of such a list, as long as there is room.
void sighted_read(SightedFaces *batch, Db *db);
// Makes the probes, which last until the next call.
bool sighted_describe(SightedFaces *batch);
// Stores the outputs that were renewed, so that a new network runs once on each face.
bool sighted_save(const SightedFaces *batch);
void sighted_free(SightedFaces *batch);
