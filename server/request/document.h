// Strict parsing of a JSON body. cJSON alone would accept NUL, bad escapes, bytes that are not
// UTF-8, repeated keys, infinity and text after the end, and would take any amount of memory.
// Belongs to one thread.
#pragma once

#include "core/base/bytes.h"
#include "server/base/budget.h"

#include <cjson/cJSON.h>

enum { DOCUMENT_MAX_DEPTH = 32, DOCUMENT_MAX_VALUES = 1 << 20 };

typedef struct {
    cJSON *root;
    FacedBuffer lifted; // FacedBytes: the long strings that stayed in the text
} Document;

// Long strings are not copied: the tree points into `text`, where a NUL stands for their closing
// quote until the document is closed.
bool document_parse(Document *document, uint8_t *text, size_t size, BudgetShare *memory,
                    FacedError *error);
// Accepts all zeros.
void document_close(Document *document);
