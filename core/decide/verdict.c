// Without a network's statistics, a match is a distance under the gallery's threshold.
//
// With them, scores are normalised: a cosine becomes its standard score among impostor pairs like
// these two faces (core/face/statistics.h). A match must pass what the best of N impostors reaches
// at the false match rate, plus a margin for what the statistics do not know, such as another
// camera or relatives. A small gallery shows nothing of that, so its margin is wide, and wider for
// a poor face. In a large one the runners-up are impostors to the probe, so the margin follows how
// far they stand above their expected scores.
//
// A person is compared by the mean of their faces, which cancels much of each photo's noise. Their
// nearest face counts too, since one photo may be unlike their others.
//
// A group is judged as a gallery of its size, to which everyone else is a stranger. But a relative
// passes far more often than other strangers, so a network's match must also be the nearest of all.
#include "core/decide/verdict.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const faced_verdict_reasons[] = {NULL, "stranger", "too_small", "low_quality",
                                             "ambiguous"};

// The margins of a small and a large gallery, in standard deviations. They count equally at
// HALFWAY_PEOPLE. docs/internals/decision.md gives the rates that they lead to.
static const double SMALL_MARGIN = 1.3, LARGE_MARGIN = 0.42, HALFWAY_PEOPLE = 45;
// The first grows for each unit of recognisability that the probe lacks of a good face's.
static const double MARGIN_PER_DOUBT = 0.3, GOOD_RECOGNISABILITY = 3.25;
// The second grows for each deviation by which the runners-up exceed their expected scores.
static const double MARGIN_PER_EXCESS = 1.2;
// Taken off the nearest face's standard score, as each face is one more chance of a false match.
static const double NEAREST_FACE_HANDICAP = 0.4;
// Under this no one is named.
static const double LEAST_RECOGNISABILITY = -1.25;
// The score is 0.83 one deviation above the threshold, and 0.84 at nine tenths of its distance.
static const double EVIDENCE_PER_DEVIATION = 1.6, EVIDENCE_PER_LOG_DISTANCE = 16;
// A match must lead any other by this much evidence.
static const double CLEAR_LEAD = 3.2;
// How many of the nearest people show the runners-up's excess, at most and at least.
enum { RANKED = 8, LEAST_RANKED = 3 };

double faced_evidence(double distance, double threshold) {
    if (!(threshold > 0))
        return -INFINITY;
    // Finite at no distance too, so that two such matches compare as equal.
    return EVIDENCE_PER_LOG_DISTANCE * log(threshold / fmax(distance, 1e-6 * threshold));
}

double faced_match_score(double evidence) {
    return 1 / (1 + exp(-evidence));
}

// What a standard normal variable exceeds at this rate. Newton's method converges from above.
static double upper_quantile(double rate) {
    double z = sqrt(-2 * log(rate));
    for (int i = 0; i < 6; i++) {
        const double tail = erfc(z * M_SQRT1_2) / 2;
        z += log(tail / rate) * tail * sqrt(2 * M_PI) * exp(z * z / 2);
    }
    return z;
}

static double recognisability(const FacedProbe *probe) {
    return probe->quality.judged ? probe->quality.recognisability : INFINITY;
}

// The standard score that a match must pass.
static double needed_score(double rate, size_t people, double recognisable, double excess) {
    const double count = (double)FACED_MAX(people, 1), large = count / (count + HALFWAY_PEOPLE);
    const double doubt = fmax(GOOD_RECOGNISABILITY - recognisable, 0);
    return upper_quantile(rate / count) + (1 - large) * (SMALL_MARGIN + MARGIN_PER_DOUBT * doubt) +
           large * (LARGE_MARGIN + MARGIN_PER_EXCESS * fmax(excess, 0));
}

static double typical_threshold(const FacedStatistics *statistics, double rate, size_t people) {
    const double cosine = faced_typical_cosine(statistics, needed_score(rate, people, INFINITY, 0));
    return sqrt(fmax(2 - 2 * cosine, 0));
}

FacedRule faced_statistical_rule(const FacedStatistics *statistics, size_t dimensions,
                                 size_t people, double false_match_rate) {
    const FacedThresholds typical = {
        typical_threshold(statistics, false_match_rate, people),
        typical_threshold(statistics, false_match_rate, 1), "prior",
        "Each pair of faces has its own threshold, from the network's statistics. This one is for "
        "typical adults in good photos."};
    return (FacedRule){typical, statistics, false_match_rate, dimensions, .of_network = true};
}

