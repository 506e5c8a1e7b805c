// Says who a face is, or why no one is named. Safe on any thread that may search the gallery.
#pragma once

#include "core/decide/thresholds.h"
#include "core/face/quality.h"
#include "core/face/statistics.h"

// How one gallery's matches are judged.
typedef struct {
    FacedThresholds thresholds;
    // Borrowed. If not NULL they judge each pair, and the thresholds are only those of typical
    // faces.
    const FacedStatistics *statistics;
    double false_match_rate;
    size_t dimensions;
    bool of_network; // only then does a poor face, or one that two people match, go unnamed
} FacedRule;

// A face to be judged. It borrows the features.
typedef struct {
    const float *features;
    FacedQuality quality;
} FacedQuery;

typedef struct {
    FacedNeighbour nearest; // the person, by their nearest face
    double evidence;        // as in thresholds.h
} FacedMatch;

typedef enum {
    FACED_NAMED,
    FACED_STRANGER,
    FACED_TOO_SMALL,
    FACED_LOW_QUALITY,
    FACED_AMBIGUOUS,
} FacedVerdict;

// As the API spells them; NULL for FACED_NAMED.
extern const char *const faced_verdict_reasons[];

enum { FACED_MAX_MATCHES = 100 };

// The nearest people, nearest first. Only the first can be named.
typedef struct {
    FacedVerdict verdict;
    size_t count;
    FacedMatch matches[FACED_MAX_MATCHES];
} FacedIdentification;

// The rule of a network's own output, for a gallery of this many people.
FacedRule faced_statistical_rule(const FacedStatistics *statistics, size_t dimensions,
                                 size_t people, double false_match_rate);

// Lists at most `wanted` people. No evidence is above the one before it, nor above 0 unless the
// face is named.
bool faced_identify(const FacedRule *rule, const FacedIndex *gallery, const FacedQuery *query,
                    size_t wanted, FacedIdentification *result, FacedError *error);
// The same, but each has their own evidence, and there is no verdict.
bool faced_rank(const FacedRule *rule, const FacedIndex *gallery, const FacedQuery *query,
                size_t wanted, FacedIdentification *result, FacedError *error);
// Compares with one person, who is not listed if they have no faces.
bool faced_verify(const FacedRule *rule, const FacedIndex *gallery, const FacedQuery *query,
                  int64_t person, FacedIdentification *result, FacedError *error);
// The evidence that two faces are one person's.
bool faced_compare(const FacedRule *rule, const FacedQuery *a, const FacedQuery *b,
                   double *evidence, FacedError *error);
// The same, whatever their quality, of each of `count` faces against each of `few` that are spread
// evenly among them, as `count` rows.
bool faced_compare_all(const FacedRule *rule, const float *features, size_t count, size_t few,
                       double *evidence, FacedError *error);
