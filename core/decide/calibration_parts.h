// What calibration.c and span.c share. Safe on any thread.
#pragma once

#include "core/decide/calibration.h"

enum { FACED_FEW_FACES = 128 }; // cost too little to be worth thinning

// The faces from `first` up to `end` in the job's stack.
typedef struct {
    size_t first, end;
} FacedRange;

// The position of face `index` among `count` that are spread evenly over the range.
static inline size_t faced_spread(FacedRange range, size_t index, size_t count) {
    return range.first + index * (range.end - range.first) / count;
}

// Projects at most `most` faces, spread evenly over the range. The caller frees them in any case.
bool faced_project_some(const FacedCalibrationJob *job, const FacedModel *model, FacedRange range,
                        size_t most, FacedFaces *faces, FacedError *error);

// Strangers against the people whom a model learned from, and against each other.
typedef struct {
    FacedSurvey learned, newcomers;
} FacedSurveys;

// True if the job's people can be held out as mixtures of each other's faces.
bool faced_has_span(const FacedCalibrationJob *job);
bool faced_survey_span(const FacedCalibrationJob *job, const FacedProgress *progress,
                       FacedSurveys *surveys, FacedError *error);
