// Turns a grey face into the matrix X. Safe on any thread.
#pragma once

#include "core/describe/recipe.h"
#include "core/image/image.h"

// For the descriptors `pixels` and `gradients`. `grey` has the recipe's size, and `matrix` has
// room for faced_recipe_shape().
bool faced_describe_grey(const FacedRecipe *recipe, const FacedImage *grey, float *matrix,
                         FacedError *error);
