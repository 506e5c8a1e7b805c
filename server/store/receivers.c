#include "server/store/receivers.h"

#include "server/base/clock.h"
#include "server/store/db.h"

const char *const receiver_kind_names[] = {"webhook", "mqtt", NULL};

#define CHANGEABLE "revision, url, username, password, events, enabled"
#define SETTINGS                                                                                   \
    CHANGEABLE ", id, uuid, created_at, kind, secret, collection, topic, discovery_topic"
#define SELECT_RECEIVERS                                                                           \
    "SELECT " SETTINGS ", dropped, delivered_at, failed_at, failure FROM receivers "

static bool read_receiver(Db *db, Receiver *receiver) {
    if (!db_next(db))
        return false;
    *receiver = (Receiver){.revision = db_integer(db, 0),
                           .events = (unsigned)db_integer(db, 4),
                           .enabled = db_integer(db, 5),
                           .id = db_integer(db, 6),
                           .created_at = db_integer(db, 8),
                           .kind = db_choice(db, 9, receiver_kind_names),
                           .dropped = db_integer(db, 14),
                           .delivered_at = db_integer(db, 15),
                           .failed_at = db_integer(db, 16)};
    copy_text(receiver->url, db_text(db, 1));
    copy_text(receiver->username, db_text(db, 2));
    copy_text(receiver->password, db_text(db, 3));
    copy_text(receiver->uuid.text, db_text(db, 7));
    db_exact_blob(db, 10, receiver->secret, sizeof receiver->secret);
    copy_text(receiver->collection, db_text(db, 11));
    copy_text(receiver->topic, db_text(db, 12));
    copy_text(receiver->discovery_topic, db_text(db, 13));
    copy_text(receiver->failure, db_text(db, 17));
    return db_ok(db);
}

bool store_next_receiver(Db *db, int64_t after, Receiver *receiver) {
    db_query(db, SELECT_RECEIVERS "WHERE id > ?1 ORDER BY id LIMIT 1", sql_integer(after));
    return read_receiver(db, receiver);
}

bool store_require_receiver(Db *db, const char *uuid, Receiver *receiver) {
    db_query(db, SELECT_RECEIVERS "WHERE uuid = ?1", sql_text(uuid));
    return read_receiver(db, receiver) ||
           db_fail(db, FACED_NOT_FOUND, "receiver_not_found", "There is no receiver with that id.");
}

bool store_is_current_receiver(Db *db, const Receiver *receiver) {
    return db_run(db, "SELECT id FROM receivers WHERE id = ?1 AND revision = ?2",
                  sql_integer(receiver->id), sql_integer(receiver->revision));
}

int64_t store_count_receivers(Db *db) {
    return db_scalar(db, "SELECT count(*) FROM receivers WHERE id > ?1", sql_integer(0));
}

bool store_has_receiver(Db *db, int64_t collection) {
    return db_run(db,
                  "SELECT id FROM receivers WHERE enabled = 1 AND "
                  "collection IN ('', (SELECT name FROM collections WHERE id = ?1)) LIMIT 1",
                  sql_integer(collection));
}

void store_save_receiver(Db *db, Receiver *receiver) {
    receiver->revision = db_new_id(db);
    if (!receiver->id) {
        receiver->id = receiver->revision;
        receiver->created_at = clock_milliseconds();
    }
    db_run(db,
           "INSERT INTO receivers (" SETTINGS ") "
           "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14) "
           "ON CONFLICT (id) DO UPDATE SET (" CHANGEABLE ") = (?1, ?2, ?3, ?4, ?5, ?6)",
           sql_integer(receiver->revision), sql_text(receiver->url), sql_text(receiver->username),
           sql_text(receiver->password), sql_integer(receiver->events),
           sql_integer(receiver->enabled), sql_integer(receiver->id), sql_text(receiver->uuid.text),
           sql_integer(receiver->created_at), sql_text(receiver_kind_names[receiver->kind]),
           sql_blob(receiver->secret, sizeof receiver->secret), sql_text(receiver->collection),
           sql_text(receiver->topic), sql_text(receiver->discovery_topic));
    db_touch_catalogue(db);
}

void store_delete_receiver(Db *db, int64_t id) {
    db_run(db, "DELETE FROM receivers WHERE id = ?1", sql_integer(id));
    db_touch_catalogue(db);
}

void store_note_attempt(Db *db, int64_t id, const char *failure) {
    const SqlValue now = sql_integer(clock_milliseconds());
    if (failure)
        db_run(db, "UPDATE receivers SET failed_at = ?2, failure = ?3 WHERE id = ?1",
               sql_integer(id), now, sql_text(failure));
    else
        db_run(db, "UPDATE receivers SET delivered_at = ?2 WHERE id = ?1", sql_integer(id), now);
}

void store_disable_receiver(Db *db, const Receiver *receiver) {
    db_run(db, "UPDATE receivers SET enabled = 0, revision = ?3 WHERE id = ?1 AND revision = ?2",
           sql_integer(receiver->id), sql_integer(receiver->revision), sql_integer(db_new_id(db)));
    db_touch_catalogue(db);
}
