// Writes a folder for each group, as `faced enroll` takes them. One thread only.
#pragma once

#include "server/cli/cluster/album.h"

#include <stdio.h>

// Makes the folder that is to hold them. One that exists must be empty.
bool folders_prepare(const char *root, FacedError *error);
// Writes the faces of each group that has at least `least`, but for those too poor to enrol, and
// says how many on `report`. It replaces no file.
bool folders_write(const Album *album, const char *root, size_t least, FacedPool *pool,
                   FILE *report, FacedError *error);
