// Finds the heading row of a list of people, and what each of its columns means. Safe on any
// thread.
#pragma once

#include "server/cli/enroll/sheet.h"

typedef enum {
    COLUMN_METADATA,
    COLUMN_ID,
    COLUMN_DISPLAY_NAME,
    COLUMN_GROUPS,
    COLUMN_ENABLED,
    COLUMN_SUSPENDED,
    COLUMN_EXPIRY,
    COLUMN_PHOTOS,
    COLUMN_IGNORED,
    // These make the id or the display name where no column has it whole, and are metadata besides.
    COLUMN_FIRST_NAME,
    COLUMN_LAST_NAME,
    COLUMN_NAME, // stands for the id or the display name until the others are known
} ColumnRole;

// As --columns takes them, up to COLUMN_IGNORED, and ended by NULL.
extern const char *const column_role_names[];

typedef struct {
    ColumnRole role;
    bool is_sure;   // by --columns, or as the heading "id"
    char field[64]; // the heading in lower case with underscores, which names its metadata
} Column;

typedef struct {
    char separator;
    size_t row;   // of the headings, in the sheet
    size_t count; // up to the last that has a heading
    Column list[SHEET_MAX_COLUMNS];
} Columns;

// Reads the top of decoded text. `choices` is NULL, or like "id=Staff number,groups=Site". On
// success one column is the id, or else there are a first and a last name.
bool columns_find(const char *text, const char *choices, Columns *columns, FacedError *error);
// The first column with this role, or -1.
int columns_index(const Columns *columns, ColumnRole role);
// Whether its cells go into the metadata.
bool column_is_metadata(const Column *column);
