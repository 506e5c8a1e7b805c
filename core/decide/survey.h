// Measures the distances between the faces of different people. A survey belongs to one thread.
#pragma once

#include "core/decide/features.h"

typedef struct {
    float squared;          // the distance
    uint16_t first, second; // the probe's person and the other, as positions in `people`
    uint32_t probe;         // counted from 0 over the whole survey
} FacedComparison;

enum { FACED_SURVEY_PEOPLE = 2048 };

// All zeros is an empty survey. It takes at most FACED_SURVEY_PEOPLE people.
typedef struct {
    FacedComparison *comparisons;
    size_t count, probes;
    size_t coincident; // pairs left out for having no distance, like one image under two names
    int64_t people[FACED_SURVEY_PEOPLE];
    size_t people_count;
} FacedSurvey;

// Compares each of `probes` with each face of another person in `gallery`, and multiplies the
// distances by `scale`. Where the two are the same object, a pair counts once.
bool faced_survey_add(FacedSurvey *survey, const FacedFaces *probes, const FacedFaces *gallery,
                      double scale, FacedError *error);
void faced_survey_free(FacedSurvey *survey);