// Faces whose scores are normalised. Whoever allocates it frees both arrays, in any case.
typedef struct {
    size_t count, dimensions;
    float *vectors; // zeros at first
    FacedProfile *profiles;
} Faces;

static bool allocate_faces(Faces *faces, size_t count, size_t dimensions, FacedError *error) {
    *faces = (Faces){count, dimensions, calloc(count * dimensions, sizeof(float)),
                     malloc(count * sizeof(FacedProfile))};
    return (faces->vectors && faces->profiles) || faced_out_of_memory(error);
}

static void accumulate(Faces *faces, size_t at, const float *features) {
    cblas_saxpy(faces->dimensions, 1, features, 1, faces->vectors + at * faces->dimensions, 1);
}

// Scales the vectors to unit length, and looks them up in the statistics.
static bool profile_faces(Faces *faces, const FacedStatistics *statistics, FacedError *error) {
    for (size_t i = 0; i < faces->count; i++) {
        float *vector = faces->vectors + i * faces->dimensions;
        const float length = cblas_snrm2(faces->dimensions, vector, 1);
        cblas_sscal(faces->dimensions, isnormal(length) ? 1 / length : 0, vector, 1);
    }
    return faced_profile(statistics, faces->vectors, faces->count, faces->profiles, error);
}

static double standard_score(const Faces *faces, size_t a, size_t b) {
    const size_t width = faces->dimensions;
    float cosine = cblas_sdot(width, faces->vectors + a * width, 1, faces->vectors + b * width, 1);
    return faced_standard_score(&faces->profiles[a], &faces->profiles[b], cosine);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// How far the runners-up stand above what their ranks among `people` impostors would give. Taking
// the median passes over a relative, or the same person under another name.
static double runners_up_excess(const Faces *faces, size_t ranked, size_t people) {
    if (ranked < LEAST_RANKED)
        return 0;
    double excess[RANKED];
    const size_t count = FACED_MIN(ranked, RANKED) - 1;
    for (size_t rank = 1; rank <= count; rank++)
        excess[rank - 1] = standard_score(faces, 0, 1 + rank) -
                           upper_quantile(((double)rank + 0.5) / (double)people);
    qsort(excess, count, sizeof *excess, ascending);
    return excess[(count - 1) / 2];
}

// Gives the first `wanted` of the listed people their evidence, as the nearest among `people`.
static bool normalise_scores(const FacedRule *rule, const FacedIndex *gallery,
                             const FacedProbe *probe, size_t people, size_t wanted,
                             FacedIdentification *result, FacedError *error) {
    // The faces are the probe, then each listed person's mean, then each scored one's nearest face.
    const size_t count = result->count, scored = FACED_MIN(count, wanted), nearest = 1 + count;
    Faces faces;
    bool ok = allocate_faces(&faces, nearest + scored, rule->dimensions, error);
    if (ok)
        accumulate(&faces, 0, probe->features);
    for (size_t i = 0; ok && i < count; i++) {
        const FacedNeighbour *match = &result->matches[i].nearest;
        for (FacedFaceCursor face = {0}; faced_index_next_face(gallery, match->person, &face);) {
            accumulate(&faces, 1 + i, face.features);
            if (i < scored && memcmp(&face.id, &match->face, sizeof face.id) == 0)
                accumulate(&faces, nearest + i, face.features);
        }
    }
    ok = ok && profile_faces(&faces, rule->statistics, error);
    if (ok) {
        const double needed = needed_score(rule->false_match_rate, people, recognisability(probe),
                                           runners_up_excess(&faces, count, people));
        for (size_t i = 0; i < scored; i++) {
            double by_mean = standard_score(&faces, 0, 1 + i);
            double by_face = standard_score(&faces, 0, nearest + i) - NEAREST_FACE_HANDICAP;
            result->matches[i].evidence =
                EVIDENCE_PER_DEVIATION * (fmax(by_mean, by_face) - needed);
        }
    }
    free(faces.vectors);
    free(faces.profiles);
    return ok;
}

double faced_group_threshold(const FacedRule *rule, const FacedIndex *gallery, int64_t group) {
    if (!group)
        return rule->thresholds.search;
    const size_t people = faced_index_group_people(gallery, group);
    if (rule->statistics)
        return typical_threshold(rule->statistics, rule->false_match_rate, people);
    // What keeps the rate among everyone keeps it among fewer.
    return fmax(rule->thresholds.search,
                faced_threshold_among(&rule->basis, rule->false_match_rate,
                                      faced_index_group_faces(gallery, group), people));
}

static bool rank_group(const FacedRule *rule, const FacedIndex *gallery, int64_t group,
                       const FacedProbe *probe, size_t wanted, FacedIdentification *result,
                       FacedError *error) {
    FacedNeighbour nearest[FACED_MAX_MATCHES];
    const size_t searched =
        FACED_MIN(rule->statistics ? FACED_MAX(wanted, RANKED) : wanted, FACED_MAX_MATCHES);
    const size_t people = faced_index_group_people(gallery, group);
    const double threshold = faced_group_threshold(rule, gallery, group);
    result->count =
        faced_index_search_group(gallery, group, probe->features, INFINITY, searched, nearest);
    for (size_t i = 0; i < result->count; i++)
        result->matches[i] =
            (FacedMatch){nearest[i], faced_evidence(nearest[i].distance, threshold)};
    const bool ok = !rule->statistics || !result->count ||
                    normalise_scores(rule, gallery, probe, people, wanted, result, error);
    result->count = FACED_MIN(result->count, wanted);
    return ok;
}

bool faced_rank(const FacedRule *rule, const FacedIndex *gallery, const FacedProbe *probe,
                size_t wanted, FacedIdentification *result, FacedError *error) {
    return rank_group(rule, gallery, 0, probe, wanted, result, error);
}

// The most evidence that a face of this quality can give. It is 0 at the least recognisability, and
// rises so steeply that it matters only near there.
static double evidence_allowed(const FacedRule *rule, const FacedProbe *probe) {
    const double spare = recognisability(probe) - LEAST_RECOGNISABILITY;
    return rule->of_network ? spare * (1 + fabs(spare)) : INFINITY;
}

// Gives the verdict, and caps the evidence so that the scores agree with it and with the ranks.
static void conclude(const FacedRule *rule, const FacedProbe *probe, FacedIdentification *result) {
    FacedMatch *matches = result->matches;
    double most = evidence_allowed(rule, probe);
    const double rival = rule->of_network && result->count > 1 ? matches[1].evidence : -INFINITY;
    const bool ambiguous = most > 0 && rival > 0 && matches->evidence - rival < CLEAR_LEAD;
    if (ambiguous)
        most = matches->evidence - rival - CLEAR_LEAD;
    for (size_t i = 0; i < result->count; i++)
        most = matches[i].evidence = fmin(matches[i].evidence, most);
    if (result->count && matches->evidence > 0)
        result->verdict = FACED_NAMED;
    else if (ambiguous)
        result->verdict = FACED_AMBIGUOUS;
    else
        result->verdict =
            faced_quality_is_poor(&probe->quality) ? FACED_LOW_QUALITY : FACED_STRANGER;
}

// Takes away the evidence for a match in a group, if anyone else is nearer.
static void yield_to_outsider(const FacedIndex *gallery, const FacedProbe *probe,
                              FacedIdentification *result) {
    const FacedMatch match = result->matches[0];
    FacedNeighbour nearest;
    if (match.evidence <= 0 ||
        !faced_index_search_group(gallery, 0, probe->features, match.nearest.distance, 1,
                                  &nearest) ||
        nearest.distance == match.nearest.distance)
        return;
    for (size_t i = 0; i < result->count; i++)
        result->matches[i].evidence = fmin(result->matches[i].evidence, -match.evidence);
}

bool faced_identify_in_group(const FacedRule *rule, const FacedIndex *gallery, int64_t group,
                             const FacedProbe *probe, size_t wanted, FacedIdentification *result,
                             FacedError *error) {
    const size_t with_rival = rule->of_network ? FACED_MAX(wanted, 2) : wanted;
    if (!rank_group(rule, gallery, group, probe, with_rival, result, error))
        return false;
    if (rule->of_network && result->count &&
        faced_index_group_people(gallery, group) < faced_index_people(gallery))
        yield_to_outsider(gallery, probe, result);
    conclude(rule, probe, result);
    result->count = FACED_MIN(result->count, wanted);
    return true;
}

bool faced_identify(const FacedRule *rule, const FacedIndex *gallery, const FacedProbe *probe,
                    size_t wanted, FacedIdentification *result, FacedError *error) {
    return faced_identify_in_group(rule, gallery, 0, probe, wanted, result, error);
}

bool faced_verify(const FacedRule *rule, const FacedIndex *gallery, const FacedProbe *probe,
                  int64_t person, FacedIdentification *result, FacedError *error) {
    FacedMatch *match = result->matches;
    result->count = faced_index_nearest_of(gallery, probe->features, person, &match->nearest);
    if (result->count) {
        match->evidence = faced_evidence(match->nearest.distance, rule->thresholds.pair);
        if (rule->statistics && !normalise_scores(rule, gallery, probe, 1, 1, result, error))
            return false;
    }
    conclude(rule, probe, result);
    return true;
}

// Writes a row of evidence for each of `count` faces, against `few` of them that are spread evenly.
static bool compare_pairs(const FacedRule *rule, const float *features, size_t count, size_t few,
                          double recognisable, double *evidence, FacedError *error) {
    const size_t dimensions = rule->dimensions;
    if (!rule->statistics) {
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < few; j++) {
                const float *other = features + j * count / few * dimensions;
                float distance = faced_distance(features + i * dimensions, other, dimensions);
                evidence[i * few + j] = faced_evidence(distance, rule->thresholds.pair);
            }
        return true;
    }
    Faces faces;
    bool ok = allocate_faces(&faces, count, dimensions, error);
    for (size_t i = 0; ok && i < count; i++)
        accumulate(&faces, i, features + i * dimensions);
    ok = ok && profile_faces(&faces, rule->statistics, error);
    const double needed = needed_score(rule->false_match_rate, 1, recognisable, 0);
    for (size_t i = 0; ok && i < count; i++)
        for (size_t j = 0; j < few; j++)
            evidence[i * few + j] =
                EVIDENCE_PER_DEVIATION * (standard_score(&faces, i, j * count / few) - needed);
    free(faces.vectors);
    free(faces.profiles);
    return ok;
}

