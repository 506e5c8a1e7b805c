// The checks that keep poor photos and wrong labels out of a photo collection.
#pragma once

#include "server/service/enrolment.h"

// What the checks of identity judge by. They are looser than naming, and ignore the collection's
// settings: a doubtful face costs a refusal that an admin can overrule.
typedef struct {
    FacedRule rival;    // a face that passes it under another name is that person's
    FacedRule likeness; // a face that fails it against the person's others is not theirs
    bool has_likeness;  // false without a calibration, under which nothing resembles anything
} ScreeningRules;

// Needs the gallery's lock.
bool screening_rules(const Gallery *gallery, ScreeningRules *rules, FacedError *error);

// A face that its person does not have yet.
typedef struct {
    Enrolment *enrolment;
    const float *features;
    int64_t person; // 0 for a new one
} Applicant;

// Gives each refused face its error, and reorders the list. The caller holds the store's writer
// and has synced the cache, so the gallery is the one that these faces would join.
bool screen_faces(const Call *call, Applicant *applicants, size_t count);
