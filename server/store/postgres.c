// The PostgreSQL driver. Statements are prepared once, and values travel in binary. A statement
// that gives no rows is only queued, so that it shares the round trip of the next one that does,
// or that of the commit; its failure shows there.
#include "server/store/postgres_wire.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STATEMENTS = 256, MAX_PARAMETERS = 64, MAX_QUEUED = 256, BINARY = 1 };
// A plan that was made while a table was small may be slow once it is large.
enum { QUERIES_PER_PLAN = 1024 };
// From the catalogue pg_type.
enum { BOOL = 16, BYTEA = 17, INT8 = 20, INT4 = 23, TEXT = 25, FLOAT8 = 701 };

typedef struct {
    const char *sql;
    char name[16];
    bool gives_rows;
} Statement;

struct SqlConnection {
    PostgresWire wire;
    int row;
    unsigned queries;
    bool listening;
    Statement prepared[MAX_STATEMENTS];
};

static const char SESSION[] =
    "SELECT set_config(name, value, false) FROM (VALUES "
    // A replica that is cut off must lose its locks, or no other could write or train.
    "('tcp_keepalives_idle', '5'), ('tcp_keepalives_interval', '1'), ('tcp_keepalives_count', '5'),"
    "('tcp_user_timeout', '10s'), ('idle_in_transaction_session_timeout', '20s'),"
    "('lock_timeout', '30s'), ('idle_session_timeout', '0'),"
    // Every statement is written to walk an index, whatever its parameters.
    "('plan_cache_mode', 'force_generic_plan'), ('random_page_cost', '1.1'), ('jit', 'off'),"
    "('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_hashjoin', 'off'),"
    "('enable_mergejoin', 'off'), ('enable_material', 'off'),"
    "('max_parallel_workers_per_gather', '0'),"
    // A commit lost with the power could bring back a deleted person.
    "('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))"
    ") AS settings (name, value)";

// Sets a number that changes whenever the server may have lost writes. A failover or a recovery
// starts a new timeline, which the name of a log file begins with. Where that name is withheld, as
// on Amazon Aurora, every start of a server has to count. Neither changes during a session.
static const char HISTORY[] = "DO $$ DECLARE history bigint; BEGIN "
                              "BEGIN history = ('x' || left(pg_walfile_name(pg_current_wal_lsn()), "
                              "8))::bit(32)::bigint << 32;"
                              "EXCEPTION WHEN OTHERS THEN history = extract(epoch FROM "
                              "pg_postmaster_start_time()) * 1e6; END;"
                              "PERFORM set_config('faced.history', history::text, false); END $$";

static bool queue(PostgresWire *wire, const char *sql, FacedError *error) {
    int sent = PQsendQueryParams(wire->handle, sql, 0, NULL, NULL, NULL, NULL, BINARY);
    return postgres_queued(wire, sent, error);
}

static bool script(SqlConnection *connection, const char *sql, FacedError *error) {
    connection->row = -1;
    return queue(&connection->wire, sql, error) && postgres_collect(&connection->wire, error);
}

static void disconnect(SqlConnection *connection) {
    if (connection)
        postgres_close(&connection->wire);
    free(connection);
}

static SqlConnection *open_session(const char *url, SqlRole role, FacedError *error) {
    SqlConnection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        faced_out_of_memory(error);
        return NULL;
    }
    if (postgres_open(&connection->wire, url, role, error) &&
        queue(&connection->wire, HISTORY, error) && script(connection, SESSION, error))
        return connection;
    disconnect(connection);
    return NULL;
}

static SqlConnection *connect(const char *url, SqlRole role, FacedError *error) {
    FacedError cause;
    SqlConnection *connection = open_session(url, role, &cause);
    if (!connection)
        postgres_unreachable(cause.message, error);
    return connection;
}

static bool gives_rows(const char *sql) {
    static const char *const silent[] = {"INSERT", "UPDATE", "DELETE", "BEGIN", "NOTIFY", NULL};
    for (const char *const *word = silent; *word; word++)
        if (strncmp(sql, *word, strlen(*word)) == 0)
            return strstr(sql, "RETURNING");
    return true;
}

