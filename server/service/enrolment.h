// Adding faces to the call's collection.
#pragma once

#include "core/pipeline/sample.h"
#include "server/service/liveness.h"

enum { MAX_BATCH = 1000 };

// Which of the checks in screening.h a face passes over. Only an admin may waive any.
typedef enum { WAIVE_NOTHING, WAIVE_IDENTITY, WAIVE_ALL } Waiver;

typedef struct {
    // What to enrol. One whose `error` has a code already is passed over.
    PersonName name;
    FacedBytes file;
    const FacedSample *sample; // of a sighting, in place of the file; may be NULL
    FacedExtractOptions extract;
    Waiver waiver;
    LivenessRule liveness; // needs the network in `extract` if it requires anything

    // The outcome.
    FacedError error; // has a code if this face was refused
    FacedFaceId face;
    FacedQuality quality;
    bool created; // false if the person had this image already
} Enrolment;

// Enrols, in one transaction, all that can be. False, with none enrolled, if the server failed
// or the client left. It may reopen the collection.
bool enrol_faces(Call *call, Enrolment *enrolments, size_t count);
// One alone, whose refusal is the call's error. An invitation's key may use only this, and with an
// empty name means its own person.
bool enrol_face(Call *call, Enrolment *enrolment);
