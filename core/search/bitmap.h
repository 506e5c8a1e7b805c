// A set of faces' positions, as a sparse bitmap: only the words with a bit set are stored, in
// order. Any number of threads may read at once; a change needs the bitmap to itself.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

enum { FACED_WORD_BITS = 32 };

typedef struct {
    uint32_t first, bits; // the position of the lowest bit, a multiple of FACED_WORD_BITS
} FacedWord;

// All zeros is empty. Its owner frees `words`.
typedef struct {
    FacedWord *words;
    size_t word_count, capacity;
    size_t count; // of positions
} FacedBitmap;

// Makes room for `more` positions, wherever below `end` they and the others lie or come to lie.
bool faced_bitmap_reserve(FacedBitmap *bitmap, size_t more, size_t end, FacedError *error);
// Adds a position that is absent, or removes one that is present.
void faced_bitmap_flip(FacedBitmap *bitmap, size_t position);
// The index of the word that holds the position, or else of the next. It may be `word_count`.
size_t faced_bitmap_seek(const FacedBitmap *bitmap, size_t position);
