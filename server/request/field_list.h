// What fields_open.c gathers and fields_read.c reads. Nothing else includes this.
#pragma once

#include "server/http/url.h"
#include "server/request/document.h"
#include "server/request/fields.h"

enum { MAX_FIELDS = URL_MAX_PARAMETERS };

typedef enum {
    FIELD_JSON,
    FIELD_ENCODED, // from the query or a URL-encoded form, and followed by a NUL
    FIELD_PART,
    FIELD_BODY,
} FieldSource;

typedef struct {
    const char *name;
    FieldSource source;
    bool read;
    const cJSON *json; // for FIELD_JSON
    FacedBytes bytes;  // for the others
} Field;

typedef struct FieldMemory FieldMemory;

struct Fields {
    FacedError *error;
    bool failed;
    const cJSON *root;
    Document document;
    FieldMemory *memory;
    size_t count;
    Field list[MAX_FIELDS];
};

// Both give memory that lives until fields_close(), or fail the fields and give NULL.
void *fields_allocate(Fields *fields, size_t size);
char *fields_copy_text(Fields *fields, FacedBytes text);
// NULL if absent.
Field *fields_find(Fields *fields, const char *name);
