// Files of the source tree that are compiled into the program. Constant, so safe on any thread.
#pragma once

#include <stddef.h>

typedef struct {
    const char *path; // relative to the root of the source tree
    const char *data; // followed by a NUL that `size` does not count
    size_t size;
} EmbeddedFile;

// Sorted by path, and ended by an entry without one.
extern const EmbeddedFile embedded_files[];

// NULL if there is no such file.
const EmbeddedFile *embedded_file(const char *path);
