// A visit is identified by the mean of its frames' features, weighted by quality, since that
// cancels much of each frame's noise. Testing the mean after every frame would give a stranger a
// new chance each time. So the visit has one false match rate to spend, as in a group sequential
// trial (Lan and DeMets 1983):
//
// - The mean is looked at only when its weight has grown by a factor.
// - Each look spends a part of what is left, and a smaller part while the faces are poor.
// - Looks are far from independent. If the mean has turned by the angle t, a stranger who passes a
//   threshold of u deviations had passed it at the last look too, but for a share
//   n = erf(u t / sqrt 8). So a look that spends e may test at the rate e + (1 - n) r, where r is
//   the last look's rate, or at e / n if that is less.
//
// Without a network's statistics, nothing says how near a mean comes to strangers. There the
// distance is the root mean square of the frames' own distances, which the threshold does cover.
#include "core/visit/evidence.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double LOOK_GROWTH = 1.7, SPENT_PER_LOOK = 0.5;
// About the standard score that a match must pass.
static const double USUAL_THRESHOLD = 5;
// A frame's weight grows by this power of its odds of being recognisable, up to a limit.
static const double WEIGHT_PER_RECOGNISABILITY = 0.8, MOST_RECOGNISABILITY = 5;
// The mean is more recognisable than its best frame, by as much as the frames had noise to cancel.
static const double RECOGNISABILITY_PER_VARIANCE = 4;
static const double LEAST_WEIGHT = 1e-4, LEAST_SHARE = 1e-9;
static const double SHARE_ALONE = 0.1;
// Two faces are one person's at the collection's rate, or at this one if that is looser.
static const double SAME_PERSON_RATE = 0.001;
static const double EVIDENCE_PER_DEVIATION = 1.6;

double faced_evidence_weight(const FacedQuality *quality) {
    if (!quality->judged)
        return 1;
    const double odds = fmin(fmax(quality->recognisability, 0), MOST_RECOGNISABILITY);
    return fmax(quality->value, LEAST_WEIGHT) * exp(WEIGHT_PER_RECOGNISABILITY * odds);
}

// The n above.
static double novelty(const FacedEvidence *evidence, size_t dimensions) {
    const double length = cblas_snrm2((int)dimensions, evidence->mean, 1);
    const double angle = faced_distance(evidence->mean, evidence->probe, dimensions) / length;
    return evidence->probe_weight && length ? erf(USUAL_THRESHOLD * angle / sqrt(8)) : 1;
}

static void look(FacedEvidence *evidence, size_t dimensions) {
    const double worth = evidence->quality.judged ? evidence->quality.value : 1;
    const double spend = (1 - evidence->spent) * SPENT_PER_LOOK * pow(worth, 3);
    const double fresh = novelty(evidence, dimensions), last = evidence->share;
    const double share = spend >= fresh * last ? spend + (1 - fresh) * last : spend / fresh;
    evidence->share = fmax(share, LEAST_SHARE);
    evidence->spent += spend;
    memcpy(evidence->probe, evidence->mean, dimensions * sizeof(float));
    evidence->probe_variance = evidence->variance;
    evidence->probe_weight = evidence->weight;
}

bool faced_evidence_add(FacedEvidence *evidence, const FacedRule *rule, const FacedProbe *face,
                        FacedError *error) {
    const size_t dimensions = rule->dimensions;
    if (!evidence->mean) {
        if (!(evidence->mean = faced_allocate(2 * dimensions * sizeof(float), error)))
            return false;
        evidence->probe = evidence->mean + dimensions;
    }
    const double weight = faced_evidence_weight(&face->quality);
    if (!evidence->weight || weight > faced_evidence_weight(&evidence->quality))
        evidence->quality = face->quality;
    evidence->weight += weight;
    const double part = weight / evidence->weight;
    const double apart = part < 1 ? faced_distance(face->features, evidence->mean, dimensions) : 0;
    evidence->variance = (1 - part) * (evidence->variance + part * apart * apart);
    for (size_t i = 0; i < dimensions; i++)
        evidence->mean[i] = (float)((1 - part) * evidence->mean[i] + part * face->features[i]);
    if (evidence->weight >= LOOK_GROWTH * evidence->probe_weight)
        look(evidence, dimensions);
    return true;
}

