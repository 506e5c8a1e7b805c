// Gathers the daemon's replies to a source's frames into visits, and prints each when it ends.
// One thread only.
#pragma once

#include "core/base/bytes.h"

#include <cjson/cJSON.h>

// The caller sets the first five, and the rest start as zeros.
typedef struct {
    const char *source;
    bool json;
    bool arrivals; // also prints a visit as soon as it has a name
    bool is_file;
    double start; // of the file, as Unix time
    FacedBuffer open;
    size_t named, unknown; // of those that have ended
} Journal;

// Takes what it keeps out of the reply to a frame of that Unix time.
bool journal_add(Journal *journal, cJSON *reply, double time, FacedError *error);
// Ends the visits that were last seen before `time`.
bool journal_end(Journal *journal, double time, FacedError *error);
// Shows who is in view, if stderr is a terminal.
void journal_show(const Journal *journal);
void journal_free(Journal *journal);
