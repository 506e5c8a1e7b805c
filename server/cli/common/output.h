// A file that a command saves. Only its owner can read it, and it gets its name only once it is
// whole and on the disk. Belongs to one thread.
#pragma once

#include "server/cli/common/remote.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    const char *path; // borrowed
    char partial[PATH_MAX];
} Output;

// An existing file is an error that names --force, unless `replace`.
bool output_open(Output *output, const char *path, bool replace, FacedError *error);
// Keeps the file if `ok`, and otherwise leaves none.
bool output_close(Output *output, bool ok, FacedError *error);

// Saves the body of a reply, and says that it wrote `what`. The path - is stdout, unless that is a
// terminal.
bool download(Remote *remote, ClientRequest request, const char *path, const char *what);
