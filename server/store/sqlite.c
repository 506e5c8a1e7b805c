// The SQLite driver. One connection makes all writes and checkpoints, which keeps clear of the
// race between the two that SQLite had in WAL mode up to 3.51.2.
#include "core/base/common.h"
#include "server/store/driver.h"
#include "server/store/sqlite_files.h"
#include "server/store/sqlite_wipe.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    APPLICATION_ID = 0x66616365, // "face", as the first migration sets it
    MAX_STATEMENTS = 128,
    MAX_COLUMNS = 64,
    CHECKPOINT_BYTES = 32 << 20,
    BUSY_MILLISECONDS = 5000,
    CHECKPOINT_WAIT_MILLISECONDS = 100,
};

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} Statement;

struct SqlConnection {
    sqlite3 *handle;
    sqlite3_stmt *open;
    SqlValue row[MAX_COLUMNS]; // the current row of `open`
    Statement prepared[MAX_STATEMENTS];
};

static bool damaged(FacedError *error, const char *detail) {
    return faced_fail(error, FACED_INTERNAL, "database_damaged",
                      "The database is damaged (%s). Restore a backup into a new data folder.",
                      detail);
}

static bool check(SqlConnection *connection, int result, FacedError *error) {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    const char *detail = sqlite3_errmsg(connection->handle);
    switch (result & 0xff) {
    case SQLITE_NOMEM:
        return faced_out_of_memory(error);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return damaged(error, detail);
    case SQLITE_FULL:
        return sqlite_disk_full(error);
    case SQLITE_BUSY:
        return faced_fail(error, FACED_UNAVAILABLE, "database_busy",
                          "The database is busy, perhaps with a backup. Try again later.");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
        return sqlite_storage_failed(detail, error);
    default:
        return faced_fail(error, FACED_INTERNAL, "internal", "The database failed: %s.", detail);
    }
}

static void end_statement(SqlConnection *connection) {
    sqlite3_reset(connection->open);
    connection->open = NULL;
}

static bool script(SqlConnection *connection, const char *sql, FacedError *error) {
    end_statement(connection);
    return check(connection, sqlite3_exec(connection->handle, sql, NULL, NULL, NULL), error);
}

static void disconnect(SqlConnection *connection) {
    if (!connection)
        return;
    for (size_t i = 0; i < MAX_STATEMENTS; i++)
        sqlite3_finalize(connection->prepared[i].statement);
    sqlite3_close(connection->handle);
    free(connection);
}

