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

// Appends the Conflicts of the page's people. It ends with the person who brings them to the page's
// limit, or sooner if that would take long. The caller frees `conflicts` in any case.
bool conflicts_find(Call *call, Page *page, FacedBuffer *conflicts);
