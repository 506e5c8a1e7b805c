// Sorts the faces of one source's consecutive frames into visits. Belongs to one thread at a time.
// For each frame, call faced_tracker_advance(), then perhaps faced_tracker_recall() on each face,
// then faced_tracker_update(), and then faced_sight_identify() on each face.
#pragma once

#include "core/visit/evidence.h"
#include "core/visit/glance.h"
#include "core/visit/life.h"

enum {
    FACED_MAX_VISITS = 64,
    // A visit ends when frames have not shown it for this many seconds,
    FACED_ABSENCE_SECONDS = 2,
    // or when no frame has come for this many.
    FACED_SILENCE_SECONDS = 10,
};

// One person's stay in view. The tracker owns it.
typedef struct {
    FacedDetection place; // where it was last seen
    double last_seen;
    int missed; // frames since then
    bool taken; // by a face of the present frame
    FacedEvidence evidence;
    FacedLife life;
    double doubt; // that the latest faces at its place are its own
    float *trail; // the features of the latest, if it followed from a certain one; else NULL
    // Its last face that was described and pooled.
    FacedGlance glance;
    FacedQuality quality;
    double described_at;
    int described, undescribed; // how many were, and how many frames have come since
    void *note;                 // the caller's
} FacedVisit;

// One face of a frame.
typedef struct {
    FacedDetection place; // all zeros for a crop or a matrix, like the glance
    FacedGlance glance;
    FacedProbe probe; // without features if it is too small, or was recalled
    float liveness;   // its own, or NAN; the tracker replaces it with the visit's
    // The tracker sets these.
    FacedVisit *visit; // lasts until the next frame
    bool certain;      // that it is the visit's person; only then may it have their name
} FacedSight;

// Set the first three fields, and leave the rest zero.
typedef struct {
    size_t capacity;                                 // of visits, at most FACED_MAX_VISITS
    void (*ended)(void *context, FacedVisit *visit); // is called before a visit is freed
    void *context;
    double now;
    FacedVisit *visits[FACED_MAX_VISITS];
    size_t count;
} FacedTracker;

// Begins a frame that was taken at this many seconds, on any clock. Frames may be a little out of
// order, but a clock that is set back ends every visit.
void faced_tracker_advance(FacedTracker *tracker, double time);
// Gives the face its visit, if it is so like that visit's last that it need not be described.
bool faced_tracker_recall(FacedTracker *tracker, FacedSight *sight);
// Gives every other face its visit, and pools them. There may be `capacity` faces.
bool faced_tracker_update(FacedTracker *tracker, const FacedSearch *search,
                          float liveness_threshold, FacedSight *sights, size_t count,
                          FacedError *error);
// The decision of the face's visit, as faced_identify() gives it.
bool faced_sight_identify(const FacedSight *sight, const FacedSearch *search, size_t wanted,
                          FacedIdentification *result, FacedError *error);

// Under a new model, each visit that has a pool must be ended, or go on from one of its own faces
// as that model describes it.
bool faced_visit_restart(FacedVisit *visit, const FacedRule *rule, const FacedProbe *face,
                         FacedError *error);
// The last of the tracker's visits takes its position.
void faced_tracker_end(FacedTracker *tracker, FacedVisit *visit);
// Frees all that the tracker holds. It may be used again.
void faced_tracker_end_all(FacedTracker *tracker);
