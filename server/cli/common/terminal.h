// The commands' output. Names and paths come from others, so any character that would control a
// terminal is written as a \u escape, which also keeps JSON valid. One thread only.
#pragma once

#include "core/base/bytes.h"
#include "server/base/names.h"

#include <cjson/cJSON.h>
#include <stdio.h>

// Writes one line, in place of the progress bar if that is showing.
void terminal_line(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));
// On one line of stdout.
bool terminal_json(const cJSON *value, FacedError *error);
// Fails if anything could not be written to stdout.
bool terminal_flush(FacedError *error);

typedef struct {
    char text[PERSON_NAME_SIZE];
} VerdictText;

// The name of a face or a sighting, or else the reason for none in brackets. It is not escaped yet.
VerdictText verdict_text(const cJSON *face);

// These do nothing unless stderr is a terminal. A status takes the place of the bar.
void terminal_progress(const char *work, double fraction);
void terminal_status(const char *text);
void terminal_clear_progress(void);

// Prints an array of JSON objects on stdout, with a column for each of the members in `columns`,
// which ends with NULL. A member that is missing or empty shows as "-".
void terminal_table(const cJSON *rows, const char *const *columns);
// Prints each member of an object on a line of stdout.
void terminal_record(const cJSON *object);
// Writes `lead`, and then the value as a table would show it, without ending the line.
void terminal_value(FILE *stream, const char *lead, const cJSON *value);
