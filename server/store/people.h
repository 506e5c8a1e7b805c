// The people of a collection. See store.h for failure and lifetimes.
#pragma once

#include "server/base/clock.h"
#include "server/base/groups.h"
#include "server/base/names.h"
#include "server/store/store.h"

// What identification needs to know of a person.
typedef struct {
    int64_t id;
    const char *name;
    const char *display_name; // or empty
    const char *groups;       // the text of a GroupList
    bool enabled;
    int64_t expires_at; // or TIME_NEVER
} PersonSummary;

typedef struct {
    PersonSummary summary;
    int64_t created_at, faces;
    int64_t consented_at; // the latest time, or 0
    const char *metadata; // JSON, or NULL
} PersonRecord;

// The id, or 0.
int64_t store_find_person(Db *db, int64_t collection, const PersonName *name);
// Fails the transaction if there is no such person.
int64_t store_require_person(Db *db, int64_t collection, const PersonName *name);
// The same, but someone outside the group counts as absent.
int64_t store_require_member(Db *db, int64_t collection, const PersonName *name,
                             const GroupName *group);
// The one with this very name or else the first whose name differs only in case, or 0.
int64_t store_find_person_in_any_case(Db *db, int64_t collection, const PersonName *name);
bool store_person(Db *db, int64_t id, PersonRecord *person);
bool store_has_person(Db *db, int64_t id);
bool store_is_member(Db *db, int64_t person, const GroupName *group);
// JSON, or NULL.
const char *store_metadata(Db *db, int64_t person);

typedef enum { SORT_NAME, SORT_DISPLAY_NAME, SORT_NEWEST, SORT_EXPIRY } PeopleSort;
typedef enum { STATE_ANY, STATE_ACTIVE, STATE_DISABLED, STATE_EXPIRED } PersonState;
// In order, each ended by NULL.
extern const char *const people_sort_names[], *const person_state_names[];

// All zeros lists everyone by name.
typedef struct {
    PersonName part; // of the name or the display name, in any case
    GroupName group;
    PersonState state;
    PeopleSort sort;
} PeopleQuery;

// From the one after the person with the id `after`, whose value in the sorted column is `key`.
// Both are empty at first.
void store_list_people(Db *db, int64_t collection, const PeopleQuery *query, const PersonName *key,
                       int64_t after, int limit);
bool store_next_person(Db *db, PersonRecord *person);
// Writes the `key` that continues a list after this person.
void store_sort_key(const PersonRecord *person, PeopleSort sort, PersonName *key);

// These give summaries. The first two go in the order of ids, from the one after `after`.
void store_list_summaries(Db *db, int64_t collection, int64_t after, int limit);
void store_list_members(Db *db, int64_t collection, int64_t after, int limit); // of any group
void store_list_changed(Db *db, int64_t collection, int64_t sequence); // by the writes after it
bool store_next_summary(Db *db, PersonSummary *person);

// Each list of groups that someone has, and how many people have it.
void store_list_group_lists(Db *db, int64_t collection);
bool store_next_group_list(Db *db, const char **list, int64_t *people);

// Writes the ids of the first who had expired by then, and says how many.
size_t store_find_expired(Db *db, int64_t collection, int64_t time, int64_t *people, size_t most);

// In a write: the next id to be given out, which tells existing people and faces from later ones.
int64_t store_horizon(const Db *db);

// NULL keeps a value.
typedef struct {
    const PersonName *display_name; // empty for none
    const GroupList *groups;
    const bool *enabled;
    const int64_t *expires_at;
} PersonUpdate;

int64_t store_add_person(Db *db, int64_t collection, const PersonName *name);
void store_update_person(Db *db, int64_t collection, int64_t person, const PersonUpdate *update);
void store_set_metadata(Db *db, int64_t person, const char *metadata);
void store_rename_person(Db *db, int64_t collection, int64_t person, const PersonName *name);
// Moves the faces and the history, and the display name and metadata where `into` has none, then
// deletes `from`. What `into` may do stays as it is.
void store_merge_people(Db *db, int64_t collection, int64_t from, int64_t into);
// Deletes their faces, samples, features, sightings and undelivered events too.
void store_delete_person(Db *db, int64_t collection, int64_t person);
