// Strict parsing of a JSON body. cJSON alone would accept NUL, bad escapes, bytes that are not
// UTF-8, repeated keys and infinity, and would take any amount of memory. Safe on any thread.
#pragma once

#include "core/base/bytes.h"
#include "server/base/budget.h"

#include <cjson/cJSON.h>

// A NUL must follow the text. Gives a tree for cJSON_Delete(), which does not point into the text.
// Its nodes are charged to `memory`. Its strings take at most the text's size, which the caller
// must have charged.
cJSON *document_parse(FacedBytes text, BudgetShare *memory, FacedError *error);
