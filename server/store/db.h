// How the files of this folder run SQL, which must be valid for both SQLite and PostgreSQL.
// Private to the store. See store.h for failure and threads.
#pragma once

#include "core/pipeline/sample.h"
#include "server/store/driver.h"
#include "server/store/store.h"

#include <string.h>

// A connection, and the transaction that is open on it.
struct Db {
    Store *store;
    const SqlDriver *driver;
    const char *address; // a path or a URL
    SqlRole role;
    SqlConnection *connection; // NULL until it is needed
    bool busy;                 // a thread has taken this reader

    FacedError *error;
    const char *begin; // the statement that began the transaction, or NULL
    bool untried;      // the connection was idle before, and may have died unnoticed
    bool deletes;      // the transaction has run a DELETE
    bool failed;
    int64_t sequence, next_id, now; // of a write
};

// Connects if need be, and runs `begin` unless it is NULL.
bool db_begin(Db *db, const char *begin, FacedError *error);
// Rolls back what is not committed, and drops a connection that is of no further use.
void db_finish(Db *db);
void db_disconnect(Db *db);

static inline SqlValue sql_integer(int64_t value) {
    return (SqlValue){SQL_INTEGER, .integer = value};
}

static inline SqlValue sql_real(double value) {
    return (SqlValue){SQL_REAL, .real = value};
}

static inline SqlValue sql_null(void) {
    return (SqlValue){.type = SQL_NULL};
}

static inline SqlValue sql_text(const char *text) {
    return text ? (SqlValue){SQL_TEXT, .bytes = {(const uint8_t *)text, strlen(text)}} : sql_null();
}

static inline SqlValue sql_blob(const void *data, size_t size) {
    return (SqlValue){SQL_BLOB, .bytes = {data, size}};
}

static inline SqlValue sql_buffer(const FacedBuffer *buffer) {
    return sql_blob(buffer->data, buffer->size);
}

// Opens a statement, whose rows db_next() steps through. Its parameters are ?1, ?2 and so on. The
// SQL must be a literal, since prepared statements are cached by its address.
#define db_query(db, sql, ...)                                                                     \
    db_query_values(db, sql, (const SqlValue[]){__VA_ARGS__},                                      \
                    sizeof((const SqlValue[]){__VA_ARGS__}) / sizeof(SqlValue))
// Runs a statement up to its first row. True if there is one.
#define db_run(db, ...) (db_query(db, __VA_ARGS__), db_next(db))
// Runs a statement and gives the first integer of its first row, or 0 if there is no row.
#define db_scalar(db, ...) (db_run(db, __VA_ARGS__) ? db_integer(db, 0) : 0)

void db_query_values(Db *db, const char *sql, const SqlValue *parameters, size_t count);
bool db_next(Db *db);

// The columns of the current row. NULL, and a value of another type, read as zero or empty.
// PostgreSQL's sum() and avg() give a type that db_integer() refuses, so cast them to BIGINT.
bool db_is_null(Db *db, int column);
int64_t db_integer(Db *db, int column);
double db_real(Db *db, int column);
const char *db_text(Db *db, int column);
FacedBytes db_blob(Db *db, int column);
// Copies four columns: the fingerprint, the landmarks, the floats and the crop.
bool db_sample(Db *db, int column, FacedSample *sample);
// These fail the transaction if the stored value is not what the schema promises.
void db_exact_blob(Db *db, int column, void *destination, size_t size);
int db_choice(Db *db, int column, const char *const *names);
void db_fail_as_damaged(Db *db);

// All tables take their ids from one counter, so ids grow in the order of commits.
int64_t db_new_id(Db *db);
// Tells every daemon to reload its keys and receivers, and to look for deleted collections.
void db_touch_catalogue(Db *db);
