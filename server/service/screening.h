// The checks that keep poor photos and wrong labels out of a photo collection.
#pragma once

#include "server/service/enrolment.h"

// A face that its person does not have yet.
typedef struct {
    Enrolment *enrolment;
    const float *features;
    int64_t person; // 0 for a new one
} Applicant;

// Gives each refused face its error, and reorders the list. The caller holds the store's writer
// and has synced the cache, so the gallery is the one that these faces would join.
bool screen_faces(const Call *call, Applicant *applicants, size_t count);

// A stored face that enrolment would refuse, or two names that are probably one person.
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
