// Tracking by appearance, with place as a help (as in Wojke, Bewley and Paulus 2017). Place alone
// would hand a name to whoever steps into it. Each pair of a face and a visit is one of:
//
// - Certain. The face is like the visit's pool, and like its person if it has one, since a chain
//   of likenesses leads to anyone. It joins the pool, and has the visit's name.
// - Doubtful. It is where the visit was, but not like it, as when it is blurred or half hidden. It
//   keeps the visit going, but stays out of the pool and has no name. The doubt adds up, faster for
//   clearer faces, until the face is a new visit. For a clear face of someone else that is at once.
//   A head that turns away adds none, since each of its faces follows from the one before.
// - A restart. The visit has no name, and a pool that is empty or far poorer. The face replaces it.
// - Unrelated.
//
// The likeliest pairs are matched first, and the faces that are left begin visits.
#include "core/visit/tracker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Likeness is as faced_likeness() gives it. A face needs this much to continue a visit from
// elsewhere in the frame, or to follow from the face before it. A very poor face of the visit's own
// person may lack this much.
static const double CLEAR_LIKENESS = 1, POOR_SHORTFALL = 2.5;
static const double MOST_DOUBT = 2;
// A face that counts this many times a nameless visit's best takes the place of its pool. That
// settles the doubt at once, so it allows less.
static const double FAR_BETTER = 2, MOST_DOUBT_OF_RESTART = 1;
// In sides of a face: how far it may move in one frame, in each that missed it, and in all.
static const float STEP = 1, STEP_UNSEEN = 0.25f, MOST_STEP = 3;
// An unchanged face is described again after this many frames or seconds. While it has no name, the
// frames start at one, and grow by one with every few descriptions.
enum { MOST_UNDESCRIBED = 10, MOST_UNDESCRIBED_SECONDS = 2, DESCRIPTIONS_PER_PAUSE = 7 };

static void drop_trail(FacedVisit *visit) {
    free(visit->trail);
    visit->trail = NULL;
}

void faced_tracker_end(FacedTracker *tracker, FacedVisit *visit) {
    size_t at = 0;
    while (tracker->visits[at] != visit)
        at++;
    tracker->visits[at] = tracker->visits[--tracker->count];
    tracker->ended(tracker->context, visit);
    faced_evidence_clear(&visit->evidence);
    drop_trail(visit);
    free(visit);
}

void faced_tracker_end_all(FacedTracker *tracker) {
    while (tracker->count)
        faced_tracker_end(tracker, tracker->visits[0]);
}

bool faced_visit_restart(FacedVisit *visit, const FacedRule *rule, const FacedProbe *face,
                         FacedError *error) {
    const int64_t person = visit->evidence.person;
    faced_evidence_clear(&visit->evidence);
    drop_trail(visit);
    visit->evidence.person = person;
    visit->described = 0;
    return faced_evidence_add(&visit->evidence, rule, face, error);
}

void faced_tracker_advance(FacedTracker *tracker, double time) {
    if (time < tracker->now - FACED_ABSENCE_SECONDS || !tracker->count) {
        faced_tracker_end_all(tracker);
        tracker->now = time;
    }
    tracker->now = fmax(tracker->now, time);
    for (size_t i = tracker->count; i--;) {
        FacedVisit *visit = tracker->visits[i];
        visit->taken = false;
        if (tracker->now - visit->last_seen >
            (visit->missed ? FACED_ABSENCE_SECONDS : FACED_SILENCE_SECONDS))
            faced_tracker_end(tracker, visit);
    }
}

// How far the face is from the visit's place, as a share of how far it could be.
static float remoteness(const FacedVisit *visit, const FacedSight *sight) {
    const FacedDetection *from = &visit->place, *to = &sight->place;
    const float side = fminf(faced_detection_side(from), faced_detection_side(to));
    if (side == 0)
        return visit->missed ? INFINITY : 0;
    const float reach = side * fminf(STEP + STEP_UNSEEN * (float)visit->missed, MOST_STEP);
    return (hypotf(from->centre.x - to->centre.x, from->centre.y - to->centre.y) +
            fabsf(faced_detection_side(from) - faced_detection_side(to)) / 2) /
           reach;
}

