// What one write makes of a visit's latest report: its sighting, and the events that it raises.
#pragma once

#include "server/cache/cache.h"
#include "server/store/sightings.h"

// What earlier writes have made of a visit. It starts as all zeros.
typedef struct {
    bool stored;     // as a sighting
    bool erased;     // since then, so it must not come back
    unsigned raised; // EventTypes
} VisitHistory;

typedef struct {
    Sighting sighting;
    bool alarms;      // it has shown someone unknown for long enough to say so
    FacedSample face; // a better one than before, if sighting.has_face; its owner frees it
    int64_t erasures; // the collection's, when that face was seen
    // When it was given a name or began to alarm, and when it was last reported. Events bear these
    // times of the server's clock, however late they are written.
    int64_t decided_at, reported_at;
    VisitHistory history;
} Recording;

// Whether a face has that reason because of who it is, and not because it is hard to make out.
bool reason_alarms(const char *reason);
// The collection's record as the cache has it. False if it has been deleted.
bool recording_collection(Cache *cache, int64_t id, CollectionRecord *record);

// Writes them in one transaction, if any leaves a trace, and brings their histories up to date.
// After a failure the histories mean nothing.
bool recordings_write(Cache *cache, Recording *recordings, size_t count, FacedError *error);
// Ends some sightings that have had no report since `time`, and raises the events that they lack.
bool recordings_close(Cache *cache, int64_t time, FacedError *error);
