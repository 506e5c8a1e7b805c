#include "server/store/audit.h"

#include "server/store/db.h"

#define SELECT_EVENTS                                                                              \
    "SELECT a.id, a.created_at, actor, action, a.collection_id, collection, person_id, p.name, "   \
    "subject, faces FROM audit a LEFT JOIN people p ON p.id = a.person_id WHERE a.id < ?2 "

void store_audit(Db *db, const AuditEvent *event) {
    int64_t id = db_new_id(db);
    db_run(
        db,
        "INSERT INTO audit (id, created_at, actor, action, collection_id, collection, person_id, "
        "subject, faces) VALUES (?1, ?2, ?3, ?4, ?5, "
        "coalesce((SELECT name FROM collections WHERE id = ?5), ''), ?6, ?7, ?8)",
        sql_integer(id), sql_integer(db->now), sql_text(event->actor), sql_text(event->action),
        sql_integer(event->collection_id), sql_integer(event->person),
        sql_text(event->subject ? event->subject : ""), sql_integer(event->faces));
}

void store_list_audit(Db *db, int64_t collection, int64_t before, int limit) {
    db_query(db,
             collection ? SELECT_EVENTS "AND a.collection_id = ?1 ORDER BY a.id DESC LIMIT ?3"
                        : SELECT_EVENTS "AND ?1 = 0 ORDER BY a.id DESC LIMIT ?3",
             sql_integer(collection), sql_integer(before), sql_integer(limit));
}

bool store_next_audit(Db *db, AuditEvent *event) {
    if (!db_next(db))
        return false;
    *event = (AuditEvent){db_integer(db, 0), db_integer(db, 1), db_text(db, 2),    db_text(db, 3),
                          db_integer(db, 4), db_text(db, 5),    db_integer(db, 6), db_text(db, 7),
                          db_text(db, 8),    db_integer(db, 9)};
    return true;
}