void faced_evidence_clear(FacedEvidence *evidence) {
    free(evidence->mean);
    *evidence = (FacedEvidence){.spent = evidence->spent};
}

// A threshold that the user has set stays as it is.
static bool identify_at(const FacedSearch *search, double share, double variance,
                        const FacedProbe *probe, size_t wanted, FacedIdentification *result,
                        FacedError *error) {
    FacedRule rule = *search->rule;
    rule.false_match_rate *= share;
    if (!rule.statistics) {
        const FacedIndex *gallery = search->gallery;
        double threshold = faced_threshold_among(&rule.basis, rule.false_match_rate,
                                                 faced_index_group_faces(gallery, search->group),
                                                 faced_index_group_people(gallery, search->group));
        threshold = threshold > 0 ? threshold : rule.thresholds.search;
        rule.thresholds.search = sqrt(fmax(threshold * threshold - variance, 0));
        rule.basis = (FacedThresholdBasis){0};
    }
    return faced_identify_in_group(&rule, search->gallery, search->group, probe, wanted, result,
                                   error);
}

static int64_t named(const FacedIdentification *result) {
    return result->verdict == FACED_NAMED ? result->matches->nearest.person : 0;
}

// Keeping a name is no new chance for a stranger, so it takes only the collection's own rate.
bool faced_evidence_identify(FacedEvidence *evidence, const FacedSearch *search, size_t wanted,
                             FacedIdentification *result, FacedError *error) {
    const FacedRule *rule = search->rule;
    float *features = malloc(rule->dimensions * sizeof *features);
    if (!features)
        return faced_out_of_memory(error);
    // A network's features have unit length, and the distances that are reported assume so.
    const float length =
        rule->statistics ? cblas_snrm2((int)rule->dimensions, evidence->probe, 1) : 1;
    for (size_t i = 0; i < rule->dimensions; i++)
        features[i] = isnormal(length) ? evidence->probe[i] / length : 0;
    FacedProbe probe = {features, evidence->quality};
    const double variance = evidence->probe_variance;
    if (rule->statistics)
        probe.quality.recognisability += (float)(RECOGNISABILITY_PER_VARIANCE * variance);
    bool ok = !evidence->person || identify_at(search, 1, variance, &probe, wanted, result, error);
    if (ok && (!evidence->person || named(result) != evidence->person))
        ok = identify_at(search, evidence->share, variance, &probe, wanted, result, error);
    if (ok)
        evidence->person = named(result);
    free(features);
    return ok;
}

bool faced_name_alone(const FacedSearch *search, const FacedProbe *face, int64_t *person,
                      FacedError *error) {
    FacedIdentification result;
    const bool ok = identify_at(search, SHARE_ALONE, 0, face, 1, &result, error);
    *person = ok ? named(&result) : 0;
    return ok;
}

// Quality is left out, since the tracker weighs it. Without statistics, the threshold of a search
// is used, because that of a pair would let a follower through too often. Without a threshold
// either, only equal features are known to be one person's.
bool faced_likeness(const FacedRule *rule, const float *a, const float *b, double *likeness,
                    FacedError *error) {
    FacedRule pair = *rule;
    pair.false_match_rate = fmin(rule->false_match_rate, SAME_PERSON_RATE);
    pair.thresholds.pair = fmax(rule->thresholds.search, FLT_MIN);
    *likeness = NAN;
    if (a && !faced_compare(&pair, &(FacedProbe){.features = a}, &(FacedProbe){.features = b},
                            likeness, error))
        return false;
    *likeness /= EVIDENCE_PER_DEVIATION;
    return true;
}

bool faced_likeness_to_person(const FacedSearch *search, int64_t person, const float *features,
                              double *likeness, FacedError *error) {
    FacedIdentification result;
    *likeness = NAN;
    if (!person || !features)
        return true;
    if (!faced_verify(search->rule, search->gallery, &(FacedProbe){.features = features}, person,
                      &result, error))
        return false;
    if (result.count)
        *likeness = result.matches->evidence / EVIDENCE_PER_DEVIATION;
    return true;
}
