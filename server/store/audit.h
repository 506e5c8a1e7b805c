// Who changed what. A person is kept only by id, so the trail loses their name with their row.
// See store.h for failure and lifetimes.
#pragma once

#include "server/store/store.h"

// Texts that do not apply are NULL when written and empty when read.
typedef struct {
    int64_t id, created_at; // set by the store
    const char *actor;      // the id of a key
    const char *action;
    int64_t collection_id;
    const char *collection; // set by the store
    int64_t person;
    const char *name;    // set by the store, while the person exists
    const char *subject; // the id of a face or key, or a method
    int64_t faces;
} AuditEvent;

// The collection, if there is one, must still exist.
void store_audit(Db *db, const AuditEvent *event);

// Newest first, from the one before the id `before`; of one collection, or all for 0.
void store_list_audit(Db *db, int64_t collection, int64_t before, int limit);
bool store_next_audit(Db *db, AuditEvent *event);
