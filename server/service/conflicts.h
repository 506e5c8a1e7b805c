// Finds the stored faces that enrolment would refuse, and the names that are probably one person.
#pragma once

#include "server/service/service.h"

typedef struct {
    const char *kind; // static: the code that enrolment would give, or "same_person"
    char identity[PERSON_NAME_SIZE];
    FacedFaceId face;
    FacedQuality quality;
    // Whom the face matches, if anyone: else the name is empty.
    char other_identity[PERSON_NAME_SIZE];
    FacedFaceId other_face;
    double score;
} Conflict;

// Appends the Conflicts of the people after the id `*last_person`, and moves that on. It ends with
// the person who brings them to `enough`, or sooner if that would take long. The caller frees
// `conflicts` in any case.
bool conflicts_find(const Call *call, Gallery *gallery, size_t enough, int64_t *last_person,
                    bool *more, FacedBuffer *conflicts);
