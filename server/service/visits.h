// The sources that are sending frames, each with its open visits, and the reports of those to the
// sightings. All of it lies in this daemon's memory alone.
#pragma once

#include "core/visit/camera.h"
#include "server/service/service.h"

enum { MAX_SOURCES = 1024 };

typedef struct Visits Visits;

Visits *visits_new(FacedError *error);
// Call it about once a second. It sends the reports that a source's pause would leave held, and
// forgets the sources that have fallen silent, which ends their visits.
void visits_tick(Visits *visits);
// Ends every visit. No source may be held. Accepts NULL.
void visits_free(Visits *visits);

// One camera, as one group of one collection sees it.
typedef struct {
    // Constant.
    Service *service;
    int64_t collection, group;
    char name[SOURCE_NAME_SIZE];

    // Guarded by the lock of the Visits.
    int users;
    double used_at; // on clock_seconds()
    bool paused;    // its held reports have been sent since then

    pthread_mutex_t lock; // guards the rest
    FacedCamera camera;
    int64_t model_id;                   // that the visits' features were made with
    double taken_at;                    // the Unix time of its last frame
    IdText ended[2 * FACED_MAX_VISITS]; // the visits that the present frame has closed
    size_t ended_count;
} Source;

// Locks the call's source of this name. For a new one, the longest idle may have to be forgotten.
Source *source_acquire(const Call *call, const char *name);
// Accepts NULL.
void source_release(Source *source);

// What a visit has come to, which is its `note`.
typedef struct {
    VisitReport report; // with the best face, while that is still to be sent
    bool erased;        // its person has been, so nothing more is sent
    bool held;          // the report has a name that waits for more live frames
    bool named;         // a name has been sent
    // Its best face, for the sighting and for a new model.
    FacedSample best;
    double best_weight; // 0 before the first
    bool best_is_live, best_is_reported;
} VisitRecord;

// Gives the record of a visit of the source, which is made at the first call.
VisitRecord *visit_record(const Source *source, FacedVisit *visit, FacedError *error);
// Sends the report to the sightings, held or not.
void visit_send(const Source *source, VisitRecord *record);
