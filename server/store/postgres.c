// The PostgreSQL driver, on libpq's pipeline mode. Statements are prepared once, and values travel
// in binary. A statement that gives no rows is only queued, so that it shares the round trip of the
// next one that does, or that of the commit; its failure shows there. Any failure breaks the
// connection for good, and no wait is without a limit.
//
// A lost server shows in three ways. A closed connection fails at once. A host that stops
// acknowledging packets fails by TCP's own limits. A peer that acknowledges and never answers, such
// as a stuck proxy, looks like a slow statement, so only a monitor can tell: its statements are
// instant. When a monitor gets no answer, every connection opened before then is given up.
#include "core/base/common.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/store/driver.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POLL_MILLISECONDS = 250, LOG_PAUSE_SECONDS = 10 };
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
    PGconn *handle;
    SqlRole role;
    PGresult *rows;   // of the last statement collected, if it gives any
    int row;          // the current one of those
    int queued;       // statements not yet sent
    int batches;      // sent, and not yet answered in full
    unsigned queries; // run so far
    unsigned outages; // the global count, when this connection was opened
    bool listening, broken;
    Statement prepared[MAX_STATEMENTS];
};

static atomic_uint outages;

// How long the server may be silent. Deleting a large collection is one statement.
static const double PATIENCE_SECONDS[] = {
    [SQL_READER] = 20, [SQL_WRITER] = 3600, [SQL_MONITOR] = 3};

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

// Sets faced.history to a number that changes whenever the server may have lost writes: the
// timeline that a WAL file's name begins with, which a failover or a recovery renews. Where that
// name is withheld, as on Amazon Aurora, it is the server's start time. A session sees only one.
static const char HISTORY[] =
    "DO $$ DECLARE history bigint; BEGIN BEGIN "
    "history = ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint << 32;"
    "EXCEPTION WHEN OTHERS THEN history = extract(epoch FROM pg_postmaster_start_time()) * 1e6;"
    "END; PERFORM set_config('faced.history', history::text, false); END $$";

// The cause can name the host and the user, so it goes into the log and not to the client.
static bool unreachable(const char *cause, FacedError *error) {
    static _Atomic double quiet_until;
    double now = clock_seconds();
    if (now >= quiet_until) {
        quiet_until = now + LOG_PAUSE_SECONDS;
        log_message(LOG_LEVEL_WARNING, "PostgreSQL is out of reach. %.*s",
                    (int)strcspn(cause, "\n"), cause);
    }
    return faced_fail(error, FACED_UNAVAILABLE, SQL_UNREACHABLE,
                      "The server cannot reach its database. Try again, or try another replica.");
}

static bool lose(SqlConnection *connection, const char *cause, FacedError *error) {
    connection->broken = true;
    return unreachable(cause, error);
}

static bool has_prefix(const char *state, const char *prefix) {
    return strncmp(state, prefix, strlen(prefix)) == 0;
}

// The states are those of the PostgreSQL manual's appendix A. Only the primary message is passed
// on, since the detail can quote a row.
static bool refuse(SqlConnection *connection, const PGresult *result, FacedError *error) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    connection->broken = true;
    if (!state || has_prefix(state, "08") || has_prefix(state, "57P") ||
        has_prefix(state, "25P03") || has_prefix(state, "25006"))
        return lose(connection, message ? message : PQresultErrorMessage(result), error);
    if (has_prefix(state, "22021"))
        return faced_fail(error, FACED_INVALID, "invalid_field", "Text must be UTF-8.");
    if (has_prefix(state, "53100"))
        return faced_fail(error, FACED_NO_SPACE, "disk_full",
                          "The database's disk is full. Make room there and try again.");
    if (has_prefix(state, "53") || has_prefix(state, "55P03") || has_prefix(state, "57") ||
        has_prefix(state, "40"))
        return faced_fail(error, FACED_UNAVAILABLE, "database_busy",
                          "The database is busy (%s). Try again later.", message);
    return faced_fail(error, FACED_INTERNAL, "internal", "The database failed: %s.", message);
}

// Fails if the connection is broken, or a monitor has seen an outage since it was opened.
static bool check_current(SqlConnection *connection, FacedError *error) {
    return (!connection->broken && connection->outages == outages) ||
           lose(connection, "It stopped answering.", error);
}

static bool check_call(SqlConnection *connection, bool succeeded, FacedError *error) {
    return succeeded || lose(connection, PQerrorMessage(connection->handle), error);
}

static bool await_result(SqlConnection *connection, FacedError *error) {
    double heard_at = clock_seconds();
    while (PQisBusy(connection->handle)) {
        int unsent = PQflush(connection->handle);
        if (!check_call(connection, unsent >= 0, error) || !check_current(connection, error))
            return false;
        if (!PQisBusy(connection->handle)) // flushing reads too
            break;
        struct pollfd peer = {PQsocket(connection->handle), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&peer, 1, POLL_MILLISECONDS) > 0) {
            heard_at = clock_seconds();
        } else if (clock_seconds() - heard_at > PATIENCE_SECONDS[connection->role]) {
            outages += connection->role == SQL_MONITOR;
            return lose(connection, "It stopped answering.", error);
        }
        // Also after a quiet poll, which does not see what TLS has buffered.
        if (!check_call(connection, PQconsumeInput(connection->handle), error))
            return false;
    }
    return check_call(connection, PQstatus(connection->handle) == CONNECTION_OK, error);
}