static void give(FacedSight *sight, FacedVisit *visit, bool certain) {
    sight->visit = visit;
    sight->certain = certain;
    visit->taken = true;
}

static bool is_due(const FacedTracker *tracker, const FacedVisit *visit) {
    const int pause =
        visit->evidence.person ? MOST_UNDESCRIBED : 1 + visit->described / DESCRIPTIONS_PER_PAUSE;
    return !visit->evidence.mean || visit->life.doubt > 0 ||
           visit->undescribed + 1 >= FACED_MIN(pause, MOST_UNDESCRIBED) ||
           tracker->now - visit->described_at >= MOST_UNDESCRIBED_SECONDS;
}

bool faced_tracker_recall(FacedTracker *tracker, FacedSight *sight) {
    for (size_t i = 0; i < tracker->count && !sight->visit; i++) {
        FacedVisit *visit = tracker->visits[i];
        if (!visit->taken && !visit->missed && !is_due(tracker, visit) &&
            remoteness(visit, sight) <= 1 && faced_glances_agree(&visit->glance, &sight->glance))
            give(sight, visit, true);
    }
    return sight->visit;
}

typedef enum { UNRELATED, DOUBTFUL, RESTARTS, CERTAIN } Relation;

typedef struct {
    FacedSight *sight;
    FacedVisit *visit;
    Relation relation;
    double merit; // orders pairs of one relation
    double doubt; // the visit's, if they are matched
    bool follows; // from the visit's trail, as a head that turns does
} Pair;

static double clarity(const FacedQuality *quality) {
    return quality->judged ? quality->value : 1;
}

// The least likeness that the visit's own person shows, in faces that are this clear.
static double expected_likeness(double trust) {
    return -POOR_SHORTFALL * (1 - trust);
}

// Relatives can be as alike as one person's frames are, so the gallery has a say: `alone` is whom
// the face is named as by itself.
static void relate(Pair *pair, double likeness, double to_person, int64_t alone) {
    const FacedEvidence *evidence = &pair->visit->evidence;
    const FacedQuality *quality = &pair->sight->probe.quality;
    const float remote = remoteness(pair->visit, pair->sight);
    const double trust = fmin(clarity(quality), evidence->person ? 1 : clarity(&evidence->quality));
    const double expected = expected_likeness(trust);
    const double needed = remote > 1 ? CLEAR_LIKENESS : evidence->person ? 0 : expected;
    pair->merit = (isnan(likeness) ? 0 : likeness) - fminf(remote, 1);
    if (alone && evidence->person) {
        pair->relation = alone == evidence->person ? CERTAIN : UNRELATED;
    } else if (likeness >= needed && !(to_person < expected)) {
        pair->relation = CERTAIN;
    } else if (remote <= 1) {
        const double lack = expected - fmin(likeness, to_person);
        const double doubt = pair->visit->doubt + (pair->follows ? 0 : trust * lack);
        const bool better =
            !evidence->person && faced_evidence_weight(quality) >=
                                     FAR_BETTER * faced_evidence_weight(&evidence->quality);
        if (isnan(likeness) || (doubt <= MOST_DOUBT_OF_RESTART && better))
            pair->relation = RESTARTS;
        else if (doubt <= MOST_DOUBT && !alone)
            pair->relation = DOUBTFUL;
        pair->doubt = fmax(doubt, 0);
    }
}

