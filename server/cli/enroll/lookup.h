// Finds a name however it was written: in another case or Unicode form, with underscores or hyphens
// for spaces, or as a number without its leading zeros. Belongs to one thread.
#pragma once

#include "core/base/bytes.h"

// All zeros is empty.
typedef struct {
    FacedBuffer entries;
    bool sorted;
} Lookup;

typedef enum { MATCH_NONE, MATCH_EXACT, MATCH_LOOSE, MATCH_SEVERAL } Match;

// Copies the text.
bool lookup_add(Lookup *lookup, const char *text, size_t value, FacedError *error);
// An exact match hides the loose ones. Of several, `*value` is the first.
Match lookup_find(Lookup *lookup, const char *text, size_t *value);
void lookup_free(Lookup *lookup);

typedef struct {
    char text[1024];
} LooseName;

// What all the spellings of a name have in common.
LooseName loose_name(const char *text);
