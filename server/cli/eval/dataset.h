// A folder of labelled images, read into the matrices that describe them. One thread only.
#pragma once

#include "core/describe/recipe.h"
#include "core/subspace/model.h"

#include <glob.h>

// Owns everything. All zeros is empty.
typedef struct {
    FacedStack stack;
    const char **files;       // PERSON/FILE for each face
    size_t skipped, repeated; // files that were left out: unusable ones, and copies
    glob_t paths;             // which `files` point into
} Dataset;

// Each folder in `folder` is a person, and each file in that is a face; hidden ones are passed
// over. Warns on stderr of each file that it skips. Free the dataset also after a failure.
bool dataset_read(Dataset *dataset, const char *folder, const FacedRecipe *recipe,
                  bool keep_repeats, FacedError *error);
void dataset_free(Dataset *dataset);
