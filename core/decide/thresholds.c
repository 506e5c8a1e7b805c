// A stranger is named if any of the N enrolled faces is under the threshold. By the union bound,
// the threshold for a search is therefore the quantile of the impostor distribution at
// false_match_rate / N. Where a person's faces were measured to match together, N is smaller.
//
// 1. The distribution comes from the best source at hand: the model's calibration (calibration.c),
//    a sample of the present gallery, or a prior (priors.c).
// 2. It is scaled down for people enrolled since training, or under a prior for loose framing.
// 3. The people or the camera may have changed since it was measured. So the sample of the present
//    gallery may scale it down further, but never up.
//
// A group has fewer faces, so its threshold is looser. Which of them were enrolled since training
// is not known, so it counts as holding as many of those as it can.
#include "core/decide/thresholds.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// The sample costs well under a millisecond, however wide the features are.
enum { MIN_SAMPLE = 12, MAX_SAMPLE = 128, SAMPLE_VALUES = 1 << 16 };
// A sample needs this many people to tighten anything, since two names may well be one person.
enum { TIGHTENING_PEOPLE = 3 };
// False matches often come from an unusual few, so a sample of this many people may miss half of
// them. The doubt falls with the cube of the people.
static const double DOUBTFUL_PEOPLE = 14;

// What a sample of the present gallery shows.
typedef struct {
    FacedImpostors impostors;
    double unseen;  // the share of faces enrolled since training; 0 for a fixed projection
    double framing; // as from faced_framing_scale()
} Present;

static bool sample_gallery(const FacedThresholdInput *input, const FacedIndex *gallery,
                           Present *present, FacedError *error) {
    size_t total = faced_index_faces(gallery), dimensions = input->dimensions, later = 0;
    size_t most = FACED_MIN(FACED_MAX(SAMPLE_VALUES / dimensions, MIN_SAMPLE), MAX_SAMPLE);
    FacedFaces faces;
    if (!faced_faces_allocate(&faces, FACED_MIN(total, most), dimensions, error))
        return false;
    for (size_t i = 0; i < faces.count; i++) {
        faces.people[i] =
            faced_index_read(gallery, i * total / faces.count, faces.features + i * dimensions);
        later += faces.people[i] > input->last_person;
    }
    present->unseen = 0;
    if (total && !input->fixed)
        present->unseen =
            fmax((double)later / (double)faces.count, 1 - (double)input->faces / (double)total);
    FacedImpostorSample sample = {0};
    bool ok = faced_impostor_sample_add(&sample, &faces, &faces, 1, error) &&
              faced_impostors_fit(&sample, input->prior.usual_slope, &present->impostors, error);
    if (ok)
        present->framing = faced_framing_scale(&input->prior, &faces, &present->impostors,
                                               faced_index_people(gallery));
    free(sample.comparisons);
    faced_faces_free(&faces);
    return ok;
}

// The measured distribution that the thresholds rest on, or NULL if none is good enough. A trained
// projection overfits its own gallery, so only its calibration counts.
static const FacedImpostors *best_measured(const FacedThresholdInput *input,
                                           const FacedImpostors *own) {
    const FacedImpostors *stored = &input->calibration.impostors;
    if (!input->fixed)
        return stored->levels ? stored : NULL;
    if (own->people >= FACED_CALIBRATION_PEOPLE &&
        faced_impostors_ratio(own, &input->prior.impostors) < input->prior.refuted_under)
        return own;
    const FacedImpostors *best = stored->people >= own->people ? stored : own;
    return best->people >= input->prior.enough_people ? best : NULL;
}

// N: how many independent chances of a false match a stranger has. A projection draws together the
// faces of the people whom it has seen, but not of the others.
static double chances(const FacedImpostors *measured, double faces, double people, double unseen) {
    double overlap = pow(measured->overlap, 1 - unseen);
    return fmax(faces / overlap, people) * (1 + pow(DOUBTFUL_PEOPLE / measured->people, 3));
}

