// Reads "name = value" lines through inih. Changes inih's globals, so one thread only.
#pragma once

#include "core/base/error.h"

#include <stdio.h>

// The strings last only for the call.
typedef bool IniSetter(void *context, const char *name, const char *value, FacedError *error);

// Section headings are ignored. A value may be quoted, and " ;" or " #" outside quotes starts a
// comment. Stops at the first fault, whose message then begins with `path` and the line.
bool ini_read(FILE *file, const char *path, IniSetter *set, void *context, FacedError *error);
