// Who changed what. A person is kept only by id, so the trail loses their name with their row.
// See store.h for failure and lifetimes.
#pragma once

#include "server/base/names.h"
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
    bool is_part; // one person's share of an event with several, which only their list shows
} AuditEvent;

// The collection, if there is one, must still exist.
void store_audit(Db *db, const AuditEvent *event);

typedef struct {
    int64_t collection;     // 0 for all
    const PersonName *name; // NULL for all
    int64_t since, until;   // the first time that is listed, and the first that is not
} AuditQuery;

// Newest first, from the one before the id `before`.
void store_list_audit(Db *db, const AuditQuery *query, int64_t before, int limit);
bool store_next_audit(Db *db, AuditEvent *event);

// True if the trail begins before this time.
bool store_has_audit_before(Db *db, int64_t time);
// One step in deleting the events before this time.
void store_delete_audit_before(Db *db, int64_t time);
