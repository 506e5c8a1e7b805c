// Without statistics, a match is a distance under the gallery's threshold.
//
// With them, it is a standard score (core/face/statistics.h) above what the best of N strangers
// reaches at the rate asked for, plus a margin for what the statistics do not know: another camera,
// another way to spoil a photo, relatives. A small gallery shows nothing of that, so its margin is
// wide, and wider for a poor face. A large one shows it in the runners-up, who are strangers to the
// face: the margin follows how far they stand above their expected scores.
//
// A person is compared by the mean of their faces, which cancels much of each photo's chance. Their
// nearest face counts too, since one look may be unlike their others.
#include "core/decide/verdict.h"

#include "core/base/common.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const faced_verdict_reasons[] = {NULL, "stranger", "too_small", "low_quality",
                                             "ambiguous"};

// Margins are in standard deviations. docs/strangers.md gives the rates that they lead to.
static const double BLIND_MARGIN = 1.3, SEEN_MARGIN = 0.42, MARGIN_PER_EXCESS = 1.2;
// The blind margin grows by this for each unit that the recognisability lacks of a good face's.
static const double MARGIN_PER_DOUBT = 0.3, GOOD_RECOGNISABILITY = 3.25;
// A gallery of this many people has half of each margin.
static const double TELLING_PEOPLE = 45;
// Each face is one more chance of a false match.
static const double NEAREST_FACE_HANDICAP = 0.4;
// Under this no one is named.
static const double LEAST_RECOGNISABILITY = -1.25;
// The score is 0.83 one deviation above the threshold.
static const double EVIDENCE_PER_DEVIATION = 1.6;
// A match must lead any other by this much evidence.
static const double CLEAR_LEAD = 3.2;
enum { RANKED = 8, LEAST_RANKED = 3 };

// What a standard normal variable exceeds at this rate. Newton's method converges from above.
static double upper_quantile(double rate) {
    double z = sqrt(-2 * log(rate));
    for (int i = 0; i < 6; i++) {
        const double tail = erfc(z * M_SQRT1_2) / 2;
        z += log(tail / rate) * tail * sqrt(2 * M_PI) * exp(z * z / 2);
    }
    return z;
}

static double recognisability(const FacedQuery *query) {
    return query->quality.judged ? query->quality.recognisability : INFINITY;
}

static double needed_score(double rate, size_t people, double recognisable, double excess) {
    const double count = (double)FACED_MAX(people, 1), seen = count / (count + TELLING_PEOPLE);
    const double doubt = fmax(GOOD_RECOGNISABILITY - recognisable, 0);
    return upper_quantile(rate / count) + (1 - seen) * (BLIND_MARGIN + MARGIN_PER_DOUBT * doubt) +
           seen * (SEEN_MARGIN + MARGIN_PER_EXCESS * fmax(excess, 0));
}

static double typical_threshold(const FacedStatistics *statistics, double rate, size_t people) {
    const double cosine = faced_typical_cosine(statistics, needed_score(rate, people, INFINITY, 0));
    return sqrt(fmax(2 - 2 * cosine, 0));
}

FacedRule faced_statistical_rule(const FacedStatistics *statistics, size_t dimensions,
                                 size_t people, double false_match_rate) {
    return (FacedRule){{typical_threshold(statistics, false_match_rate, people),
                        typical_threshold(statistics, false_match_rate, 1), "prior",
                        "Each pair of faces has its own threshold, from the network's statistics. "
                        "This one is for typical adults in good photos."},
                       statistics,
                       false_match_rate,
                       dimensions,
                       true};
}

// Vectors at unit length, with their profiles. Owns both arrays.
typedef struct {
    const FacedRule *rule;
    size_t count;
    float *vectors;
    FacedProfile *profiles;
} Faces;

static void free_faces(Faces *faces) {
    free(faces->vectors);
    free(faces->profiles);
}

static bool reserve_faces(const FacedRule *rule, size_t most, Faces *faces, FacedError *error) {
    *faces = (Faces){rule, 0, calloc(most * rule->dimensions, sizeof(float)),
                     malloc(most * sizeof(FacedProfile))};
    return (faces->vectors && faces->profiles) || faced_out_of_memory(error);
}

static float *vector_of(const Faces *faces, size_t position) {
    return faces->vectors + position * faces->rule->dimensions;
}

static void accumulate(Faces *faces, size_t position, const float *features) {
    cblas_saxpy((int)faces->rule->dimensions, 1, features, 1, vector_of(faces, position), 1);
    faces->count = FACED_MAX(faces->count, position + 1);
}

static bool profile_faces(Faces *faces, FacedError *error) {
    const int dimensions = (int)faces->rule->dimensions;
    for (size_t i = 0; i < faces->count; i++) {
        const float length = cblas_snrm2(dimensions, vector_of(faces, i), 1);
        cblas_sscal(dimensions, isnormal(length) ? 1 / length : 0, vector_of(faces, i), 1);
    }
    return faced_profile(faces->rule->statistics, faces->vectors, faces->count, faces->profiles,
                         error);
}

