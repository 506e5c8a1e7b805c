#include "server/store/keys.h"

#include "server/store/db.h"

const char *const role_names[] = {"identify", "enroll", "admin", NULL};

#define SELECT_KEYS                                                                                \
    "SELECT k.id, uuid, hash, role, collection_id, c.name, label, created_at, expires_at, "        \
    "group_name, sees_metadata "                                                                   \
    "FROM api_keys k LEFT JOIN collections c ON c.id = k.collection_id "

void store_list_keys(Db *db, int64_t collection, int64_t after, int limit) {
    db_query(
        db, SELECT_KEYS "WHERE (collection_id = ?1 OR ?1 = 0) AND k.id > ?2 ORDER BY k.id LIMIT ?3",
        sql_integer(collection), sql_integer(after), sql_integer(limit));
}

bool store_next_key(Db *db, Key *key) {
    if (!db_next(db))
        return false;
    *key = (Key){.position = db_integer(db, 0),
                 .role = db_choice(db, 3, role_names),
                 .collection_id = db_integer(db, 4),
                 .created_at = db_integer(db, 7),
                 .expires_at = db_integer(db, 8),
                 .sees_metadata = db_integer(db, 10)};
    copy_text(key->id.text, db_text(db, 1));
    db_exact_blob(db, 2, key->hash, sizeof key->hash);
    copy_text(key->collection, db_text(db, 5));
    copy_text(key->label, db_text(db, 6));
    copy_text(key->group.text, db_text(db, 9));
    return db_ok(db);
}

bool store_find_key(Db *db, const char *id, Key *key) {
    db_query(db, SELECT_KEYS "WHERE uuid = ?1", sql_text(id));
    return store_next_key(db, key);
}

int64_t store_count_keys(Db *db) {
    return db_scalar(db, "SELECT count(*) FROM api_keys");
}

void store_add_key(Db *db, Key *key) {
    key->position = db_new_id(db);
    key->created_at = db->now;
    db_run(db,
           "INSERT INTO api_keys (id, uuid, hash, role, collection_id, label, created_at, "
           "expires_at, group_name, sees_metadata) "
           "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
           sql_integer(key->position), sql_text(key->id.text), sql_blob(key->hash, KEY_HASH_SIZE),
           sql_text(role_names[key->role]),
           key->collection_id ? sql_integer(key->collection_id) : sql_null(), sql_text(key->label),
           sql_integer(key->created_at), sql_integer(key->expires_at), sql_text(key->group.text),
           sql_integer(key->sees_metadata));
    db_touch_catalogue(db);
}

void store_delete_key(Db *db, const Key *key) {
    db_run(db, "DELETE FROM api_keys WHERE id = ?1", sql_integer(key->position));
    db_touch_catalogue(db);
}
