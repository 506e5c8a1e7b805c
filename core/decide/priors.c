#include "core/decide/priors.h"

#include "core/decide/calibration.h"
#include "core/decide/fitted.h"

#include <math.h>

// Smaller faces lose the detail that keeps strangers as far apart as the priors expect.
enum { MIN_SIDE = 24 };
// Under this many people, the prior names more known faces than a survey dares to.
enum { GRADIENTS_PEOPLE = 20 };
// Five people's distances can be this much wider than those of all people framed like them.
static const double GRADIENTS_MARGIN = 0.87;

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
                            .usual_spread = gradients_tail.spread};
    prior.tail = pixels_tail;
    for (int i = 0; i < prior.tail.levels; i++)
        prior.tail.distances[i] *= sqrtf((float)faced_shape_size(recipe->size));
    return prior;
}