static int bind(sqlite3_stmt *statement, int index, SqlValue value) {
    switch (value.type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(statement, index, value.integer);
    case SQL_REAL:
        return sqlite3_bind_double(statement, index, value.real);
    case SQL_TEXT:
        return sqlite3_bind_text64(statement, index, (const char *)value.bytes.data,
                                   value.bytes.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    case SQL_BLOB:
        return value.bytes.size ? sqlite3_bind_blob64(statement, index, value.bytes.data,
                                                      value.bytes.size, SQLITE_STATIC)
                                : sqlite3_bind_zeroblob(statement, index, 0);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static bool query(SqlConnection *connection, const char *sql, const SqlValue *parameters,
                  size_t count, FacedError *error) {
    end_statement(connection);
    // Once the cache is full, new statements take turns in its last slot.
    Statement *cached = connection->prepared;
    while (cached < connection->prepared + MAX_STATEMENTS - 1 && cached->sql && cached->sql != sql)
        cached++;
    int result = SQLITE_OK;
    if (cached->sql != sql) {
        sqlite3_finalize(cached->statement);
        result = sqlite3_prepare_v2(connection->handle, sql, -1, &cached->statement, NULL);
        cached->sql = result == SQLITE_OK ? sql : NULL;
    }
    connection->open = cached->statement;
    for (size_t i = 0; result == SQLITE_OK && i < count; i++)
        result = bind(connection->open, (int)i + 1, parameters[i]);
    return check(connection, result, error);
}

// Writes the fields in place: returning the struct by value stalls the processor's store buffer.
static void convert(sqlite3_value *value, SqlValue *converted) {
    int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER) {
        converted->type = SQL_INTEGER;
        converted->integer = sqlite3_value_int64(value);
    } else if (type == SQLITE_FLOAT) {
        converted->type = SQL_REAL;
        converted->real = sqlite3_value_double(value);
    } else if (type == SQLITE_NULL) {
        *converted = (SqlValue){.type = SQL_NULL};
    } else {
        converted->type = type == SQLITE_TEXT ? SQL_TEXT : SQL_BLOB;
        converted->bytes.data =
            type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
        converted->bytes.size = sqlite3_value_bytes(value);
    }
}

static SqlStep step(SqlConnection *connection, FacedError *error) {
    int result = sqlite3_step(connection->open);
    if (result != SQLITE_ROW)
        return check(connection, result, error) ? SQL_DONE : SQL_FAILED;
    // Reading text may allocate. The whole row is read here, so that column() cannot fail.
    int count = FACED_MIN(sqlite3_column_count(connection->open), MAX_COLUMNS);
    for (int i = 0; i < count; i++) {
        SqlValue *value = &connection->row[i];
        convert(sqlite3_column_value(connection->open, i), value);
        if (value->type == SQL_TEXT && !value->bytes.data) {
            faced_out_of_memory(error);
            return SQL_FAILED;
        }
    }
    return SQL_ROW;
}

static SqlValue column(SqlConnection *connection, int index) {
    return connection->row[index];
}

static bool commit(SqlConnection *connection, FacedError *error) {
    return script(connection, "COMMIT", error);
}

static bool rollback(SqlConnection *connection) {
    end_statement(connection);
    FacedError ignored;
    return sqlite3_get_autocommit(connection->handle) || script(connection, "ROLLBACK", &ignored);
}

static bool first_row(SqlConnection *connection, const char *sql, FacedError *error) {
    return query(connection, sql, NULL, 0, error) && step(connection, error) == SQL_ROW;
}

static bool configure(SqlConnection *connection, bool writer, FacedError *error) {
    sqlite3_busy_timeout(connection->handle, BUSY_MILLISECONDS);
    // A database that turns out to be damaged or too new must be left as it was found.
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    // Temporary files would leave faces outside the data folder.
    if (!script(connection, "PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON", error))
        return false;
    if (!writer)
        return script(connection, "PRAGMA cache_size = -512", error);
    // FULL, because a commit lost with the power could bring back a deleted person.
    if (!script(connection,
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                "PRAGMA secure_delete = ON; PRAGMA cache_size = -2048;"
                "PRAGMA journal_size_limit = 67108864",
                error) ||
        !first_row(connection, "PRAGMA page_size", error))
        return false;
    sqlite3_wal_autocheckpoint(connection->handle,
                               CHECKPOINT_BYTES / (int)column(connection, 0).integer);
    return true;
}

static SqlConnection *open_as(const char *path, int mode, FacedError *error) {
    SqlConnection *connection = faced_allocate(sizeof *connection, error);
    if (!connection)
        return NULL;
    int result =
        sqlite3_open_v2(path, &connection->handle, mode | SQLITE_OPEN_NOMUTEX, sqlite_wiping_vfs());
    if (check(connection, result, error) && configure(connection, mode & SQLITE_OPEN_CREATE, error))
        return connection;
    disconnect(connection);
    return NULL;
}

static SqlConnection *connect(const char *path, SqlRole role, FacedError *error) {
    int writing = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    return open_as(path, role == SQL_WRITER ? writing : SQLITE_OPEN_READONLY, error);
}

static bool version(SqlConnection *connection, int *number, FacedError *error) {
    if (!first_row(connection, "PRAGMA user_version", error))
        return false;
    *number = (int)column(connection, 0).integer;
    return true;
}

static bool check_contents(SqlConnection *connection, off_t size, FacedError *error) {
    if (!first_row(connection,
                   "SELECT application_id, (SELECT count(*) FROM sqlite_schema) "
                   "FROM pragma_application_id",
                   error))
        return false;
    if (column(connection, 0).integer != APPLICATION_ID && column(connection, 1).integer != 0)
        return faced_fail(error, FACED_CONFLICT, "database_foreign",
                          "The database belongs to another program. Choose another data folder.");
    if (size > SQLITE_LARGE_FILE) // its pages are checked as they are read
        return true;
    if (!first_row(connection, "PRAGMA quick_check(1)", error))
        return false;
    const char *verdict = (const char *)column(connection, 0).bytes.data;
    const char *last_line = strrchr(verdict, '\n');
    return strcmp(verdict, "ok") == 0 || damaged(error, last_line ? last_line + 1 : verdict);
}

static bool inspect(const char *path, FacedError *error) {
    struct stat file;
    if (stat(path, &file) != 0)
        return errno == ENOENT || faced_fail(error, FACED_UNAVAILABLE, "storage_failed",
                                             "Cannot read %s: %s.", path, strerror(errno));
    // A read-only connection could not undo the half-done write that a rollback journal records.
    SqlConnection *connection = open_as(path, SQLITE_OPEN_READWRITE, error);
    bool ok = connection && check_contents(connection, file.st_size, error);
    disconnect(connection);
    return ok;
}

static bool empty_log(SqlConnection *writer, FacedError *error) {
    end_statement(writer);
    // Readers can hold the checkpoint up, and other writes should not wait long behind it.
    sqlite3_busy_timeout(writer->handle, CHECKPOINT_WAIT_MILLISECONDS);
    int result =
        sqlite3_wal_checkpoint_v2(writer->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    bool ok = check(writer, result, error);
    sqlite3_busy_timeout(writer->handle, BUSY_MILLISECONDS);
    // Cached pages have not been wiped, and must not find their way back into the log.
    sqlite3_db_release_memory(writer->handle);
    return ok;
}

const SqlDriver sqlite_driver = {
    .migrations = "schema/sqlite/",
    .begin_read = "BEGIN",
    .begin_write = "BEGIN IMMEDIATE",
    .read_state = "SELECT head, catalogue, 0 FROM state",
    .inspect = inspect,
    .connect = connect,
    .disconnect = disconnect,
    .version = version,
    .script = script,
    .query = query,
    .step = step,
    .column = column,
    .commit = commit,
    .rollback = rollback,
    .empty_log = empty_log,
};
