// The people of a collection. See store.h for failure and lifetimes.
#pragma once

#include "server/base/names.h"
#include "server/store/store.h"

typedef struct {
    int64_t id, created_at, faces;
    const char *name;
    const char *metadata; // JSON, or NULL
} PersonRecord;

// The id, or 0.
int64_t store_find_person(Db *db, int64_t collection, const PersonName *name);
// Fails the transaction if there is no such person.
int64_t store_require_person(Db *db, int64_t collection, const PersonName *name);
// The one with this very name or else the first whose name differs only in case, or 0.
int64_t store_find_person_in_any_case(Db *db, int64_t collection, const PersonName *name);
bool store_person(Db *db, int64_t id, PersonRecord *person);

// In the order of their names, from the one after `after`, and only those whose name contains
// `part` in any case. Either name may be empty.
void store_list_people(Db *db, int64_t collection, const PersonName *after, const PersonName *part,
                       int limit);
bool store_next_person(Db *db, PersonRecord *person);

// In the order of their ids, from the one after `after`.
void store_list_names(Db *db, int64_t collection, int64_t after, int limit);
bool store_next_name(Db *db, int64_t *id, const char **name);

// In a write: the next id to be given out, which tells existing people and faces from later ones.
int64_t store_horizon(const Db *db);

int64_t store_add_person(Db *db, int64_t collection, const PersonName *name);
void store_set_metadata(Db *db, int64_t person, const char *metadata);
void store_rename_person(Db *db, int64_t collection, int64_t person, const PersonName *name);
// Moves the faces, and the metadata if `into` has none, then deletes `from`.
void store_merge_people(Db *db, int64_t collection, int64_t from, int64_t into);
// Deletes their faces, samples and features too.
void store_delete_person(Db *db, int64_t collection, int64_t person);
