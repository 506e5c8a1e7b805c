// What the commands show. Names and paths come from others, so any character that a terminal
// would obey is written as a \u escape, which also keeps JSON valid. One thread only.
#pragma once

#include "core/base/bytes.h"

#include <cjson/cJSON.h>
#include <stdio.h>

// Writes one line, in place of the progress bar if that is showing.
void terminal_line(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));
// On one line of stdout.
bool terminal_json(const cJSON *value, FacedError *error);

// Both do nothing unless stderr is a terminal.
void terminal_progress(const char *work, double fraction);
void terminal_clear_progress(void);

// Cells in reading order, headings first. Running out of memory shows only at the end.
typedef struct {
    size_t columns;
    FacedBuffer cells;
    bool failed;
} Table;

void table_cell(Table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Prints it on stdout with the columns aligned, and frees it.
bool table_print(Table *table, FacedError *error);
