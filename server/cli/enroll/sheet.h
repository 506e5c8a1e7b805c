// A CSV file as rows of cells. A message about the file begins with its line, where it has one.
// A sheet belongs to one thread.
#pragma once

#include "core/base/bytes.h"

enum { SHEET_MAX_COLUMNS = 200, SHEET_MAX_CELL = 4096 };

#define refuse_list(error, ...) faced_fail(error, FACED_INVALID, "invalid_list", __VA_ARGS__)

// Makes UTF-8 with plain spaces and line feeds, and puts a NUL after it. Without `encoding`, a file
// that is neither Unicode nor mixed with it is taken for Windows-1252, and `*assumed_on` is then
// the first line that depends on that. Otherwise it is 0.
bool sheet_decode(FacedBytes file, const char *encoding, FacedBuffer *text, size_t *assumed_on,
                  FacedError *error);

typedef struct {
    size_t line;   // on which it begins, from 1
    size_t width;  // its cells
    size_t filled; // those up to the last that is not empty
    size_t offset; // of the first in the sheet's text
} SheetRow;

// All zeros is empty. Rows without any text are left out.
typedef struct {
    FacedBuffer text, rows;
} Sheet;

// Splits decoded text, up to `most_rows`. Cells are trimmed, and in NFC. After a failure the sheet
// holds the rows before it, and must be freed too.
bool sheet_parse(const char *text, char separator, size_t most_rows, Sheet *sheet,
                 FacedError *error);
void sheet_free(Sheet *sheet);

static inline size_t sheet_count(const Sheet *sheet) {
    return sheet->rows.size / sizeof(SheetRow);
}

// The cells live as long as the sheet. Those past the row's end are empty.
SheetRow sheet_row(const Sheet *sheet, size_t index, const char *cells[SHEET_MAX_COLUMNS]);
