// A person's metadata: a JSON object that is stored as text. Safe on any thread.
#pragma once

#include "core/base/error.h"

#include <cjson/cJSON.h>

enum { MAX_METADATA_SIZE = 16384 };

// Both refuse all but an object within the size limit. The caller frees the text with cJSON_free().
char *metadata_print(const cJSON *metadata, FacedError *error);
// Applies a JSON Merge Patch (RFC 7396) to the stored text, which is NULL for none.
char *metadata_patch(const char *stored, const cJSON *patch, FacedError *error);
