// Says who a face is, or why no one is named. Safe on any thread that may search the gallery.
#pragma once

#include "core/decide/thresholds.h"
#include "core/face/quality.h"
#include "core/face/statistics.h"

// How one gallery's matches are judged.
typedef struct {
    FacedThresholds thresholds;
    // Borrowed. If not NULL they judge each pair, and the thresholds are only typical ones.
    const FacedStatistics *statistics;
    double false_match_rate;
    size_t dimensions;
    bool of_network; // only then does a poor face, or one that two people match, go unnamed
    FacedThresholdBasis basis; // without it or statistics, a group has the gallery's threshold
} FacedRule;

// A face to be identified. It borrows the features.
typedef struct {
    const float *features;
    FacedQuality quality;
} FacedProbe;

typedef struct {
    FacedNeighbour nearest; // the person, by their nearest face
    double evidence;        // the log-odds of the score, so above 0 for a match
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

// The evidence that a distance gives under a threshold.
double faced_evidence(double distance, double threshold);
// The API's `score`: from 0 to 1, and 0.5 at the threshold. It is not a probability.
double faced_match_score(double evidence);

// The rule for a network's own output, in a gallery of this many people.
FacedRule faced_statistical_rule(const FacedStatistics *statistics, size_t dimensions,
                                 size_t people, double false_match_rate);

// Lists at most `wanted` people, each with their own evidence, and gives no verdict.
bool faced_rank(const FacedRule *rule, const FacedIndex *gallery, const FacedProbe *probe,
                size_t wanted, FacedIdentification *result, FacedError *error);
// The same with a verdict. No evidence is above the one before it, nor above 0 for an unnamed face.
bool faced_identify(const FacedRule *rule, const FacedIndex *gallery, const FacedProbe *probe,
                    size_t wanted, FacedIdentification *result, FacedError *error);
// The same among one group's people, as in a gallery of that size. Group 0 is everyone. Under a
// network's rule, a match is not named if someone outside is nearer, which takes a second search.
bool faced_identify_in_group(const FacedRule *rule, const FacedIndex *gallery, int64_t group,
                             const FacedProbe *probe, size_t wanted, FacedIdentification *result,
                             FacedError *error);
// What takes the place of `thresholds.search` there.
double faced_group_threshold(const FacedRule *rule, const FacedIndex *gallery, int64_t group);
// Compares with one person, who is not listed if they have no faces.
bool faced_verify(const FacedRule *rule, const FacedIndex *gallery, const FacedProbe *probe,
                  int64_t person, FacedIdentification *result, FacedError *error);
// The evidence that two faces are one person's.
bool faced_compare(const FacedRule *rule, const FacedProbe *a, const FacedProbe *b,
                   double *evidence, FacedError *error);
// Of `count` faces given one name, marks the largest group that the rule takes for one person,
// whatever their quality. Where two groups are equally large, it marks none.
bool faced_majority(const FacedRule *rule, const float *features, size_t count, bool *belongs,
                    FacedError *error);
