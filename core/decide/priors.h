// What is known of strangers before anyone is enrolled. Safe on any thread.
#pragma once

#include "core/decide/strangers.h"
#include "core/describe/recipe.h"

// For the fixed projection of one recipe.
typedef struct {
    FacedTail tail;         // without levels where there is no prior
    double margin;          // on a gallery's own distances, where those tighten the prior
    size_t outgrown_people; // from whom a gallery's own survey takes the prior's place
    double refuted_under;   // a survey this much nearer than the prior takes its place sooner
    double usual_spread;    // as for faced_strangers_fit()
    bool framed;            // by the client, so faced_framing() applies
} FacedPrior;

FacedPrior faced_prior(const FacedRecipe *recipe);

// What to multiply the prior's distances by, at most 1, while a gallery has too few `people` to
// show how near strangers come in its framing. `faces` samples it, and `strangers` surveys those.
double faced_framing(const FacedPrior *prior, const FacedFaces *faces,
                     const FacedStrangers *strangers, size_t people);
