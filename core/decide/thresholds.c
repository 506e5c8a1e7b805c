// A stranger is named if any of the N enrolled faces is under the threshold. So the threshold is
// the distance that pairs of different people fall under at the rate false_match_rate / N (Boole's
// bound). Where it has been measured that a person's faces match together, N is smaller.
//
// The tail of those distances comes from the best source at hand. A sample of the present gallery
// may then tighten it, as the people or the camera may have changed, but never loosens it.
#include "core/decide/thresholds.h"

#include <math.h>
#include <stdio.h>

// The sample costs well under a millisecond, however wide the features are.
enum { MIN_SAMPLE = 12, MAX_SAMPLE = 128, SAMPLE_VALUES = 1 << 16 };
// Two names alone may well be one person.
enum { TELLING_PEOPLE = 3 };
// A survey of this many people may miss half of the false matches, as they may be an unusual few.
// The doubt falls quickly with more people.
static const double DOUBTFUL_PEOPLE = 14;
// The score is about 0.85 at nine tenths of the threshold, and 0.15 at ten ninths.
static const double SCORE_POWER = 16;

typedef struct {
    FacedStrangers strangers;
    double newcomers; // the share of the faces that the model has not learned from
    double framing;   // as from faced_framing()
} Sample;

static bool sample_gallery(const FacedEvidence *evidence, const FacedIndex *gallery, Sample *sample,
                           FacedError *error) {
    size_t total = faced_index_faces(gallery), dimensions = evidence->dimensions, later = 0;
    size_t most = FACED_MIN(FACED_MAX(SAMPLE_VALUES / dimensions, MIN_SAMPLE), MAX_SAMPLE);
    FacedFaces faces;
    if (!faced_faces_allocate(&faces, FACED_MIN(total, most), dimensions, error))
        return false;
    for (size_t i = 0; i < faces.count; i++) {
        faces.people[i] =
            faced_index_read(gallery, i * total / faces.count, faces.features + i * dimensions);
        later += faces.people[i] > evidence->last_person;
    }
    sample->newcomers = total ? fmax((double)later / (double)faces.count,
                                     1 - (double)evidence->faces / (double)total)
                              : 0;
    FacedSurvey survey = {0};
    bool ok = faced_survey_add(&survey, &faces, &faces, 1, error) &&
              faced_strangers_fit(&survey, evidence->prior.usual_spread, &sample->strangers, error);
    if (ok)
        sample->framing = faced_framing(&evidence->prior, &faces, &sample->strangers,
                                        faced_index_people(gallery));
    faced_survey_free(&survey);
    faced_faces_free(&faces);
    return ok;
}

// The survey that the thresholds rest on, or NULL. A trained projection flatters its own gallery.
static const FacedStrangers *best_survey(const FacedEvidence *evidence, const Sample *sample) {
    const FacedStrangers *stored = &evidence->calibration.strangers, *own = &sample->strangers;
    if (!evidence->fixed)
        return stored->tail.levels ? stored : NULL;
    const FacedPrior *prior = &evidence->prior;
    if (own->people >= FACED_CALIBRATION_PEOPLE &&
        faced_strangers_against(own, &prior->tail) < prior->refuted_under)
        return own;
    const FacedStrangers *best = stored->people >= own->people ? stored : own;
    return best->people >= prior->outgrown_people ? best : NULL;
}

// How many independent chances of a false match a stranger has. A projection draws together the
// faces of those whom it learned from, but not of newcomers.
static double chances(const FacedStrangers *survey, double faces, double people, double newcomers) {
    double overlap = pow(survey->overlap, 1 - newcomers);
    return fmax(faces / overlap, people) * (1 + pow(DOUBTFUL_PEOPLE / survey->people, 3));
}

// Shrinks distances until the false matches of both kinds of people add up to the rate again.
static double newcomer_scale(const FacedCalibration *calibration, double share) {
    double spread = calibration->strangers.tail.spread;
    if (share == 0 || !(spread > 0))
        return 1;
    double excess = pow(calibration->newcomer_scale, -1 / spread);
    return fmax(pow(1 - share + share * excess, -spread), calibration->newcomer_scale);
}

