// What `make calibrate` learned about one embedder: which kinds of face it packs closely together,
// and which of its outputs say little about who is shown. Statistics never change, so they are safe
// on any thread.
#pragma once

#include "core/base/bytes.h"

enum { FACED_MAX_KINDS = 32 };

typedef struct FacedStatistics FacedStatistics;

// The file of the default network's statistics, which is part of the library.
FacedBytes faced_default_statistics(void);
// True if the file's statistics are of outputs that were centred so.
bool faced_statistics_fit(FacedBytes file, const float *centre, size_t dimensions);
// Copies what it needs of the file.
FacedStatistics *faced_statistics_read(FacedBytes file, FacedError *error);
void faced_statistics_free(FacedStatistics *statistics);

// The log-odds that a face is good enough to enrol, from its X and the length of the network's raw
// output. A length of 0 stands for one that is not known.
float faced_recognisability(const FacedStatistics *statistics, const float *matrix, float length);

// How one face lies among the kinds of face.
typedef struct {
    float share[FACED_MAX_KINDS]; // how likely it is to be of each kind
    // Of its cosines with the strangers of each kind.
    float mean[FACED_MAX_KINDS], deviation[FACED_MAX_KINDS];
} FacedProfile;

// Takes `count` vectors of unit length.
bool faced_profile(const FacedStatistics *statistics, const float *vectors, size_t count,
                   FacedProfile *profiles, FacedError *error);
// By how many standard deviations a cosine exceeds that of two strangers like these faces.
double faced_standard_score(const FacedProfile *a, const FacedProfile *b, double cosine);
// The cosine that has this standard score between two typical faces in good photos.
double faced_typical_cosine(const FacedStatistics *statistics, double standard_score);