// The free visit whose pool is nearest to the face, or NULL.
static FacedVisit *most_alike(const FacedTracker *tracker, const float *features,
                              size_t dimensions) {
    FacedVisit *best = NULL;
    float least = INFINITY;
    for (size_t i = 0; i < tracker->count; i++) {
        FacedVisit *visit = tracker->visits[i];
        const float *mean = visit->taken ? NULL : visit->evidence.mean;
        const float distance = mean ? faced_distance(features, mean, dimensions) : INFINITY;
        if (distance < least) {
            least = distance;
            best = visit;
        }
    }
    return best;
}

// Appends the face's pairs with the free visits that it may belong to.
static bool add_pairs(const FacedTracker *tracker, const FacedSearch *search, FacedSight *sight,
                      Pair *pairs, size_t *count, FacedError *error) {
    const FacedProbe *probe = &sight->probe;
    const FacedVisit *alike =
        probe->features ? most_alike(tracker, probe->features, search->rule->dimensions) : NULL;
    int64_t alone = 0;
    if (alike && !faced_name_alone(search, probe, &alone, error))
        return false;
    for (size_t i = 0; i < tracker->count; i++) {
        FacedVisit *visit = tracker->visits[i];
        FacedEvidence *evidence = &visit->evidence;
        const float remote = remoteness(visit, sight);
        if (visit->taken || (remote > 1 && visit != alike))
            continue;
        Pair *pair = &pairs[(*count)++];
        if (!probe->features) {
            *pair = (Pair){sight, visit, DOUBTFUL, -POOR_SHORTFALL - remote, visit->doubt, false};
            continue;
        }
        // The visit's person may have been merged into the other since the last frame.
        const bool disputed = alone && evidence->person && alone != evidence->person;
        FacedIdentification unused;
        double likeness, to_person, to_trail;
        if ((disputed && !faced_evidence_identify(evidence, search, 1, &unused, error)) ||
            !faced_likeness(search->rule, evidence->mean, probe->features, &likeness, error) ||
            !faced_likeness_to_person(search, evidence->person, probe->features, &to_person, error))
            return false;
        // Only in a photo can a face that is unlike its person be theirs, turned away.
        const bool may_have_turned = to_person < 0 ? probe->quality.judged : likeness < 0;
        if (!faced_likeness(search->rule, may_have_turned ? visit->trail : NULL, probe->features,
                            &to_trail, error))
            return false;
        *pair = (Pair){.sight = sight, .visit = visit, .follows = to_trail >= CLEAR_LIKENESS};
        relate(pair, likeness, to_person, alone);
    }
    return true;
}

static int likeliest_first(const void *first, const void *second) {
    const Pair *a = first, *b = second;
    const int by_certainty = (b->relation == CERTAIN) - (a->relation == CERTAIN);
    return by_certainty ? by_certainty : (a->merit < b->merit) - (a->merit > b->merit);
}

static bool match(FacedTracker *tracker, const FacedSearch *search, FacedSight *sights,
                  size_t count, FacedError *error) {
    Pair *pairs = faced_allocate((count * tracker->count + 1) * sizeof *pairs, error);
    size_t pair_count = 0;
    bool ok = pairs;
    for (size_t i = 0; ok && i < count; i++)
        ok = sights[i].visit || add_pairs(tracker, search, &sights[i], pairs, &pair_count, error);
    if (ok)
        qsort(pairs, pair_count, sizeof *pairs, likeliest_first);
    for (const Pair *pair = pairs; ok && pair < pairs + pair_count; pair++) {
        if (pair->relation == UNRELATED || pair->sight->visit || pair->visit->taken)
            continue;
        give(pair->sight, pair->visit, pair->relation != DOUBTFUL);
        pair->visit->doubt = pair->doubt;
        if (pair->relation == RESTARTS) {
            faced_evidence_clear(&pair->visit->evidence);
            pair->visit->life = (FacedLife){0};
        }
        if (pair->relation == DOUBTFUL && !pair->follows)
            drop_trail(pair->visit);
    }
    free(pairs);
    return ok;
}

