// Prints an album's groups on stdout. One thread only.
#pragma once

#include "server/cli/cluster/album.h"

// An array with the file, the box and the group of each face.
bool listing_json(const Album *album, FacedError *error);
// A row for each group of at least `least` faces, and the totals.
bool listing_summary(const Album *album, size_t least, FacedError *error);
