#include "server/store/people.h"

#include "core/base/common.h"
#include "server/store/changes.h"
#include "server/store/db.h"
#include "server/store/outbox.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

const char *const people_sort_names[] = {"name", "display_name", "newest", "expires_at", NULL};
const char *const person_state_names[] = {"any", "active", "disabled", "expired", NULL};

#define SELECT_SUMMARY "SELECT id, name, display_name, group_names, enabled, expires_at "
#define SELECT_PEOPLE                                                                              \
    SELECT_SUMMARY ", created_at, (SELECT count(*) FROM faces WHERE person_id = people.id), "      \
                   "(SELECT max(created_at) FROM consents WHERE person_id = people.id), metadata " \
                   "FROM people "

int64_t store_find_person(Db *db, int64_t collection, const PersonName *name) {
    return db_scalar(db,
                     "SELECT id FROM people WHERE collection_id = ?1 AND folded = ?2 AND name = ?3",
                     sql_integer(collection), sql_text(name->folded), sql_text(name->text));
}

int64_t store_find_person_in_any_case(Db *db, int64_t collection, const PersonName *name) {
    return db_scalar(db,
                     "SELECT id FROM people WHERE collection_id = ?1 AND folded = ?2 "
                     "ORDER BY name <> ?3, name LIMIT 1",
                     sql_integer(collection), sql_text(name->folded), sql_text(name->text));
}

int64_t store_require_member(Db *db, int64_t collection, const PersonName *name,
                             const GroupName *group) {
    if (db_run(db,
               "SELECT id, group_names FROM people "
               "WHERE collection_id = ?1 AND folded = ?2 AND name = ?3",
               sql_integer(collection), sql_text(name->folded), sql_text(name->text)) &&
        group_list_has(db_text(db, 1), group))
        return db_integer(db, 0);
    return db_fail(db, FACED_NOT_FOUND, "identity_not_found",
                   "The %s has no person of that name. Names are matched exactly.",
                   *group->text ? "group" : "collection");
}

int64_t store_require_person(Db *db, int64_t collection, const PersonName *name) {
    return store_require_member(db, collection, name, &(GroupName){""});
}

bool store_person(Db *db, int64_t id, PersonRecord *person) {
    db_query(db, SELECT_PEOPLE "WHERE id = ?1", sql_integer(id));
    return store_next_person(db, person);
}

bool store_has_person(Db *db, int64_t id) {
    return db_run(db, "SELECT id FROM people WHERE id = ?1", sql_integer(id));
}

bool store_is_member(Db *db, int64_t person, const GroupName *group) {
    return db_run(db, "SELECT group_names FROM people WHERE id = ?1", sql_integer(person)) &&
           group_list_has(db_text(db, 0), group);
}

const char *store_metadata(Db *db, int64_t person) {
    const bool found = db_run(db, "SELECT metadata FROM people WHERE id = ?1", sql_integer(person));
    return found && !db_is_null(db, 0) ? db_text(db, 0) : NULL;
}

// replace() finds a substring in every database, and gives no character a special meaning. The
// inner query keeps the counting of faces to the rows of the page.
#define LIST_PEOPLE(after, order)                                                                  \
    SELECT_PEOPLE                                                                                  \
    "WHERE id IN (SELECT id FROM people WHERE collection_id = ?1 "                                 \
    "AND (?2 = '' OR replace(folded, ?2, '') <> folded "                                           \
    "OR replace(display_folded, ?2, '') <> display_folded) "                                       \
    "AND (?3 = '' OR replace(group_names, ?3, '') <> group_names) "                                \
    "AND (?4 = 'any' OR (?4 = 'disabled' AND enabled = 0) "                                        \
    "OR (?4 = 'expired' AND expires_at <= ?5) "                                                    \
    "OR (?4 = 'active' AND enabled <> 0 AND expires_at > ?5)) "                                    \
    "AND " after " ORDER BY " order " LIMIT ?6) ORDER BY " order
// As its index spells it.
#define SHOWN_NAME "coalesce(nullif(display_folded, ''), folded)"

