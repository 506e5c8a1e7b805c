// The impostor distribution of model 0 before anyone is enrolled. Safe on any thread.
#pragma once

#include "core/decide/calibration.h"

typedef struct {
    FacedImpostors impostors; // without levels where there is no prior
    double margin;            // on a gallery's own distances, where those tighten the prior
    size_t enough_people;     // from so many, the gallery's own sample replaces the prior
    double refuted_under;     // it does so sooner if faced_impostors_ratio() is under this
    double usual_slope;       // as for faced_impostors_fit()
    bool client_crops;        // the client frames the faces, so faced_framing_scale() applies
} FacedPrior;

FacedPrior faced_prior(const FacedRecipe *recipe);
// What to multiply the prior's distances by, at most 1, while a gallery has too few `people` to
// show how near strangers come in its framing. `own` is fitted to `faces`, a sample of it.
double faced_framing_scale(const FacedPrior *prior, const FacedFaces *faces,
                           const FacedImpostors *own, size_t people);
