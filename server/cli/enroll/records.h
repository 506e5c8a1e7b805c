// Brings a collection's people into line with a list. One thread only.
#pragma once

#include "server/cli/common/remote.h"
#include "server/cli/enroll/roster.h"

// A person as the daemon has them.
typedef struct {
    const cJSON *record;
    bool listed;
} Stored;

// Starts as zeros but for the first two, which it borrows.
typedef struct {
    Remote *remote;
    Roster *roster;
    cJSON *everyone;
    Stored *stored;
    size_t count;
    const cJSON **records; // for each person of the list, or NULL for a new one
} Records;

// Reads the collection, if it exists, and changes nothing. Adds to the roster's problems, and marks
// as passed over those whom the collection would erase.
bool records_compare(Records *records);
// Writes what differs, unless --dry-run was given, and says what that is.
bool records_write(const Records *records);
void records_free(Records *records);
