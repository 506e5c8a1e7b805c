// Groups unlabelled faces by person. Safe on any thread.
#pragma once

#include "core/decide/verdict.h"

// Writes the group of each of `count` faces, whose features must be finite. Groups are numbered
// from 0, largest first and then by their first face. A face that matches no other has a group of
// its own. The result is the same with any pool, or with NULL.
//
// Time grows with the square of `count`. It holds a copy of the features, and about 800 bytes a
// face.
bool faced_cluster(const FacedRule *rule, const FacedProbe *faces, size_t count, FacedPool *pool,
                   size_t *groups, FacedError *error);
