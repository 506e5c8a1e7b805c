// Whole files. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

// Replaces what `contents` holds, reading to the end so that a pipe will do. A failure that is the
// file's fault is FACED_UNUSABLE, and its message does not name the file.
bool faced_read_file(const char *path, int max_megabytes, FacedBuffer *contents, FacedError *error);