// Takes the result of the libpq call that queued a statement.
static bool note_queued(SqlConnection *connection, int result, FacedError *error) {
    PQclear(connection->rows);
    connection->rows = NULL;
    connection->row = -1;
    connection->queued++;
    return check_call(connection, result, error);
}

static bool queue(SqlConnection *connection, const char *sql, FacedError *error) {
    int sent = PQsendQueryParams(connection->handle, sql, 0, NULL, NULL, NULL, NULL, BINARY);
    return note_queued(connection, sent, error);
}

// Sends what is queued, and leaves its results for the next collect().
static bool send_queued(SqlConnection *connection, FacedError *error) {
    connection->queued = 0;
    connection->batches++;
    return check_current(connection, error) &&
           check_call(connection, PQpipelineSync(connection->handle), error);
}

// Sends what is queued and waits for every result: one round trip.
static bool collect(SqlConnection *connection, FacedError *error) {
    bool ok = send_queued(connection, error);
    while (ok && connection->batches > 0) {
        if (!await_result(connection, error))
            return false;
        PGresult *result = PQgetResult(connection->handle); // NULL between two statements
        ExecStatusType status = result ? PQresultStatus(result) : PGRES_COMMAND_OK;
        if (status == PGRES_TUPLES_OK) {
            PQclear(connection->rows);
            connection->rows = result;
            continue;
        }
        if (status == PGRES_PIPELINE_SYNC)
            connection->batches--;
        else if (status != PGRES_COMMAND_OK)
            ok = refuse(connection, result, error);
        PQclear(result);
    }
    return ok;
}

static bool script(SqlConnection *connection, const char *sql, FacedError *error) {
    return queue(connection, sql, error) && collect(connection, error);
}

static void disconnect(SqlConnection *connection) {
    if (!connection)
        return;
    PQclear(connection->rows);
    PQfinish(connection->handle);
    free(connection);
}

// libpq quotes what it cannot parse, and takes the rest of a password with a bare "@" or "/" for
// the host. Either way the password would reach a message.
static bool check_url(const char *url, FacedError *error) {
    const char *rest = strstr(url, "://"), *at = strrchr(url, '@');
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool ok = options && rest && strncmp(url, "postgres", strlen("postgres")) == 0 &&
              (!at || at == strpbrk(rest + strlen("://"), "@/"));
    PQconninfoFree(options);
    return ok || faced_fail(error, FACED_INVALID, "invalid_setting",
                            "The database must be a URL like postgres://USER:PASSWORD@HOST/NAME, "
                            "with any other @, / or %% written as %%40, %%2F or %%25.");
}

static void ignore_notice(void *context, const char *notice) {
    (void)context;
    (void)notice;
}

static bool start_session(SqlConnection *connection, const char *url, FacedError *error) {
    // The URL overrides the parameters before it. A standby could lack an acknowledged write, so
    // only a read-write server will do.
    const char *const parameters[][2] = {{"fallback_application_name", "faced"},
                                         {"target_session_attrs", "read-write"},
                                         {"connect_timeout", "3"},
                                         {"keepalives_idle", "5"},
                                         {"keepalives_interval", "1"},
                                         {"keepalives_count", "5"},
                                         {"tcp_user_timeout", "10000"},
                                         {"dbname", url},
                                         {"client_encoding", "UTF8"},
                                         {NULL, NULL}};
    const char *names[FACED_COUNT(parameters)], *values[FACED_COUNT(parameters)];
    for (size_t i = 0; i < FACED_COUNT(parameters); i++) {
        names[i] = parameters[i][0];
        values[i] = parameters[i][1];
    }
    PGconn *handle = connection->handle = PQconnectdbParams(names, values, true);
    if (!handle)
        return faced_out_of_memory(error);
    PQsetNoticeProcessor(handle, ignore_notice, NULL);
    if (PQstatus(handle) == CONNECTION_OK && PQsetnonblocking(handle, true) == 0 &&
        PQenterPipelineMode(handle))
        return queue(connection, HISTORY, error) && script(connection, SESSION, error);
    const char *cause = PQerrorMessage(handle);
    return faced_fail(error, FACED_UNAVAILABLE, SQL_UNREACHABLE,
                      "Cannot connect to PostgreSQL: %.*s.", (int)strcspn(cause, "\n"), cause);
}

// The error names the host and the user, so it is for the operator and not for a client.
static SqlConnection *open_session(const char *url, SqlRole role, FacedError *error) {
    SqlConnection *connection = faced_allocate(sizeof *connection, error);
    if (!connection)
        return NULL;
    connection->role = role;
    connection->outages = outages;
    if (check_url(url, error) && start_session(connection, url, error))
        return connection;
    disconnect(connection);
    return NULL;
}

