// Finding the faces of a client's file, and comparing them with a gallery.
#pragma once

#include "core/pipeline/sample.h"
#include "server/service/service.h"

enum { MAX_CANDIDATES = 100, MAX_FACES = 1000 };

// The faces of one file. It holds a turn in a lane until it is closed, and belongs to one thread.
typedef struct {
    Gallery *gallery; // borrowed
    Gate *gate;
    FacedSightings sightings;             // a matrix counts as one face, with an empty box
    float *features;                      // the gallery's dimensions for each face
    double look_seconds, project_seconds; // to find and describe the faces, and to project them
} Probe;

typedef struct {
    double distance, score;
    bool match; // the distance is under the threshold
    FacedFaceId face;
    char identity[PERSON_NAME_SIZE];
} Candidate;

// Closing is right after a failure too. The options' pixel limit is the service's to set.
bool probe_open(const Call *call, Gallery *gallery, FacedBytes file, FacedLookOptions options,
                Probe *probe);
// The same for X matrices that lie end to end, each of which counts as a face.
bool probe_open_matrices(const Call *call, Gallery *gallery, const float *matrices, size_t count,
                         Probe *probe);
// The same for an enrolled face, whose person it names.
bool probe_open_enrolled(const Call *call, Gallery *gallery, const char *face_id,
                         char identity[PERSON_NAME_SIZE], Probe *probe);
// Gives up the turn but keeps the faces, as a thread must before it opens a second probe.
void probe_leave(Probe *probe);
void probe_close(Probe *probe);
// NULL for a face that is too small to name.
const float *probe_features(const Probe *probe, size_t face);
// The features of the largest face, or an error that says why there are none.
const float *probe_largest(const Probe *probe, FacedError *error);

// The nearest people, best first, judged by the threshold for a search.
bool recognise(Gallery *gallery, const float *features, size_t wanted, Candidate *candidates,
               size_t *found, FacedError *error);
// The person's nearest face, judged by the one-to-one threshold.
bool verify_person(const Call *call, Gallery *gallery, const float *features,
                   const PersonName *name, Candidate *candidate);

// The score of two faces' features, by the one-to-one threshold.
double compare_features(Gallery *gallery, const float *a, const float *b);

// Boxes and landmarks, without any collection.
bool detect_faces(const Call *call, FacedBytes file, FacedLookOptions options,
                  FacedSightings *sightings);
