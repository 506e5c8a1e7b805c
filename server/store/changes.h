// The log of deletions, updates and merges, which cached galleries replay. Additions need no
// entry, since ids grow in the order of commits. See store.h for failure and lifetimes.
#pragma once

#include "core/search/index.h"
#include "server/store/store.h"

// The log covers this many writes. A cache that is further behind must load everything again.
enum { CHANGES_KEPT = 1000000 };

// Stored by number.
typedef enum {
    CHANGE_FACE_DELETED = 0,
    CHANGE_PERSON_DELETED = 1,
    CHANGE_PERSON_UPDATED = 2, // see store_list_changed()
    CHANGE_MERGED = 3,
} ChangeKind;

typedef struct {
    ChangeKind kind;
    int64_t person;
    int64_t other;    // whom the person was merged into
    FacedFaceId face; // that was deleted
} Change;

void store_log_change(Db *db, int64_t collection, const Change *change);

// In a write: whom the person has been merged into by one of the latest writes, or 0.
int64_t store_merged_into(Db *db, int64_t person);

// Those of the writes after `sequence`, in order.
void store_list_changes(Db *db, int64_t collection, int64_t sequence);
bool store_next_change(Db *db, Change *change);
