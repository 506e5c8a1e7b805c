// Finding the faces of a client's file, and comparing them with a gallery.
#pragma once

#include "core/pipeline/sample.h"
#include "server/service/turn.h"

enum { MAX_FACES = 1000 };

// The faces of one file. It holds a turn in a lane until it is closed, and belongs to one thread.
typedef struct {
    Gallery *gallery; // borrowed
    Turn turn;
    FacedDetectedFaces detected;          // a matrix counts as one face, with an empty box
    float *features;                      // the gallery's dimensions for each face
    double look_seconds, project_seconds; // to find and describe the faces, and to project them
} Probe;

typedef struct {
    double distance, score;
    FacedFaceId face;
    char identity[PERSON_NAME_SIZE];
} Candidate;

// The nearest people, best first. The first is the one who is named, if anyone is. Only an admin
// key is given those who do not match, or exact numbers.
typedef struct {
    FacedVerdict verdict;
    bool compared; // with someone, though they may not be listed
    size_t count;
    Candidate candidates[FACED_MAX_MATCHES];
} Recognition;

// Closing is right after a failure too.
bool probe_open(const Call *call, Gallery *gallery, FacedBytes file, FacedExtractOptions options,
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
// Borrows from the probe. It has no features if the face is too small to name.
FacedQuery probe_query(const Probe *probe, size_t face);
// Fails, saying why, unless the largest face can be compared.
bool probe_require_face(const Probe *probe, FacedError *error);

bool recognise(const Call *call, Gallery *gallery, FacedQuery query, size_t wanted,
               Recognition *recognition);
// One to one, so no one else is a candidate.
bool verify_person(const Call *call, Gallery *gallery, FacedQuery query, const PersonName *name,
                   Recognition *recognition);
// The one-to-one score of two faces. If `a` is `enrolled`, it is as exact as a candidate's.
bool compare_faces(const Call *call, Gallery *gallery, FacedQuery a, bool enrolled, FacedQuery b,
                   double *score);

// Boxes and landmarks, without any collection.
bool detect_faces(const Call *call, FacedBytes file, FacedExtractOptions options,
                  FacedDetectedFaces *detected);
