// An endless crowd of made-up people, and galleries of them under a recognizer. Each call fails
// the test instead of returning an error.
#pragma once

#include "core/recognizer/recognizer.h"
#include "tests/unit/support/stacks.h"

// A face is `scale` times: its person's pattern, plus `noise` times a pattern of its own.
typedef struct {
    FacedShape shape;
    double noise, scale;
    uint64_t seed;
} Crowd;

void crowd_face(const Crowd *crowd, int64_t person, size_t shot, float *matrix);
FacedRecipe crowd_recipe(const Crowd *crowd, FacedMetric metric);
// Trains on the first `shots` of the people from 1 to `people`. NULL if training fails.
FacedRecognizer *crowd_train(const Crowd *crowd, FacedMetric metric, FacedTrainOptions options,
                             size_t people, size_t shots, const FacedProgress *progress,
                             FacedError *error);

// Owns the recognizer and the index.
typedef struct {
    Crowd crowd;
    FacedRecognizer *recognizer;
    FacedIndex *index;
} CrowdGallery;

// Takes the recognizer. NULL asks for model 0 under the euclidean metric.
CrowdGallery crowd_gallery_new(Crowd crowd, FacedRecognizer *recognizer);
void crowd_gallery_free(CrowdGallery *gallery);
void crowd_enrol(CrowdGallery *gallery, int64_t name, int64_t person, size_t shot);
// Enrols the first `shots` of the people from `first` to `last`, under their own names.
void crowd_enrol_people(CrowdGallery *gallery, int64_t first, int64_t last, size_t shots);
FacedThresholds crowd_thresholds(const CrowdGallery *gallery, double false_match_rate);
// The share of the people from `first` to `last` whose new face is within `threshold` of anyone.
double crowd_matched(const CrowdGallery *gallery, int64_t first, int64_t last, double threshold);