// A full tracker gives up the visit that it has not seen for longest.
static bool begin_visit(FacedTracker *tracker, FacedSight *sight, FacedError *error) {
    FacedVisit *stalest = NULL;
    for (size_t i = 0; tracker->count >= tracker->capacity && i < tracker->count; i++) {
        FacedVisit *visit = tracker->visits[i];
        if (!visit->taken && (!stalest || visit->missed > stalest->missed))
            stalest = visit;
    }
    if (stalest)
        faced_tracker_end(tracker, stalest);
    FacedVisit *visit = faced_allocate(sizeof *visit, error);
    if (!visit)
        return false;
    tracker->visits[tracker->count++] = visit;
    give(sight, visit, sight->probe.features);
    return true;
}

static bool take_in(const FacedTracker *tracker, const FacedRule *rule, float liveness_threshold,
                    FacedSight *sight, FacedError *error) {
    FacedVisit *visit = sight->visit;
    if (sight->certain) {
        sight->liveness =
            faced_life_add(&visit->life, sight->liveness, liveness_threshold, !visit->missed);
        visit->doubt = 0;
    }
    visit->place = sight->place;
    visit->last_seen = tracker->now;
    visit->missed = 0;
    visit->undescribed++;
    const size_t size = rule->dimensions * sizeof(float);
    if (!sight->probe.features)
        return true;
    if (sight->certain && !visit->trail && !(visit->trail = faced_allocate(size, error)))
        return false;
    if (visit->trail)
        memcpy(visit->trail, sight->probe.features, size);
    if (!sight->certain)
        return true;
    if (!faced_evidence_add(&visit->evidence, rule, &sight->probe, error))
        return false;
    visit->glance = sight->glance;
    visit->quality = sight->probe.quality;
    visit->described_at = tracker->now;
    visit->described++;
    visit->undescribed = 0;
    return true;
}

bool faced_tracker_update(FacedTracker *tracker, const FacedSearch *search,
                          float liveness_threshold, FacedSight *sights, size_t count,
                          FacedError *error) {
    bool ok = match(tracker, search, sights, count, error);
    for (FacedSight *sight = sights; ok && sight < sights + count; sight++) {
        if (sight->certain && sight->probe.features &&
            faced_life_refutes(&sight->visit->life, sight->liveness, liveness_threshold)) {
            faced_tracker_end(tracker, sight->visit);
            sight->visit = NULL;
        }
        ok = (sight->visit || begin_visit(tracker, sight, error)) &&
             take_in(tracker, search->rule, liveness_threshold, sight, error);
    }
    for (size_t i = 0; i < tracker->count; i++)
        tracker->visits[i]->missed += !tracker->visits[i]->taken;
    return ok;
}

// A visit without a name takes in faces more readily. So a name is first given to a face that
// could have kept it.
static bool check_new_name(const FacedSight *sight, const FacedSearch *search, bool *fits,
                           FacedError *error) {
    FacedVisit *visit = sight->visit;
    double to_person;
    if (!faced_likeness_to_person(search, visit->evidence.person, visit->trail, &to_person, error))
        return false;
    if (!(*fits = !(to_person < expected_likeness(clarity(&sight->probe.quality)))))
        visit->evidence.person = 0;
    return true;
}

bool faced_sight_identify(const FacedSight *sight, const FacedSearch *search, size_t wanted,
                          FacedIdentification *result, FacedError *error) {
    FacedEvidence *evidence = &sight->visit->evidence;
    const bool too_small = !sight->certain && !sight->probe.features, named = evidence->person;
    bool fits = true;
    if (!too_small && !(faced_evidence_identify(evidence, search, wanted, result, error) &&
                        (named || check_new_name(sight, search, &fits, error))))
        return false;
    if (too_small || !fits || (!sight->certain && evidence->person)) {
        result->verdict = too_small ? FACED_TOO_SMALL : FACED_LOW_QUALITY;
        result->count = 0;
    }
    return true;
}
