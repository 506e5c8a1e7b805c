#include "server/store/db.h"

#include "server/base/names.h"
#include "server/base/text.h"

bool db_ok(const Db *db) {
    return !db->failed;
}

bool db_check(Db *db, bool succeeded) {
    db->failed |= !succeeded;
    return !db->failed;
}

FacedError *db_error(Db *db) {
    return db->error;
}

bool db_begin(Db *db, const char *begin, FacedError *error) {
    db->error = error;
    db->begin = begin;
    db->untried = db->connection;
    db->deletes = false;
    if (!db->connection)
        db->connection = db->driver->connect(db->address, db->role, error);
    db->failed = !db->connection;
    if (db_ok(db) && begin &&
        db_check(db, db->driver->query(db->connection, begin, NULL, 0, error)))
        db_next(db);
    return db_ok(db);
}

void db_disconnect(Db *db) {
    if (db->connection)
        db->driver->disconnect(db->connection);
    db->connection = NULL;
}

void db_finish(Db *db) {
    if (db->connection && !db->driver->rollback(db->connection))
        db_disconnect(db);
}

void db_query_values(Db *db, const char *sql, const SqlValue *parameters, size_t count) {
    while (db_ok(db) && !db->driver->query(db->connection, sql, parameters, count, db->error)) {
        db->failed = true;
        // A connection that died while idle has done nothing yet, so it is safe to start again.
        if (db->untried && strcmp(db->error->code, SQL_UNREACHABLE) == 0) {
            db_disconnect(db);
            db_begin(db, db->begin, db->error);
        }
    }
    db->untried = false;
    db->deletes |= strncmp(sql, "DELETE", strlen("DELETE")) == 0;
}

bool db_next(Db *db) {
    SqlStep step = db_ok(db) ? db->driver->step(db->connection, db->error) : SQL_FAILED;
    return db_check(db, step != SQL_FAILED) && step == SQL_ROW;
}

static SqlValue value_at(Db *db, int column) {
    return db->driver->column(db->connection, column);
}

bool db_is_null(Db *db, int column) {
    return value_at(db, column).type == SQL_NULL;
}

int64_t db_integer(Db *db, int column) {
    SqlValue value = value_at(db, column);
    if (value.type == SQL_BLOB)
        db_fail(db, FACED_INTERNAL, "internal", "Column %d of a query is not an integer.", column);
    return value.type == SQL_INTEGER ? value.integer : 0;
}

double db_real(Db *db, int column) {
    SqlValue value = value_at(db, column);
    return value.type == SQL_REAL ? value.real : 0;
}

const char *db_text(Db *db, int column) {
    SqlValue value = value_at(db, column);
    return value.type == SQL_TEXT ? (const char *)value.bytes.data : "";
}

FacedBytes db_blob(Db *db, int column) {
    SqlValue value = value_at(db, column);
    return value.type == SQL_BLOB ? value.bytes : (FacedBytes){0};
}

static void read_buffer(Db *db, int column, FacedBuffer *buffer) {
    FacedBytes blob = db_blob(db, column);
    buffer->size = 0;
    db_check(db, faced_buffer_append(buffer, blob.data, blob.size, db->error));
}

bool db_sample(Db *db, int column, FacedSample *sample) {
    copy_text(sample->fingerprint, db_text(db, column));
    read_buffer(db, column + 1, &sample->landmarks);
    read_buffer(db, column + 2, &sample->values);
    read_buffer(db, column + 3, &sample->crop);
    return db_ok(db);
}

void db_fail_as_damaged(Db *db) {
    db_fail(db, FACED_INTERNAL, "database_damaged",
            "The database is damaged (it holds a malformed value). Restore a backup into a new "
            "data folder.");
}

void db_exact_blob(Db *db, int column, void *destination, size_t size) {
    FacedBytes blob = db_blob(db, column);
    if (blob.size != size || !faced_bytes_take(&blob, destination, size))
        db_fail_as_damaged(db);
}

int db_choice(Db *db, int column, const char *const *names) {
    int position = 0;
    if (!text_to_choice(db_text(db, column), names, &position))
        db_fail_as_damaged(db);
    return position;
}

int64_t db_new_id(Db *db) {
    return db->next_id++;
}

void db_touch_catalogue(Db *db) {
    db_run(db, "UPDATE state SET catalogue = ?1", sql_integer(db->sequence));
}

StoreState store_state(Db *db) {
    if (db_run(db, db->driver->read_state))
        return (StoreState){db_integer(db, 0), db_integer(db, 1), db_integer(db, 2)};
    db_fail_as_damaged(db);
    return (StoreState){0};
}