static void explain_survey(const FacedStrangers *survey, double rate, FacedThresholds *thresholds) {
    bool measured = survey->comparisons * rate >= 1;
    thresholds->status = measured ? "measured" : "extrapolated";
    if (!measured)
        snprintf(thresholds->reason, sizeof thresholds->reason,
                 "The rate asks for 1 false match in %.0f comparisons, and %u people gave %u. The "
                 "threshold follows their trend and errs toward unknown.",
                 1 / rate, survey->people, survey->comparisons);
}

static void explain_no_survey(const FacedEvidence *evidence, FacedThresholds *thresholds) {
    char *reason = thresholds->reason;
    size_t size = sizeof thresholds->reason, enough = evidence->prior.outgrown_people;
    bool prior = evidence->fixed && evidence->prior.tail.levels;
    thresholds->status = prior ? "prior" : "none";
    if (!evidence->fixed)
        snprintf(reason, size,
                 "No one is named, because the model had too few people to be tested on strangers. "
                 "Train it on at least %d people with several faces each, train with the defaults, "
                 "or set `threshold`.",
                 FACED_CALIBRATION_PEOPLE);
    else if (!prior)
        snprintf(reason, size,
                 "No one is named, because it takes %zu people to measure how near strangers come. "
                 "Enrol more, or set `threshold`.",
                 enough);
    else if (enough == SIZE_MAX)
        snprintf(reason, size,
                 "The threshold comes from the calibration in the network's manifest.");
    else
        snprintf(reason, size,
                 "The gallery has too few people to measure how near strangers come, so the "
                 "threshold comes from public face sets and errs toward unknown. Enrol %zu people "
                 "or more.",
                 enough);
}

// A damaged calibration names no one.
static double threshold_at(const FacedTail *tail, double rate, double scale) {
    double threshold = scale * faced_tail_distance(tail, rate);
    return isfinite(threshold) ? threshold : 0;
}

bool faced_thresholds(const FacedEvidence *evidence, const FacedIndex *gallery,
                      double false_match_rate, FacedThresholds *thresholds, FacedError *error) {
    Sample sample;
    if (!sample_gallery(evidence, gallery, &sample, error))
        return false;
    const FacedStrangers *survey = best_survey(evidence, &sample);
    double people = (double)FACED_MAX(faced_index_people(gallery), 1);
    double newcomers = evidence->fixed ? 0 : sample.newcomers;
    double faces = (double)FACED_MAX(faced_index_faces(gallery), 1);
    double rate = false_match_rate / (survey ? chances(survey, faces, people, newcomers) : faces);
    *thresholds = (FacedThresholds){0};
    if (survey)
        explain_survey(survey, rate, thresholds);
    else
        explain_no_survey(evidence, thresholds);
    if (!survey && !evidence->fixed)
        return true;

    const FacedTail *tail = survey ? &survey->tail : &evidence->prior.tail;
    double scale = survey ? newcomer_scale(&evidence->calibration, newcomers) : sample.framing;
    if (survey != &sample.strangers && sample.strangers.people >= TELLING_PEOPLE)
        scale = fmin(scale, faced_strangers_against(&sample.strangers, tail) *
                                (survey ? 1 : evidence->prior.margin));
    thresholds->search = threshold_at(tail, rate, scale);
    thresholds->pair = threshold_at(tail, rate * people, scale);
    return true;
}

double faced_evidence(double distance, double threshold) {
    // Finite at no distance too, so that two such matches compare as equal.
    return threshold > 0 ? SCORE_POWER * log(threshold / fmax(distance, 1e-6 * threshold))
                         : -INFINITY;
}

double faced_match_score(double evidence) {
    return 1 / (1 + exp(-evidence));
}

double faced_score(double distance, double threshold) {
    return faced_match_score(faced_evidence(distance, threshold));
}