static bool prepare(PostgresWire *wire, Statement *statement, const SqlValue *parameters,
                    size_t count, FacedError *error) {
    // The server infers the type of a NULL from its column.
    static const Oid oids[] = {
        [SQL_INTEGER] = INT8, [SQL_REAL] = FLOAT8, [SQL_TEXT] = TEXT, [SQL_BLOB] = BYTEA};
    Oid types[MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < count; i++)
        types[i] = oids[parameters[i].type];
    char *sql = strdup(statement->sql);
    if (!sql) {
        wire->broken = true;
        return faced_out_of_memory(error);
    }
    for (char *mark = sql; (mark = strchr(mark, '?'));)
        *mark = '$';
    int sent = PQsendPrepare(wire->handle, statement->name, sql, (int)count, types);
    free(sql);
    return postgres_queued(wire, sent, error);
}

static bool execute(PostgresWire *wire, const Statement *statement, const SqlValue *parameters,
                    size_t count, FacedError *error) {
    uint64_t numbers[MAX_PARAMETERS];
    const char *values[MAX_PARAMETERS] = {0};
    int sizes[MAX_PARAMETERS] = {0}, formats[MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < count; i++) {
        const SqlValue *value = &parameters[i];
        formats[i] = BINARY;
        if (value->type == SQL_TEXT || value->type == SQL_BLOB) {
            values[i] = value->bytes.size ? (const char *)value->bytes.data : "";
            sizes[i] = (int)value->bytes.size;
        } else {
            numbers[i] = htobe64(value->integer); // or the bits of a real
            values[i] = value->type == SQL_NULL ? NULL : (const char *)&numbers[i];
            sizes[i] = sizeof *numbers;
        }
    }
    int sent = PQsendQueryPrepared(wire->handle, statement->name, (int)count, values, sizes,
                                   formats, BINARY);
    return postgres_queued(wire, sent, error);
}

// Prepares it on its first use.
static const Statement *find_statement(SqlConnection *connection, const char *sql,
                                       const SqlValue *parameters, size_t count,
                                       FacedError *error) {
    for (int slot = 0; slot < MAX_STATEMENTS && count <= MAX_PARAMETERS; slot++) {
        Statement *statement = &connection->prepared[slot];
        if (statement->sql == sql)
            return statement;
        if (statement->sql)
            continue;
        *statement = (Statement){sql, .gives_rows = gives_rows(sql)};
        snprintf(statement->name, sizeof statement->name, "s%d", slot);
        return prepare(&connection->wire, statement, parameters, count, error) ? statement : NULL;
    }
    faced_error_set(error, FACED_INTERNAL, "internal",
                    "The driver takes %d statements of %d parameters, and needs more.",
                    MAX_STATEMENTS, MAX_PARAMETERS);
    return NULL;
}

static bool query(SqlConnection *connection, const char *sql, const SqlValue *parameters,
                  size_t count, FacedError *error) {
    PostgresWire *wire = &connection->wire;
    connection->row = -1;
    const Statement *statement = find_statement(connection, sql, parameters, count, error);
    return statement && execute(wire, statement, parameters, count, error) &&
           (++connection->queries % QUERIES_PER_PLAN || queue(wire, "DISCARD PLANS", error)) &&
           ((!statement->gives_rows && wire->queued < MAX_QUEUED) || postgres_collect(wire, error));
}

static SqlStep step(SqlConnection *connection, FacedError *error) {
    (void)error;
    return ++connection->row < PQntuples(connection->wire.rows) ? SQL_ROW : SQL_DONE;
}

static int64_t read_integer(FacedBytes big_endian) {
    uint64_t bits = big_endian.data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < big_endian.size; i++)
        bits = bits << 8 | big_endian.data[i];
    return (int64_t)bits;
}

static SqlValue column(SqlConnection *connection, int index) {
    const PGresult *rows = connection->wire.rows;
    if (PQgetisnull(rows, connection->row, index))
        return (SqlValue){.type = SQL_NULL};
    FacedBytes bytes = {(const uint8_t *)PQgetvalue(rows, connection->row, index),
                        PQgetlength(rows, connection->row, index)};
    switch (PQftype(rows, index)) {
    case BOOL:
    case INT4:
    case INT8:
        return (SqlValue){SQL_INTEGER, .integer = read_integer(bytes)};
    case FLOAT8:
        return (SqlValue){SQL_REAL, .integer = read_integer(bytes)};
    case TEXT:
        return (SqlValue){SQL_TEXT, .bytes = bytes};
    default:
        return (SqlValue){SQL_BLOB, .bytes = bytes};
    }
}

