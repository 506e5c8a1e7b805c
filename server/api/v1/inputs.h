// Fields that several routes read.
#pragma once

#include "server/api/request.h"

// "image" or "matrix", whichever the recipe takes. Failure is sticky in `fields`.
FacedBytes read_input(Fields *fields, const FacedRecipe *recipe);
// How a new collection describes and compares faces.
bool read_new_recipe(Request *request, ModelSpec *spec);
// Changes to that, among which only those that the stored samples allow.
bool read_recipe_change(Request *request, ModelSpec *spec);
