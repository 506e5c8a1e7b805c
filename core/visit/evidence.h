// What the frames of one visit show of who it is. Belongs to one thread at a time.
#pragma once

#include "core/decide/verdict.h"

// Whom faces are compared with, and how. Everything is borrowed.
typedef struct {
    const FacedRule *rule;
    const FacedIndex *gallery;
    int64_t group; // 0 for everyone
} FacedSearch;

// Owns its arrays. All zeros is a visit that has shown nothing yet.
typedef struct {
    // The pool: the weighted mean of the frames' features, and their weighted variance.
    float *mean;
    double variance, weight;
    FacedQuality quality; // of its best frame
    // The pool as it was at the last look, which is what is searched for.
    float *probe;
    double probe_variance, probe_weight;
    // Of the false match rate: the share that the probe is tested at, and what all looks have used.
    double share, spent;
    int64_t person; // who was last named, or 0
} FacedEvidence;

// How much a face of this quality counts.
double faced_evidence_weight(const FacedQuality *quality);
bool faced_evidence_add(FacedEvidence *evidence, const FacedRule *rule, const FacedProbe *face,
                        FacedError *error);
// Empties the pool. What has been spent stays spent.
void faced_evidence_clear(FacedEvidence *evidence);

// As faced_identify_in_group(), for a pool that is not empty. It may be called on every frame, and
// then follows changes of the gallery. The rate holds for all the calls of a visit together.
bool faced_evidence_identify(FacedEvidence *evidence, const FacedSearch *search, size_t wanted,
                             FacedIdentification *result, FacedError *error);
// Whom a face is named as by itself, at a small share of the rate, or 0.
bool faced_name_alone(const FacedSearch *search, const FacedProbe *face, int64_t *person,
                      FacedError *error);
// By how many standard deviations of strangers' scores two faces, or pools, are more alike than
// they must be to count as one person. NAN if the first is NULL.
bool faced_likeness(const FacedRule *rule, const float *a, const float *b, double *likeness,
                    FacedError *error);
// The same for a face and an enrolled person. NAN if either is missing.
bool faced_likeness_to_person(const FacedSearch *search, int64_t person, const float *features,
                              double *likeness, FacedError *error);