// By the power law, an unseen face draws `excess` times the false matches of a seen one. This
// shrinks distances until those of both add up to the rate again.
static double scale_for_unseen(const FacedThresholdBasis *basis, double unseen) {
    if (unseen == 0 || !(basis->slope > 0))
        return 1;
    double excess = pow(basis->unseen_scale, -1 / basis->slope);
    return fmax(pow(1 - unseen + unseen * excess, -basis->slope), basis->unseen_scale);
}

// Returns the status, and writes the reason for it.
static const char *explain(const FacedThresholdInput *input, const FacedImpostors *measured,
                           double rate, char *reason, size_t size) {
    const size_t enough = input->prior.enough_people;
    if (measured && measured->comparisons * rate >= 1)
        return "measured";
    if (measured) {
        snprintf(reason, size,
                 "The rate asks for 1 false match in %.0f comparisons, and %u people gave %u. The "
                 "threshold follows their trend and errs toward unknown.",
                 1 / rate, measured->people, measured->comparisons);
        return "extrapolated";
    }
    if (!input->fixed)
        snprintf(reason, size,
                 "No one is named, because the model had too few people to be tested on strangers. "
                 "Train it on at least %d people with several faces each, train with the defaults, "
                 "or set `threshold`.",
                 FACED_CALIBRATION_PEOPLE);
    else if (!input->prior.impostors.levels)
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
    return input->fixed && input->prior.impostors.levels ? "prior" : "none";
}

static double unseen_among(const FacedThresholdBasis *basis, double faces) {
    return fmin(basis->unseen * (basis->faces / faces), 1);
}

// The rate for one comparison, in a search of so many faces and people.
static double rate_among(const FacedThresholdBasis *basis, double false_match_rate, double faces,
                         double people) {
    const double unseen = unseen_among(basis, faces);
    return false_match_rate /
           (basis->measured ? chances(&basis->impostors, faces, people, unseen) : faces);
}

// A damaged calibration names no one.
static double threshold_at(const FacedThresholdBasis *basis, double rate, double faces) {
    const double scale =
        basis->measured ? fmin(basis->scale, scale_for_unseen(basis, unseen_among(basis, faces)))
                        : basis->scale;
    const double threshold = scale * faced_impostors_quantile(&basis->impostors, rate);
    return isfinite(threshold) ? threshold : 0;
}

double faced_threshold_among(const FacedThresholdBasis *basis, double false_match_rate,
                             size_t faces, size_t people) {
    const double count = (double)FACED_MAX(faces, 1);
    return threshold_at(
        basis, rate_among(basis, false_match_rate, count, (double)FACED_MAX(people, 1)), count);
}

bool faced_thresholds(const FacedThresholdInput *input, const FacedIndex *gallery,
                      double false_match_rate, FacedThresholds *thresholds,
                      FacedThresholdBasis *basis, FacedError *error) {
    Present present;
    if (!sample_gallery(input, gallery, &present, error))
        return false;
    const FacedImpostors *own = &present.impostors, *measured = best_measured(input, own);
    const FacedImpostors *source = measured ? measured : &input->prior.impostors;
    const double people = (double)FACED_MAX(faced_index_people(gallery), 1);
    const double faces = (double)FACED_MAX(faced_index_faces(gallery), 1);
    *basis =
        (FacedThresholdBasis){.impostors = measured || input->fixed ? *source : (FacedImpostors){0},
                              .measured = measured,
                              .scale = measured ? 1 : present.framing,
                              .faces = faces,
                              .unseen = present.unseen,
                              .unseen_scale = input->calibration.unseen_scale,
                              .slope = input->calibration.impostors.slope};
    const double margin = measured ? 1 : input->prior.margin;
    if (source != own && own->people >= TIGHTENING_PEOPLE)
        basis->scale = fmin(basis->scale, faced_impostors_ratio(own, source) * margin);

    const double rate = rate_among(basis, false_match_rate, faces, people);
    // Verification gives a stranger only one person's share of the chances.
    *thresholds = (FacedThresholds){.search = threshold_at(basis, rate, faces),
                                    .pair = threshold_at(basis, rate * people, faces)};
    thresholds->status =
        explain(input, measured, rate, thresholds->reason, sizeof thresholds->reason);
    return true;
}