bool faced_compare(const FacedRule *rule, const FacedProbe *a, const FacedProbe *b,
                   double *evidence, FacedError *error) {
    const FacedProbe *poorer = recognisability(a) < recognisability(b) ? a : b;
    float *both = malloc(2 * rule->dimensions * sizeof *both);
    if (!both)
        return faced_out_of_memory(error);
    memcpy(both, a->features, rule->dimensions * sizeof *both);
    memcpy(both + rule->dimensions, b->features, rule->dimensions * sizeof *both);
    double against_a[2];
    const bool ok = compare_pairs(rule, both, 2, 1, recognisability(poorer), against_a, error);
    if (ok)
        *evidence = fmin(against_a[1], evidence_allowed(rule, poorer));
    free(both);
    return ok;
}

// A bit for each voter that the face matches.
static uint64_t supporters(const double *evidence, size_t voters, size_t face) {
    uint64_t bits = 0;
    for (size_t voter = 0; voter < voters; voter++)
        bits |= (uint64_t)(evidence[face * voters + voter] > 0) << voter;
    return bits;
}

// At most 64 faces vote, which keeps the work linear. The voters of the face with the most support
// are the group. A face belongs if it matches half of them, so one odd photo excludes no one.
bool faced_majority(const FacedRule *rule, const float *features, size_t count, bool *belongs,
                    FacedError *error) {
    const size_t voters = FACED_MIN(count, 64);
    double *evidence = calloc(count * voters + 1, sizeof *evidence);
    const bool ok = evidence
                        ? compare_pairs(rule, features, count, voters, INFINITY, evidence, error)
                        : faced_out_of_memory(error);
    uint64_t group = 0;
    for (size_t face = 0; ok && face < count; face++) {
        const uint64_t own = supporters(evidence, voters, face);
        if (__builtin_popcountll(own) > __builtin_popcountll(group))
            group = own;
    }
    const int size = __builtin_popcountll(group);
    bool tied = false;
    for (size_t face = 0; ok && face < count; face++) {
        const uint64_t own = supporters(evidence, voters, face);
        belongs[face] = 2 * __builtin_popcountll(own & group) >= size;
        tied |= !belongs[face] && __builtin_popcountll(own) >= size;
    }
    if (tied)
        memset(belongs, 0, count * sizeof *belongs);
    free(evidence);
    return ok;
}