static bool commit(SqlConnection *connection, FacedError *error) {
    if (!query(connection, "NOTIFY faced", NULL, 0, error))
        return false;
    if (query(connection, "COMMIT", NULL, 0, error))
        return true;
    if (strcmp(error->code, SQL_UNREACHABLE) != 0)
        return false;
    return faced_fail(error, FACED_UNAVAILABLE, "outcome_unknown",
                      "The database was lost during the commit, so the change may or may not have "
                      "been made. Check, or send it again.");
}

static bool rollback(SqlConnection *connection) {
    PostgresWire *wire = &connection->wire;
    if (wire->broken || PQtransactionStatus(wire->handle) == PQTRANS_IDLE)
        return !wire->broken;
    // With nothing queued before it the rollback cannot fail, so it needs no wait.
    bool alone = wire->queued == 0;
    FacedError ignored;
    return queue(wire, "ROLLBACK", &ignored) &&
           (alone ? postgres_send : postgres_collect)(wire, &ignored);
}

static bool first_row(SqlConnection *connection, const char *sql, FacedError *error) {
    return script(connection, sql, error) &&
           (step(connection, error) == SQL_ROW ||
            faced_fail(error, FACED_INTERNAL, "database_damaged",
                       "The database is damaged (a row is missing). Restore a backup."));
}

#define COUNT_TABLES "(SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()"
#define IS_MIGRATED COUNT_TABLES " AND tablename = 'faced_schema') > 0"

static bool version(SqlConnection *connection, int *number, FacedError *error) {
    *number = 0;
    // The other locks are on the ids of collections, which start at 1.
    if (!script(connection, "SELECT pg_advisory_xact_lock(0)", error) ||
        !first_row(connection, "SELECT " IS_MIGRATED, error))
        return false;
    if (!column(connection, 0).integer)
        return true;
    if (!first_row(connection, "SELECT version FROM faced_schema", error))
        return false;
    *number = (int)column(connection, 0).integer;
    return true;
}

static bool is_suitable(SqlConnection *connection, FacedError *error) {
    if (!first_row(connection,
                   "SELECT " IS_MIGRATED " OR " COUNT_TABLES ") = 0, "
                   "current_setting('server_encoding') = 'UTF8'",
                   error))
        return false;
    if (!column(connection, 0).integer)
        return faced_fail(error, FACED_CONFLICT, "database_foreign",
                          "The database holds another program's tables. Create one for faced.");
    return column(connection, 1).integer ||
           faced_fail(error, FACED_CONFLICT, "database_foreign",
                      "The database cannot hold every name. Create one with the encoding UTF8.");
}

static bool inspect(const char *url, FacedError *error) {
    SqlConnection *connection = open_session(url, SQL_READER, error);
    bool ok = connection && is_suitable(connection, error);
    disconnect(connection);
    return ok;
}

static bool try_lock(SqlConnection *connection, int64_t key, bool *taken, FacedError *error) {
    SqlValue parameter = {SQL_INTEGER, .integer = key};
    bool ok = query(connection, "SELECT pg_try_advisory_lock(?1)", &parameter, 1, error);
    *taken = ok && step(connection, error) == SQL_ROW && column(connection, 0).integer;
    return ok;
}

static int listen(SqlConnection *connection) {
    FacedError ignored;
    if (!connection->listening)
        connection->listening = script(connection, "LISTEN faced", &ignored);
    bool ok = connection->listening && postgres_drain(&connection->wire, &ignored);
    return ok ? PQsocket(connection->wire.handle) : -1;
}

const SqlDriver postgres_driver = {
    .migrations = "schema/postgres/",
    .shared = true,
    .begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    // Once it has the lock on the state, each statement sees every earlier write.
    .begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED",
    // A restored dump has new tables.
    .read_state = "SELECT head, catalogue, "
                  "current_setting('faced.history')::bigint # tableoid::bigint FROM state",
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
    .try_lock = try_lock,
    .listen = listen,
};
