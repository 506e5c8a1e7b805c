// A person's metadata, from a request's JSON to the text that is stored.
#pragma once

#include "core/base/error.h"

#include <cjson/cJSON.h>

// Refuses all but an object within the size limit. The caller frees the text with cJSON_free().
char *metadata_print(const cJSON *metadata, FacedError *error);