void store_list_people(Db *db, int64_t collection, const PeopleQuery *query, const PersonName *key,
                       int64_t after, int limit) {
    static const char *const statements[] = {
        [SORT_NAME] = LIST_PEOPLE("(folded, name) > (?7, ?8)", "folded, name"),
        [SORT_DISPLAY_NAME] =
            LIST_PEOPLE(SHOWN_NAME " >= ?7 AND (" SHOWN_NAME ", id) > (?7, ?8)", SHOWN_NAME ", id"),
        [SORT_NEWEST] = LIST_PEOPLE("id < ?7", "id DESC"),
        [SORT_EXPIRY] = LIST_PEOPLE("(expires_at, id) > (?7, ?8)", "expires_at, id")};
    const int64_t expiry = after ? strtoll(key->text, NULL, 10) : INT64_MIN;
    const SqlValue keys[][2] = {[SORT_NAME] = {sql_text(key->folded), sql_text(key->text)},
                                [SORT_DISPLAY_NAME] = {sql_text(key->folded), sql_integer(after)},
                                [SORT_NEWEST] = {sql_integer(after ? after : INT64_MAX)},
                                [SORT_EXPIRY] = {sql_integer(expiry), sql_integer(after)}};
    GroupList group = {""};
    group_list_add(&group, &query->group, db_error(db));
    const SqlValue values[] = {sql_integer(collection), sql_text(query->part.folded),
                               sql_text(group.text),    sql_text(person_state_names[query->state]),
                               sql_integer(time(NULL)), sql_integer(limit),
                               keys[query->sort][0],    keys[query->sort][1]};
    db_query_values(db, statements[query->sort], values,
                    FACED_COUNT(values) - (query->sort == SORT_NEWEST));
}

bool store_next_person(Db *db, PersonRecord *person) {
    PersonSummary summary;
    if (!store_next_summary(db, &summary))
        return false;
    *person = (PersonRecord){summary, db_integer(db, 6), db_integer(db, 7), db_integer(db, 8),
                             db_is_null(db, 9) ? NULL : db_text(db, 9)};
    return true;
}

void store_sort_key(const PersonRecord *person, PeopleSort sort, PersonName *key) {
    const PersonSummary *summary = &person->summary;
    if (sort == SORT_EXPIRY)
        snprintf(key->text, sizeof key->text, "%" PRId64, summary->expires_at);
    else if (sort == SORT_DISPLAY_NAME && *summary->display_name)
        copy_text(key->text, summary->display_name);
    else
        copy_text(key->text, summary->name);
}

void store_list_summaries(Db *db, int64_t collection, int64_t after, int limit) {
    db_query(db,
             SELECT_SUMMARY "FROM people WHERE collection_id = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
             sql_integer(collection), sql_integer(after), sql_integer(limit));
}

void store_list_members(Db *db, int64_t collection, int64_t after, int limit) {
    db_query(db,
             SELECT_SUMMARY "FROM people WHERE collection_id = ?1 AND id > ?2 "
                            "AND group_names <> '' ORDER BY id LIMIT ?3",
             sql_integer(collection), sql_integer(after), sql_integer(limit));
}

void store_list_changed(Db *db, int64_t collection, int64_t sequence) {
    db_query(db,
             SELECT_SUMMARY "FROM people WHERE id IN (SELECT person_id FROM changes "
                            "WHERE sequence > ?2 AND collection_id = ?1 AND kind = ?3)",
             sql_integer(collection), sql_integer(sequence), sql_integer(CHANGE_PERSON_UPDATED));
}

bool store_next_summary(Db *db, PersonSummary *person) {
    if (!db_next(db))
        return false;
    *person = (PersonSummary){db_integer(db, 0), db_text(db, 1),    db_text(db, 2),
                              db_text(db, 3),    db_integer(db, 4), db_integer(db, 5)};
    return true;
}

void store_list_group_lists(Db *db, int64_t collection) {
    db_query(db,
             "SELECT group_names, count(*) FROM people WHERE collection_id = ?1 "
             "AND group_names <> '' GROUP BY group_names",
             sql_integer(collection));
}

bool store_next_group_list(Db *db, const char **list, int64_t *people) {
    if (!db_next(db))
        return false;
    *list = db_text(db, 0);
    *people = db_integer(db, 1);
    return true;
}

