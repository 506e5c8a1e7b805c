// The names of people and collections. Safe on any thread.
#pragma once

#include "core/base/error.h"

#include <stdio.h>

enum { PERSON_NAME_SIZE = 256 + 1, COLLECTION_NAME_SIZE = 64 + 1, SOURCE_NAME_SIZE = 64 + 1 };

typedef struct {
    char text[PERSON_NAME_SIZE];       // in NFC
    char folded[3 * PERSON_NAME_SIZE]; // without case, which at most triples the length
} PersonName;

// Takes any text that fits, as for a search.
bool person_name_normalise(const char *text, PersonName *name, FacedError *error);
// Also refuses what could not be shown, or addressed in a URL.
bool person_name_parse(const char *text, PersonName *name, FacedError *error);

bool collection_name_check(const char *name, FacedError *error);

// Copies into an array, cut to fit.
#define copy_text(array, text)                                                                     \
    ((void)snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text))
