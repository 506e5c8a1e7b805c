// The projections that a recipe gets when nobody chooses one. Safe on any thread.
#pragma once

#include "core/describe/recipe.h"
#include "core/subspace/model.h"

// The projection of model 0. The priors in core/decide are fitted to it.
FacedModel *faced_fixed_model(const FacedRecipe *recipe, FacedError *error);
// What automatic training uses, or no method where it should keep the fixed projection.
FacedTrainOptions faced_default_options(const FacedRecipe *recipe);
