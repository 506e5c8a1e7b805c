// A list of people, read from a CSV file and checked as a whole. Belongs to one thread.
#pragma once

#include "server/cli/common/dates.h"
#include "server/cli/enroll/columns.h"
#include "server/cli/enroll/lookup.h"

#include <cjson/cJSON.h>

enum { ROSTER_MAX_PROBLEMS = 20 };

typedef struct {
    const char *encoding, *columns; // as their flags give them, or NULL
    DateOrder order;
} RosterOptions;

typedef struct {
    size_t line; // of the first of their rows
    char *name;
    cJSON *fields;      // as the API takes them, and only those that the list speaks of
    cJSON *photos;      // an array of the cells that name their photos
    int64_t expires_at; // TIME_NEVER if the list gives none
    bool passed_over;   // for the caller to set
} Listed;

// All zeros is empty.
typedef struct {
    Sheet sheet;
    Columns columns;
    size_t assumed_on; // as from sheet_decode()
    bool ends_in_mid_line;
    Listed *people;
    size_t count;
    Lookup names; // gives places in `people`
    // What is wrong with single rows. Only the first few are kept.
    size_t problem_count;
    char problems[ROSTER_MAX_PROBLEMS][400];
} Roster;

// Fails if the file cannot be read as a list at all. The people are of use only if it has no
// problems either. Free it in any case.
bool roster_read(FacedBytes file, const RosterOptions *options, Roster *roster, FacedError *error);
void roster_complain(Roster *roster, size_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void roster_free(Roster *roster);

// Takes the next of the names in a cell, which are set apart by ; , | or line breaks.
bool cell_next(const char **cell, char name[static SHEET_MAX_CELL + 1]);
