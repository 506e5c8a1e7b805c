#include "server/store/audit.h"

#include "server/store/db.h"

enum { EVENTS_DELETED_AT_ONCE = 256 };

#define SELECT_EVENTS(condition)                                                                   \
    "SELECT a.id, a.created_at, actor, action, a.collection_id, collection, a.person_id, p.name, " \
    "subject, faces, is_part FROM audit a LEFT JOIN people p ON p.id = a.person_id "               \
    "WHERE a.id < ?2 AND a.created_at >= ?4 AND a.created_at < ?5 AND " condition                  \
    " ORDER BY a.id DESC LIMIT ?3"

// Times rise with ids, unless the clock was set back. So the oldest events are among these.
#define FIRST_EVENTS "(SELECT id, created_at FROM audit ORDER BY id LIMIT ?2) AS oldest "

void store_audit(Db *db, const AuditEvent *event) {
    int64_t id = db_new_id(db);
    db_run(
        db,
        "INSERT INTO audit (id, created_at, actor, action, collection_id, collection, person_id, "
        "subject, faces, is_part) VALUES (?1, ?2, ?3, ?4, ?5, "
        "coalesce((SELECT name FROM collections WHERE id = ?5), ''), ?6, ?7, ?8, ?9)",
        sql_integer(id), sql_integer(db->now), sql_text(event->actor), sql_text(event->action),
        sql_integer(event->collection_id), sql_integer(event->person),
        sql_text(event->subject ? event->subject : ""), sql_integer(event->faces),
        sql_integer(event->is_part));
}

void store_list_audit(Db *db, const AuditQuery *query, int64_t before, int limit) {
    const PersonName *name = query->name;
    const SqlValue values[] = {sql_integer(query->collection),
                               sql_integer(before),
                               sql_integer(limit),
                               sql_integer(query->since),
                               sql_integer(query->until),
                               sql_text(name ? name->folded : ""),
                               sql_text(name ? name->text : "")};
    const char *sql =
        name ? SELECT_EVENTS("a.person_id <> 0 AND a.person_id IN (SELECT id FROM people "
                             "WHERE folded = ?6 AND name = ?7 AND collection_id IN "
                             "(SELECT id FROM collections WHERE id = ?1 OR ?1 = 0))")
        : query->collection ? SELECT_EVENTS("is_part = 0 AND a.collection_id = ?1")
                            : SELECT_EVENTS("is_part = 0 AND ?1 = 0");
    db_query_values(db, sql, values, name ? 7 : 5);
}

bool store_next_audit(Db *db, AuditEvent *event) {
    if (!db_next(db))
        return false;
    *event = (AuditEvent){db_integer(db, 0), db_integer(db, 1), db_text(db, 2),    db_text(db, 3),
                          db_integer(db, 4), db_text(db, 5),    db_integer(db, 6), db_text(db, 7),
                          db_text(db, 8),    db_integer(db, 9), db_integer(db, 10)};
    return true;
}

bool store_has_audit_before(Db *db, int64_t time) {
    return db_run(db, "SELECT id FROM " FIRST_EVENTS "WHERE created_at < ?1 LIMIT 1",
                  sql_integer(time), sql_integer(EVENTS_DELETED_AT_ONCE));
}

void store_delete_audit_before(Db *db, int64_t time) {
    db_run(db,
           "DELETE FROM audit WHERE id IN (SELECT id FROM " FIRST_EVENTS "WHERE created_at < ?1)",
           sql_integer(time), sql_integer(EVENTS_DELETED_AT_ONCE));
}