static double standard_score(const Faces *faces, size_t a, size_t b) {
    const float cosine =
        cblas_sdot((int)faces->rule->dimensions, vector_of(faces, a), 1, vector_of(faces, b), 1);
    return faced_standard_score(&faces->profiles[a], &faces->profiles[b], cosine);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median passes over a relative, or the same person under another name.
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

// Gives the listed people their evidence, as the nearest of a gallery of `people`.
static bool weigh_statistically(const FacedRule *rule, const FacedIndex *gallery,
                                const FacedQuery *query, size_t people, size_t wanted,
                                FacedIdentification *result, FacedError *error) {
    // The query, each person's mean, and the nearest face of those who are wanted.
    const size_t count = result->count, nearest = 1 + count;
    Faces faces;
    bool ok = reserve_faces(rule, nearest + count, &faces, error);
    if (ok)
        accumulate(&faces, 0, query->features);
    for (size_t i = 0; ok && i < count; i++) {
        const FacedNeighbour *match = &result->matches[i].nearest;
        for (FacedOwnFace face = {0}; faced_index_next_of(gallery, match->person, &face);) {
            accumulate(&faces, 1 + i, face.features);
            if (i < wanted && memcmp(&face.id, &match->face, sizeof face.id) == 0)
                accumulate(&faces, nearest + i, face.features);
        }
    }
    if ((ok = ok && profile_faces(&faces, error))) {
        const double needed = needed_score(rule->false_match_rate, people, recognisability(query),
                                           runners_up_excess(&faces, count, people));
        for (size_t i = 0; i < FACED_MIN(count, wanted); i++) {
            const double score =
                fmax(standard_score(&faces, 0, 1 + i),
                     standard_score(&faces, 0, nearest + i) - NEAREST_FACE_HANDICAP);
            result->matches[i].evidence = EVIDENCE_PER_DEVIATION * (score - needed);
        }
    }
    free_faces(&faces);
    return ok;
}

bool faced_rank(const FacedRule *rule, const FacedIndex *gallery, const FacedQuery *query,
                size_t wanted, FacedIdentification *result, FacedError *error) {
    FacedNeighbour nearest[FACED_MAX_MATCHES];
    const size_t searched =
        FACED_MIN(rule->statistics ? FACED_MAX(wanted, RANKED) : wanted, FACED_MAX_MATCHES);
    if (!faced_index_search(gallery, query->features, searched, nearest, &result->count, error))
        return false;
    for (size_t i = 0; i < result->count; i++)
        result->matches[i] =
            (FacedMatch){nearest[i], faced_evidence(nearest[i].distance, rule->thresholds.search)};
    const bool ok = !rule->statistics || !result->count ||
                    weigh_statistically(rule, gallery, query, faced_index_people(gallery), wanted,
                                        result, error);
    result->count = FACED_MIN(result->count, wanted);
    return ok;
}

// The most evidence that a face of this quality can give. It binds only near the limit.
static double evidence_allowed(const FacedRule *rule, const FacedQuery *query) {
    const double spare = recognisability(query) - LEAST_RECOGNISABILITY;
    return rule->of_network ? spare * (1 + fabs(spare)) : INFINITY;
}

static void conclude(const FacedRule *rule, const FacedQuery *query, FacedIdentification *result) {
    FacedMatch *matches = result->matches;
    double most = evidence_allowed(rule, query);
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
            faced_quality_is_poor(&query->quality) ? FACED_LOW_QUALITY : FACED_STRANGER;
}

bool faced_identify(const FacedRule *rule, const FacedIndex *gallery, const FacedQuery *query,
                    size_t wanted, FacedIdentification *result, FacedError *error) {
    if (!faced_rank(rule, gallery, query, rule->of_network ? FACED_MAX(wanted, 2) : wanted, result,
                    error))
        return false;
    conclude(rule, query, result);
    result->count = FACED_MIN(result->count, wanted);
    return true;
}

bool faced_verify(const FacedRule *rule, const FacedIndex *gallery, const FacedQuery *query,
                  int64_t person, FacedIdentification *result, FacedError *error) {
    FacedMatch *match = result->matches;
    result->count = faced_index_nearest_of(gallery, query->features, person, &match->nearest);
    if (result->count) {
        match->evidence = faced_evidence(match->nearest.distance, rule->thresholds.pair);
        if (rule->statistics && !weigh_statistically(rule, gallery, query, 1, 1, result, error))
            return false;
    }
    conclude(rule, query, result);
    return true;
}

static bool weigh_pairs(const FacedRule *rule, const float *features, size_t count, size_t few,
                        double recognisable, double *evidence, FacedError *error) {
    const size_t dimensions = rule->dimensions;
    if (!rule->statistics) {
        for (size_t i = 0; i < count * few; i++)
            evidence[i] = faced_evidence(
                faced_distance(features + i / few * dimensions,
                               features + i % few * count / few * dimensions, dimensions),
                rule->thresholds.pair);
        return true;
    }
    Faces faces;
    bool ok = reserve_faces(rule, count, &faces, error);
    for (size_t i = 0; ok && i < count; i++)
        accumulate(&faces, i, features + i * dimensions);
    ok = ok && profile_faces(&faces, error);
    const double needed = needed_score(rule->false_match_rate, 1, recognisable, 0);
    for (size_t i = 0; ok && i < count * few; i++)
        evidence[i] = EVIDENCE_PER_DEVIATION *
                      (standard_score(&faces, i / few, i % few * count / few) - needed);
    free_faces(&faces);
    return ok;
}

bool faced_compare(const FacedRule *rule, const FacedQuery *a, const FacedQuery *b,
                   double *evidence, FacedError *error) {
    const FacedQuery *poorer = recognisability(a) < recognisability(b) ? a : b;
    const size_t size = rule->dimensions * sizeof(float);
    FacedBuffer both = {0};
    double against_first[2];
    const bool ok = faced_buffer_append(&both, a->features, size, error) &&
                    faced_buffer_append(&both, b->features, size, error) &&
                    weigh_pairs(rule, (const float *)both.data, 2, 1, recognisability(poorer),
                                against_first, error);
    if (ok)
        *evidence = fmin(against_first[1], evidence_allowed(rule, poorer));
    faced_buffer_free(&both);
    return ok;
}

bool faced_compare_all(const FacedRule *rule, const float *features, size_t count, size_t few,
                       double *evidence, FacedError *error) {
    return weigh_pairs(rule, features, count, few, INFINITY, evidence, error);
}
