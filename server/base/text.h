// UTF-8 text, and how it is spelled in JSON. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

#include <string.h>

// No byte takes more than this many in text_escape_json().
enum { TEXT_ESCAPE_GROWTH = 6 };

static inline FacedBytes text_bytes(const char *text) {
    return (FacedBytes){(const uint8_t *)text, strlen(text)};
}

// The length of the byte order mark at the front: 3 or 0.
static inline size_t text_mark_size(FacedBytes text) {
    return text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

// Without the white space at either end.
FacedBytes text_trim(FacedBytes text);
// The first line, without its ending or the blanks around it.
FacedBytes text_first_line(const char *text);

// The length of the character at the front, or 0 if that is NUL or not UTF-8.
size_t text_character_size(const uint8_t *text, size_t size);
// Whether it is UTF-8 without NUL.
bool text_valid(FacedBytes text);
// Writes the inside of a JSON string and returns its end. A byte that is not UTF-8 becomes U+FFFD.
char *text_escape_json(char *destination, FacedBytes text);
// Writes decimal digits, with zeros in front up to `width`, and returns their end.
char *text_digits(char *destination, uint64_t value, int width);

// Each accepts the whole text or nothing.
bool text_to_integer(const char *text, int64_t *value);
bool text_to_number(const char *text, double *value); // finite
bool text_to_flag(const char *text, bool *value);     // true, yes, on, 1 or their opposites
// The position in `choices`, which ends with NULL.
bool text_to_choice(const char *text, const char *const *choices, int *value);
// Writes "a, b or c", cut to fit.
void text_list_choices(char *destination, size_t size, const char *const *choices);
