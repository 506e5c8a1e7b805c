#include "core/decide/priors.h"

#include "core/decide/calibration.h"
#include "core/decide/fitted.h"
#include "core/describe/gradients.h"

#include <cblas.h>
#include <math.h>

// Smaller faces lose the detail that keeps strangers as far apart as the priors expect.
enum { MIN_SIDE = 24 };
// Under this many people, the prior names more known faces than a survey dares to.
enum { GRADIENTS_PEOPLE = 20 };
// Five people's distances can be this much wider than those of all people framed like them.
static const double GRADIENTS_MARGIN = 0.87;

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

// Galleries of varied photos stay above this. Those under it, such as dark photos, have a longer
// tail too.
static const double NETWORK_REFUTED = 0.95;

static FacedPrior network_prior(const FacedNetwork *network, FacedPrior none) {
    FacedPrior prior = {.tail.levels = FACED_TAIL_LEVELS,
                        .margin = 1,
                        .outgrown_people = SIZE_MAX,
                        .refuted_under = NETWORK_REFUTED};
    float *distances = prior.tail.distances;
    for (int i = 0; i < FACED_TAIL_LEVELS; i++)
        distances[i] = (float)faced_network_stranger_distance(network, ldexp(0.5, -i));
    if (!(distances[FACED_TAIL_LEVELS - 1] > 0))
        return none;
    prior.tail.spread = log2f(distances[FACED_TAIL_LEVELS - 2] / distances[FACED_TAIL_LEVELS - 1]);
    prior.usual_spread = prior.tail.spread;
    return prior;
}

FacedPrior faced_prior(const FacedRecipe *recipe) {
    FacedPrior prior = {.margin = 1, .outgrown_people = FACED_CALIBRATION_PEOPLE};
    if (recipe->descriptor == FACED_DESCRIPTOR_NETWORK)
        return network_prior(recipe->network, prior);
    if (recipe->descriptor == FACED_DESCRIPTOR_MATRIX ||
        recipe->metric != faced_default_metric(recipe->descriptor) ||
        FACED_MIN(recipe->size.rows, recipe->size.columns) < MIN_SIDE)
        return prior;
    if (recipe->descriptor == FACED_DESCRIPTOR_GRADIENTS)
        return (FacedPrior){.tail = gradients_tail,
                            .margin = GRADIENTS_MARGIN,
                            .outgrown_people = GRADIENTS_PEOPLE,
                            .usual_spread = gradients_tail.spread,
                            .framed = recipe->input == FACED_INPUT_CROP};
    prior.tail = pixels_tail;
    for (int i = 0; i < prior.tail.levels; i++)
        prior.tail.distances[i] *= sqrtf((float)faced_shape_size(recipe->size));
    return prior;
}

// The share of a crop's features that tightly framed faces account for.
static double tight_share(const float *features) {
    double share = 0;
    for (size_t i = 0; i < FACED_COUNT(tight_axes); i++)
        share += pow(cblas_sdot(FACED_COUNT(*tight_axes), features, 1, tight_axes[i], 1), 2);
    return share;
}

// The share that lies in the first and the last column of cells. Model 0 has two features for each
// wave over the cells, but for the first.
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

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

// From 0 to 1. No one crop shows what is background, which may be a busy room. But it does show
// whether it looks like a face that fills the frame, and whether its sides are blank.
static double looseness(const FacedFaces *faces) {
    double tight = 0, sides = 0;
    for (size_t i = 0; i < faces->count; i++) {
        tight += tight_share(faces->features + i * faces->dimensions) / (double)faces->count;
        sides += side_share(faces->features + i * faces->dimensions) / (double)faces->count;
    }
    double unlike = (TIGHT_SHARE - tight) / (TIGHT_SHARE - LOOSE_SHARE);
    double blank = (FULL_SIDES - sides) / (FULL_SIDES - BLANK_SIDES);
    return clamp(unlike + fmax(blank, 0), 0, 1);
}

double faced_framing(const FacedPrior *prior, const FacedFaces *faces,
                     const FacedStrangers *strangers, size_t people) {
    if (!prior->framed || people >= FRAMING_PEOPLE || !faces->count ||
        faces->dimensions != FACED_COUNT(*tight_axes))
        return 1;
    double doubt = fmin((double)(FRAMING_PEOPLE - people) / (FRAMING_PEOPLE - 2), 1);
    double scale = 1 - (1 - LOOSE_SCALE) * looseness(faces) * doubt;
    // Two names may be one person, so there is a limit to what their nearness shows.
    if (strangers->people == 2)
        scale *=
            clamp(faced_strangers_against(strangers, &prior->tail) * PAIR_MARGIN, LOOSE_SCALE, 1);
    return scale;
}