size_t store_find_expired(Db *db, int64_t collection, int64_t time, int64_t *people, size_t most) {
    db_query(db,
             "SELECT id FROM people WHERE collection_id = ?1 AND expires_at <= ?2 "
             "ORDER BY expires_at LIMIT ?3",
             sql_integer(collection), sql_integer(time), sql_integer((int64_t)most));
    size_t count = 0;
    while (db_next(db))
        people[count++] = db_integer(db, 0);
    return count;
}

int64_t store_horizon(const Db *db) {
    return db->next_id;
}

int64_t store_add_person(Db *db, int64_t collection, const PersonName *name) {
    int64_t id = db_new_id(db);
    db_run(db,
           "INSERT INTO people (id, collection_id, name, folded, created_at) "
           "VALUES (?1, ?2, ?3, ?4, ?5)",
           sql_integer(id), sql_integer(collection), sql_text(name->text), sql_text(name->folded),
           sql_integer(db->now));
    return id;
}

static void log_update(Db *db, int64_t collection, int64_t person) {
    store_log_change(db, collection, &(Change){.kind = CHANGE_PERSON_UPDATED, .person = person});
    store_redirect_events(db, person, person);
}

void store_update_person(Db *db, int64_t collection, int64_t person, const PersonUpdate *update) {
    const PersonName *shown = update->display_name;
    if (!shown && !update->groups && !update->enabled && !update->expires_at)
        return;
    db_run(db,
           "UPDATE people SET display_name = coalesce(?2, display_name), "
           "display_folded = coalesce(?3, display_folded), "
           "group_names = coalesce(?4, group_names), enabled = coalesce(?5, enabled), "
           "expires_at = coalesce(?6, expires_at) WHERE id = ?1",
           sql_integer(person), sql_text(shown ? shown->text : NULL),
           sql_text(shown ? shown->folded : NULL),
           sql_text(update->groups ? update->groups->text : NULL),
           update->enabled ? sql_integer(*update->enabled) : sql_null(),
           update->expires_at ? sql_integer(*update->expires_at) : sql_null());
    log_update(db, collection, person);
}

void store_set_metadata(Db *db, int64_t person, const char *metadata) {
    db_run(db, "UPDATE people SET metadata = ?2 WHERE id = ?1", sql_integer(person),
           sql_text(metadata));
}

void store_rename_person(Db *db, int64_t collection, int64_t person, const PersonName *name) {
    db_run(db, "UPDATE people SET name = ?2, folded = ?3 WHERE id = ?1", sql_integer(person),
           sql_text(name->text), sql_text(name->folded));
    log_update(db, collection, person);
}

void store_merge_people(Db *db, int64_t collection, int64_t from, int64_t into) {
    static const char *const moves[] = {
        "UPDATE faces SET person_id = ?2 WHERE person_id = ?1",
        "UPDATE consents SET person_id = ?2 WHERE person_id = ?1",
        "UPDATE sightings SET person_id = ?2 WHERE person_id = ?1 AND person_id <> 0",
        "UPDATE audit SET person_id = ?2 WHERE person_id = ?1 AND person_id <> 0",
        ("UPDATE people SET metadata = (SELECT metadata FROM people WHERE id = ?1) "
         "WHERE id = ?2 AND metadata IS NULL"),
        ("UPDATE people SET (display_name, display_folded) = (SELECT display_name, display_folded "
         "FROM people WHERE id = ?1) WHERE id = ?2 AND display_name = ''")};
    for (size_t i = 0; i < FACED_COUNT(moves); i++)
        db_run(db, moves[i], sql_integer(from), sql_integer(into));
    store_redirect_events(db, from, into);
    log_update(db, collection, into);
    db_run(db, "DELETE FROM people WHERE id = ?1", sql_integer(from));
    store_log_change(db, collection,
                     &(Change){.kind = CHANGE_MERGED, .person = from, .other = into});
}

void store_delete_person(Db *db, int64_t collection, int64_t person) {
    while (store_erase_sightings_of(db, person))
        continue;
    store_retract_person(db, person);
    db_run(
        db,
        "DELETE FROM features WHERE model_id IN (SELECT id FROM models WHERE collection_id = ?1) "
        "AND face_id IN (SELECT id FROM faces WHERE person_id = ?2)",
        sql_integer(collection), sql_integer(person));
    db_run(db, "DELETE FROM people WHERE id = ?1", sql_integer(person));
    store_log_change(db, collection, &(Change){.kind = CHANGE_PERSON_DELETED, .person = person});
}