static SqlConnection *connect(const char *url, SqlRole role, FacedError *error) {
    FacedError cause;
    SqlConnection *connection = open_session(url, role, &cause);
    if (!connection)
        unreachable(cause.message, error);
    return connection;
}

static bool gives_rows(const char *sql) {
    static const char *const silent[] = {"INSERT", "UPDATE", "DELETE", "BEGIN", "NOTIFY", NULL};
    for (const char *const *word = silent; *word; word++)
        if (has_prefix(sql, *word))
            return strstr(sql, "RETURNING");
    return true;
}

static bool prepare(SqlConnection *connection, Statement *statement, const char *sql,
                    const Oid *types, size_t count, FacedError *error) {
    char *text = strdup(sql);
    if (!text)
        return faced_out_of_memory(error);
    for (char *mark = text; (mark = strchr(mark, '?'));)
        *mark = '$';
    *statement = (Statement){sql, .gives_rows = gives_rows(sql)};
    snprintf(statement->name, sizeof statement->name, "s%d",
             (int)(statement - connection->prepared));
    int sent = PQsendPrepare(connection->handle, statement->name, text, (int)count, types);
    free(text);
    return note_queued(connection, sent, error);
}

static bool query(SqlConnection *connection, const char *sql, const SqlValue *parameters,
                  size_t count, FacedError *error) {
    Statement *statement = connection->prepared, *end = statement + MAX_STATEMENTS;
    while (statement < end && statement->sql && statement->sql != sql)
        statement++;
    if (statement == end || count > MAX_PARAMETERS)
        return faced_fail(error, FACED_INTERNAL, "internal",
                          "The driver takes %d statements of %d parameters, and needs more.",
                          MAX_STATEMENTS, MAX_PARAMETERS);

    // The server infers the type of a NULL from its column.
    static const Oid oids[] = {
        [SQL_INTEGER] = INT8, [SQL_REAL] = FLOAT8, [SQL_TEXT] = TEXT, [SQL_BLOB] = BYTEA};
    Oid types[MAX_PARAMETERS] = {0};
    uint64_t numbers[MAX_PARAMETERS];
    const char *values[MAX_PARAMETERS] = {0};
    int sizes[MAX_PARAMETERS] = {0}, formats[MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < count; i++) {
        const SqlValue *value = &parameters[i];
        types[i] = oids[value->type];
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
    if (!statement->sql && !prepare(connection, statement, sql, types, count, error))
        return false;
    int sent = PQsendQueryPrepared(connection->handle, statement->name, (int)count, values, sizes,
                                   formats, BINARY);
    if (!note_queued(connection, sent, error))
        return false;
    if (++connection->queries % QUERIES_PER_PLAN == 0 && !queue(connection, "DISCARD PLANS", error))
        return false;
    bool can_wait = !statement->gives_rows && connection->queued < MAX_QUEUED;
    return can_wait || collect(connection, error);
}

static SqlStep step(SqlConnection *connection, FacedError *error) {
    (void)error;
    return ++connection->row < PQntuples(connection->rows) ? SQL_ROW : SQL_DONE;
}

static int64_t read_integer(FacedBytes big_endian) {
    uint64_t bits = big_endian.data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < big_endian.size; i++)
        bits = bits << 8 | big_endian.data[i];
    return (int64_t)bits;
}

static SqlValue column(SqlConnection *connection, int index) {
    const PGresult *rows = connection->rows;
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
    if (connection->broken || PQtransactionStatus(connection->handle) == PQTRANS_IDLE)
        return !connection->broken;
    // With nothing queued before it the rollback cannot fail, so it needs no wait.
    bool alone = connection->queued == 0;
    FacedError ignored;
    return queue(connection, "ROLLBACK", &ignored) &&
           (alone ? send_queued : collect)(connection, &ignored);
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

static int listen(SqlConnection *connection) {
    FacedError ignored;
    if (!connection->listening)
        connection->listening = script(connection, "LISTEN faced", &ignored);
    if (!connection->listening || !check_current(connection, &ignored) ||
        !check_call(connection, PQconsumeInput(connection->handle), &ignored))
        return -1;
    // Discards the notifications so far, so that only a new one makes the socket readable.
    for (PGnotify *notice; (notice = PQnotifies(connection->handle));)
        PQfreemem(notice);
    return PQsocket(connection->handle);
}

const SqlDriver postgres_driver = {
    .migrations = "schema/postgres/",
    .shared = true,
    .begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    // Once it has the lock on the state, each statement sees every earlier write.
    .begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED",
    // A restored dump has new tables, so the table's id is part of the lineage.
    .read_state = "SELECT head, catalogue, "
                  "current_setting('faced.history')::bigint # tableoid::bigint FROM state",
    .try_lock = "SELECT pg_try_advisory_lock(?1)",
    .try_claim = "SELECT pg_try_advisory_lock_shared(hashtext(?1), hashtext(?2))",
    .try_exclude = "SELECT pg_try_advisory_xact_lock(hashtext(?1), hashtext(?2))",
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
    .listen = listen,
};
