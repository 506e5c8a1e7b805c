// Extracting the faces of a client's input, and comparing them with the call's collection.
#pragma once

#include "core/pipeline/sample.h"
#include "core/visit/tracker.h"
#include "server/service/liveness.h"
#include "server/service/turn.h"

enum { MAX_FACES = 1000 };

// The faces of one input. It holds a turn in a lane until it is closed, and belongs to one thread.
typedef struct {
    Turn turn;
    FacedDetectedFaces detected; // a matrix counts as one face, with an empty box
    float *features;             // `dimensions` for each face
    size_t dimensions;
    LivenessRule liveness; // the collection's, when the work began
    int64_t person;        // for an enrolled face, whose it is; else 0
    double extract_seconds, project_seconds;
} Extraction;

// Close it after a failure too.
bool extract_from_file(const Call *call, FacedBytes file, FacedExtractOptions options,
                       Extraction *faces);
// Its first and last steps, for a caller that finds the faces itself. The first takes the turn and
// completes the options.
bool extraction_open(const Call *call, FacedBytes file, FacedExtractOptions *options,
                     Extraction *faces);
bool extraction_project(const Call *call, Extraction *faces);
// As extract_from_file(), for X matrices that lie end to end, each of which counts as a face.
bool extract_from_matrices(const Call *call, const float *matrices, size_t count,
                           Extraction *faces);
// The same for an enrolled face of the call's group, whose person it names.
bool extract_from_enrolled(const Call *call, const char *face_id, char identity[PERSON_NAME_SIZE],
                           Extraction *faces);
// The same for boxes and landmarks alone, which need no collection.
bool detect_faces(const Call *call, FacedBytes file, FacedExtractOptions options,
                  Extraction *faces);
// Gives up the turn but keeps the faces, as a thread must before it makes a second extraction.
void extraction_leave(Extraction *faces);
void extraction_close(Extraction *faces);

typedef struct {
    FacedProbe face;         // without features if it is too small to name
    bool not_live;           // the collection requires a live face, and this one is not shown to be
    int64_t person;          // as in the extraction
    const FacedSight *sight; // if it is tracked, and then its visit is what is identified
} Probe;

// One of the faces as a probe, which borrows its features.
Probe extraction_probe(const Extraction *faces, size_t face);

typedef struct {
    double distance, score;
    FacedFaceId face;
    int64_t person;
    char identity[PERSON_NAME_SIZE], display_name[PERSON_NAME_SIZE];
} Candidate;

// The nearest people, best first. The first is the one who is named, if anyone is. Only an admin
// key is given those who do not match, or exact numbers. No one who is suspended or has expired is
// listed, and if the face is theirs, nor is anyone else.
typedef struct {
    const char *reason; // static: why no one is named, as the API spells it; else NULL
    bool compared;      // or could have been, with someone who may not be listed
    double score;       // of the nearest, or NAN; it is exact, so not for the key to see
    int64_t matched;    // whose face it is, even if they may not be named; else 0
    size_t count;
    Candidate candidates[FACED_MAX_MATCHES];
} Recognition;

// Searches the call's group.
bool recognise(const Call *call, Probe probe, size_t wanted, Recognition *recognition);
// Compares the largest face with one person, so no one else is a candidate.
bool verify_person(const Call *call, const Extraction *faces, const PersonName *name,
                   Recognition *recognition);
// The one-to-one score of two faces. If `a` is enrolled, it is only as exact as a candidate's. The
// pair is `barred`, and scores 0, if `b` is not live or the person of `a` may not be named.
bool compare_faces(const Call *call, Probe a, Probe b, double *score, bool *barred);

typedef struct {
    FacedVerdict verdict; // FACED_NAMED if they show one person
    double score, distance;
    FacedDetectedFace faces[2]; // without their matrices
} PhotoComparison;

// Compares the largest faces of two photos, "a" and "b", with the default networks. It needs no
// collection, and keeps nothing.
bool compare_photos(const Call *call, const FacedBytes files[2], double false_match_rate,
                    PhotoComparison *comparison);
