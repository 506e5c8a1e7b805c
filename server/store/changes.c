#include "server/store/changes.h"

#include "server/store/db.h"

void store_log_change(Db *db, int64_t collection, const Change *change) {
    int64_t id = db_new_id(db);
    db_run(
        db,
        "INSERT INTO changes (id, sequence, collection_id, kind, person_id, other_id, face_uuid) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        sql_integer(id), sql_integer(db->sequence), sql_integer(collection),
        sql_integer(change->kind), sql_integer(change->person), sql_integer(change->other),
        sql_blob(&change->face, sizeof change->face));
    db_run(db, "DELETE FROM changes WHERE sequence < ?1", sql_integer(db->sequence - CHANGES_KEPT));
}

void store_list_changes(Db *db, int64_t collection, int64_t sequence) {
    db_query(db,
             "SELECT kind, person_id, other_id, face_uuid FROM changes "
             "WHERE sequence > ?2 AND collection_id = ?1 ORDER BY sequence, id",
             sql_integer(collection), sql_integer(sequence));
}

bool store_next_change(Db *db, Change *change) {
    if (!db_next(db))
        return false;
    *change = (Change){
        .kind = db_integer(db, 0), .person = db_integer(db, 1), .other = db_integer(db, 2)};
    db_exact_blob(db, 3, &change->face, sizeof change->face);
    return db_ok(db);
}

int64_t store_merged_into(Db *db, int64_t person) {
    enum { LATEST = 10000 };
    return db_scalar(
        db, "SELECT other_id FROM changes WHERE sequence > ?1 AND kind = ?2 AND person_id = ?3",
        sql_integer(db->sequence - LATEST), sql_integer(CHANGE_MERGED), sql_integer(person));
}
