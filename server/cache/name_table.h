// A gallery's people, by id: their names, and whether they may be named. All zeros is empty. Its
// gallery's lock guards it, and what it gives by pointer.
#pragma once

#include "core/base/bytes.h"
#include "server/store/people.h"

typedef struct {
    FacedBuffer entries; // in the order of their ids, with gaps where people were removed
    size_t people;
    size_t limited; // those who are suspended or have an expiry
} NameTable;

typedef struct {
    int64_t expires_at;
    bool enabled;
    char name[]; // and after its NUL, the display name
} CachedPerson;

// The id must be above all earlier ones.
bool name_table_add(NameTable *table, const PersonSummary *person, FacedError *error);
// These two do nothing for someone who is absent.
bool name_table_update(NameTable *table, const PersonSummary *person, FacedError *error);
void name_table_remove(NameTable *table, int64_t id);
// Both give NULL for someone who is absent.
const CachedPerson *name_table_person(const NameTable *table, int64_t id);
const char *name_table_find(const NameTable *table, int64_t id);
void name_table_free(NameTable *table);

// Empty if they have none.
const char *cached_display_name(const CachedPerson *person);
// "disabled" or "expired", or NULL if they may be named now.
const char *cached_bar(const CachedPerson *person);
