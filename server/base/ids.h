// Random UUIDs, for faces, keys and visits. Safe on any thread.
#pragma once

#include "core/search/index.h"

enum { ID_TEXT_SIZE = 36 + 1 };

typedef struct {
    char text[ID_TEXT_SIZE];
} IdText;

// Up to 256 of them.
bool id_random_bytes(void *bytes, size_t size, FacedError *error);
bool id_generate(FacedFaceId *id, FacedError *error);
// One that begins with the time, so that an index of millions grows and shrinks only at its ends.
bool id_generate_ordered(FacedFaceId *id, FacedError *error);
bool id_generate_text(IdText *text, FacedError *error);
IdText id_format(FacedFaceId id);
bool id_parse(const char *text, FacedFaceId *id);
