// Turns the reports of visits into sightings and events. Reports wait in memory, a later one taking
// the place of an earlier, and one thread writes them in batches. Safe on any thread.
#pragma once

#include "server/cache/cache.h"
#include "server/store/sightings.h"

// A visit as it stands. Its pointers are borrowed for the call.
typedef struct {
    int64_t collection;
    FacedFaceId id; // from id_generate_ordered(); it is the sighting's too
    const char *source;
    int64_t person;               // or 0
    int64_t matched;              // whom it is of, even if they may not be named, or 0
    const char *reason;           // static: why there is no person, as the API spells it
    double score, liveness;       // exact, whatever the key may see; NAN for none
    double first_seen, last_seen; // Unix time
    bool ended;
    const FacedSample *face; // the best so far, with its quality, if this frame gave it; else NULL
} VisitReport;

typedef struct Sightings Sightings;

// The cache must outlive it.
Sightings *sightings_start(Cache *cache, FacedError *error);
// Writes what still waits, and frees it. Accepts NULL.
void sightings_free(Sightings *sightings);

// Report a visit at each of its frames, and at its end. This never waits for the database: what
// does not fit in memory is dropped and counted. It takes the cache's and the gallery's locks.
void sightings_report(Sightings *sightings, const VisitReport *report);
// Waits for one attempt to write all that has been reported so far.
void sightings_flush(Sightings *sightings);

// Ends the sightings that a daemon left open when it died, and raises the events that they lack.
bool sightings_close_abandoned(Sightings *sightings, FacedError *error);
