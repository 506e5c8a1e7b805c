// A gallery of a few people has too few pairs to measure an impostor distribution, so it starts
// from one measured elsewhere: that of public face sets in fitted.h, or that in a network's
// manifest.
//
// The prior for crops holds where faces fill the crop. Background that everyone shares brings
// strangers nearer, so it is tightened for crops that look loosely framed.
#include "core/decide/priors.h"

#include "core/decide/fitted.h"
#include "core/describe/gradients.h"

#include <cblas.h>
#include <math.h>

// Smaller faces lose the detail that keeps strangers as far apart as the priors expect.
enum { MIN_SIDE = 24 };
// Under this many people, the prior names more known faces than the gallery's own sample would.
enum { GRADIENTS_PEOPLE = 20 };
// Five people's distances can be this much wider than those of all people framed like them.
static const double GRADIENTS_MARGIN = 0.87;
// Galleries of varied photos keep more than this share of a network's distances. Those that do not,
// such as dark photos, have a longer tail too, so scaling the prior would not be enough.
static const double NETWORK_REFUTED = 0.95;

// The share of a crop's features that lies along `tight_axes`. Tightly framed faces mostly have
// more than the first, and faces among much background less than the second.
static const double TIGHT_SHARE = 0.5, LOOSE_SHARE = 0.3;
// The share at a crop's sides. Two of ten columns hold a fifth where the face reaches them, and
// less where a plain backdrop does.
static const double FULL_SIDES = 0.21, BLANK_SIDES = 0.15;
// Background that everyone shares brings strangers this much nearer.
static const double LOOSE_SCALE = 0.65;
// The distance between two people is a rough guide, so it counts only where it is well short.
static const double PAIR_MARGIN = 1.2;
// From this many people, their own distances are guide enough.
enum { FRAMING_PEOPLE = 6 };

FacedPrior faced_prior(const FacedRecipe *recipe) {
    const FacedPrior none = {.margin = 1, .enough_people = FACED_CALIBRATION_PEOPLE};
    FacedPrior prior = none;
    float *distances = prior.impostors.distances;
    if (recipe->descriptor == FACED_DESCRIPTOR_NETWORK) {
        enum { LAST = FACED_IMPOSTOR_LEVELS - 1 };
        for (int i = 0; i <= LAST; i++)
            distances[i] =
                (float)faced_embedder_impostor_distance(recipe->embedder, ldexp(0.5, -i));
        if (!(distances[LAST] > 0))
            return none;
        prior.impostors.levels = FACED_IMPOSTOR_LEVELS;
        prior.usual_slope = prior.impostors.slope = log2f(distances[LAST - 1] / distances[LAST]);
        prior.enough_people = SIZE_MAX;
        prior.refuted_under = NETWORK_REFUTED;
        return prior;
    }
    if (recipe->descriptor == FACED_DESCRIPTOR_MATRIX ||
        recipe->metric != faced_default_metric(recipe->descriptor) ||
        FACED_MIN(recipe->size.rows, recipe->size.columns) < MIN_SIDE)
        return none;
    if (recipe->descriptor == FACED_DESCRIPTOR_GRADIENTS)
        return (FacedPrior){.impostors = gradients_prior,
                            .margin = GRADIENTS_MARGIN,
                            .enough_people = GRADIENTS_PEOPLE,
                            .usual_slope = gradients_prior.slope,
                            .client_crops = recipe->input == FACED_INPUT_CROP};
    prior.impostors = pixels_prior;
    for (int i = 0; i < pixels_prior.levels; i++)
        distances[i] *= sqrtf((float)faced_shape_size(recipe->size));
    return prior;
}

// The share of a crop's features that tightly framed faces account for.
static double tight_share(const float *features) {
    double share = 0;
    for (size_t i = 0; i < FACED_COUNT(tight_axes); i++)
        share += pow(cblas_sdot(FACED_COUNT(*tight_axes), features, 1, tight_axes[i], 1), 2);
    return share;
}

// The share that lies in the first and the last column of cells, found by inverting model 0's
// cosine transform there. It has two features for each wave over the cells, but for the first.
static double side_share(const float *features) {
    enum { CELLS = FACED_GRADIENT_CELLS_ACROSS, WAVES = FACED_GRADIENT_WAVES_ACROSS };
    double left[2 * FACED_GRADIENT_WAVES_DOWN] = {0}, right[FACED_COUNT(left)] = {0}, share = 0;
    for (size_t i = 0; i < FACED_COUNT(*tight_axes); i++) {
        size_t wave = i / 2 + 1, across = wave % WAVES, row = wave / WAVES * 2 + i % 2;
        double value = features[i] * sqrt((across ? 2.0 : 1.0) / CELLS) *
                       cos(M_PI * (double)across / (2 * CELLS));
        left[row] += value;
        right[row] += across % 2 ? -value : value;
    }
    for (size_t row = 0; row < FACED_COUNT(left); row++)
        share += left[row] * left[row] + right[row] * right[row];
    return share;
}

double faced_framing_scale(const FacedPrior *prior, const FacedFaces *faces,
                           const FacedImpostors *own, size_t people) {
    if (!prior->client_crops || people >= FRAMING_PEOPLE || !faces->count ||
        faces->dimensions != FACED_COUNT(*tight_axes))
        return 1;
    // A crop does not show what in it is background, which may be a busy room. It does show whether
    // it is unlike a face that fills it, and whether its sides are blank.
    double tight = 0, sides = 0;
    for (size_t i = 0; i < faces->count; i++) {
        tight += tight_share(faces->features + i * faces->dimensions) / (double)faces->count;
        sides += side_share(faces->features + i * faces->dimensions) / (double)faces->count;
    }
    double unlike = (TIGHT_SHARE - tight) / (TIGHT_SHARE - LOOSE_SHARE);
    double blank = (FULL_SIDES - sides) / (FULL_SIDES - BLANK_SIDES);
    double looseness = fmin(fmax(unlike + fmax(blank, 0), 0), 1);
    double doubt = fmin((double)(FRAMING_PEOPLE - people) / (FRAMING_PEOPLE - 2), 1);
    double scale = 1 - (1 - LOOSE_SCALE) * looseness * doubt;
    // Two names may be one person, so there is a limit to what their nearness shows.
    double nearness = faced_impostors_ratio(own, &prior->impostors) * PAIR_MARGIN;
    return own->people == 2 ? scale * fmin(fmax(nearness, LOOSE_SCALE), 1) : scale;
}
