#include "server/store/people.h"

#include "server/store/changes.h"
#include "server/store/db.h"

#define SELECT_PEOPLE                                                                              \
    "SELECT id, created_at, (SELECT count(*) FROM faces WHERE person_id = people.id), name, "      \
    "metadata FROM people "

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

int64_t store_require_person(Db *db, int64_t collection, const PersonName *name) {
    int64_t id = store_find_person(db, collection, name);
    if (!id)
        db_fail(db, FACED_NOT_FOUND, "identity_not_found",
                "The collection has no person of that name. Names are matched exactly.");
    return id;
}

bool store_person(Db *db, int64_t id, PersonRecord *person) {
    db_query(db, SELECT_PEOPLE "WHERE id = ?1", sql_integer(id));
    return store_next_person(db, person);
}

void store_list_people(Db *db, int64_t collection, const PersonName *after, const PersonName *part,
                       int limit) {
    // replace() finds a substring in every database, and gives no character a special meaning.
    db_query(db,
             SELECT_PEOPLE "WHERE collection_id = ?1 AND (folded, name) > (?2, ?3) "
                           "AND (?4 = '' OR replace(folded, ?4, '') <> folded) "
                           "ORDER BY folded, name LIMIT ?5",
             sql_integer(collection), sql_text(after->folded), sql_text(after->text),
             sql_text(part->folded), sql_integer(limit));
}

bool store_next_person(Db *db, PersonRecord *person) {
    if (!db_next(db))
        return false;
    *person = (PersonRecord){db_integer(db, 0), db_integer(db, 1), db_integer(db, 2),
                             db_text(db, 3), db_is_null(db, 4) ? NULL : db_text(db, 4)};
    return true;
}

void store_list_names(Db *db, int64_t collection, int64_t after, int limit) {
    db_query(db,
             "SELECT id, name FROM people WHERE collection_id = ?1 AND id > ?2 "
             "ORDER BY id LIMIT ?3",
             sql_integer(collection), sql_integer(after), sql_integer(limit));
}

bool store_next_name(Db *db, int64_t *id, const char **name) {
    if (!db_next(db))
        return false;
    *id = db_integer(db, 0);
    *name = db_text(db, 1);
    return true;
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

void store_set_metadata(Db *db, int64_t person, const char *metadata) {
    db_run(db, "UPDATE people SET metadata = ?2 WHERE id = ?1", sql_integer(person),
           sql_text(metadata));
}

void store_rename_person(Db *db, int64_t collection, int64_t person, const PersonName *name) {
    db_run(db, "UPDATE people SET name = ?2, folded = ?3 WHERE id = ?1", sql_integer(person),
           sql_text(name->text), sql_text(name->folded));
    store_log_change(db, collection, &(Change){.kind = CHANGE_RENAMED, .person = person});
}

void store_merge_people(Db *db, int64_t collection, int64_t from, int64_t into) {
    db_run(db, "UPDATE faces SET person_id = ?2 WHERE person_id = ?1", sql_integer(from),
           sql_integer(into));
    db_run(db,
           "UPDATE people SET metadata = (SELECT metadata FROM people WHERE id = ?1) "
           "WHERE id = ?2 AND metadata IS NULL",
           sql_integer(from), sql_integer(into));
    db_run(db, "DELETE FROM people WHERE id = ?1", sql_integer(from));
    store_log_change(db, collection,
                     &(Change){.kind = CHANGE_MERGED, .person = from, .other = into});
}

void store_delete_person(Db *db, int64_t collection, int64_t person) {
    db_run(
        db,
        "DELETE FROM features WHERE model_id IN (SELECT id FROM models WHERE collection_id = ?1) "
        "AND face_id IN (SELECT id FROM faces WHERE person_id = ?2)",
        sql_integer(collection), sql_integer(person));
    db_run(db, "DELETE FROM people WHERE id = ?1", sql_integer(person));
    store_log_change(db, collection, &(Change){.kind = CHANGE_PERSON_DELETED, .person = person});
}
