// A lost server shows in three ways. A closed connection fails at once. A host that stops
// acknowledging packets fails by TCP's own limits. A peer that acknowledges and never answers, such
// as a stuck proxy, looks like a slow statement, so only the watcher can tell: its statements are
// trivial. When it hears nothing, every connection opened before then is given up.
#include "server/store/postgres_wire.h"

#include "core/base/common.h"
#include "server/base/clock.h"
#include "server/base/log.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>

enum { POLL_MILLISECONDS = 250, LOG_PAUSE_SECONDS = 10 };

// How long the server may be silent. Deleting a large collection is one statement.
static const double PATIENCE_SECONDS[] = {
    [SQL_READER] = 20, [SQL_WRITER] = 3600, [SQL_WATCHER] = 3};

// The URL may override these.
static const char *const DEFAULTS[][2] = {
    {"fallback_application_name", "faced"},
    {"target_session_attrs", "read-write"}, // a standby could lack an acknowledged write
    {"connect_timeout", "3"},
    {"keepalives_idle", "5"},
    {"keepalives_interval", "1"},
    {"keepalives_count", "5"},
    {"tcp_user_timeout", "10000"},
};

static atomic_uint outages;

bool postgres_unreachable(const char *cause, FacedError *error) {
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

static bool lose(PostgresWire *wire, const char *cause, FacedError *error) {
    wire->broken = true;
    return postgres_unreachable(cause, error);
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

bool postgres_open(PostgresWire *wire, const char *url, SqlRole role, FacedError *error) {
    *wire = (PostgresWire){.role = role, .outages = outages};
    if (!check_url(url, error))
        return false;
    enum { COUNT = FACED_COUNT(DEFAULTS) };
    const char *names[COUNT + 3] = {[COUNT] = "dbname", "client_encoding"};
    const char *values[COUNT + 3] = {[COUNT] = url, "UTF8"};
    for (size_t i = 0; i < COUNT; i++) {
        names[i] = DEFAULTS[i][0];
        values[i] = DEFAULTS[i][1];
    }
    if (!(wire->handle = PQconnectdbParams(names, values, true)))
        return faced_out_of_memory(error);
    PQsetNoticeProcessor(wire->handle, ignore_notice, NULL);
    if (PQstatus(wire->handle) == CONNECTION_OK && PQsetnonblocking(wire->handle, true) == 0 &&
        PQenterPipelineMode(wire->handle))
        return true;
    const char *cause = PQerrorMessage(wire->handle);
    return faced_fail(error, FACED_UNAVAILABLE, SQL_UNREACHABLE,
                      "Cannot connect to PostgreSQL: %.*s.", (int)strcspn(cause, "\n"), cause);
}

void postgres_close(PostgresWire *wire) {
    PQclear(wire->rows);
    PQfinish(wire->handle);
}

static bool has_prefix(const char *state, const char *prefix) {
    return strncmp(state, prefix, strlen(prefix)) == 0;
}

// The states are those of the PostgreSQL manual's appendix A. Only the primary message is passed
// on, since the detail can quote a row.
static bool refuse(PostgresWire *wire, const PGresult *result, FacedError *error) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    wire->broken = true;
    if (!state || has_prefix(state, "08") || has_prefix(state, "57P") ||
        has_prefix(state, "25P03") || has_prefix(state, "25006"))
        return lose(wire, message ? message : PQresultErrorMessage(result), error);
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

static bool check_current(PostgresWire *wire, FacedError *error) {
    return (!wire->broken && wire->outages == outages) ||
           lose(wire, "It stopped answering.", error);
}

static bool check_call(PostgresWire *wire, bool succeeded, FacedError *error) {
    return succeeded || lose(wire, PQerrorMessage(wire->handle), error);
}

static bool await_result(PostgresWire *wire, FacedError *error) {
    double heard_at = clock_seconds();
    while (PQisBusy(wire->handle)) {
        int unsent = PQflush(wire->handle);
        if (!check_call(wire, unsent >= 0, error) || !check_current(wire, error))
            return false;
        if (!PQisBusy(wire->handle)) // flushing reads too
            break;
        struct pollfd peer = {PQsocket(wire->handle), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        if (poll(&peer, 1, POLL_MILLISECONDS) > 0) {
            heard_at = clock_seconds();
        } else if (clock_seconds() - heard_at > PATIENCE_SECONDS[wire->role]) {
            outages += wire->role == SQL_WATCHER;
            return lose(wire, "It stopped answering.", error);
        }
        // Also after a quiet poll, which does not see what TLS has buffered.
        if (!check_call(wire, PQconsumeInput(wire->handle), error))
            return false;
    }
    return check_call(wire, PQstatus(wire->handle) == CONNECTION_OK, error);
}

static bool take_result(PostgresWire *wire, FacedError *error) {
    PGresult *result = PQgetResult(wire->handle);
    if (!result) // between two statements
        return true;
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_TUPLES_OK) {
        PQclear(wire->rows);
        wire->rows = result;
        return true;
    }
    wire->batches -= status == PGRES_PIPELINE_SYNC;
    bool ok =
        status == PGRES_PIPELINE_SYNC || status == PGRES_COMMAND_OK || refuse(wire, result, error);
    PQclear(result);
    return ok;
}

bool postgres_queued(PostgresWire *wire, int result, FacedError *error) {
    PQclear(wire->rows);
    wire->rows = NULL;
    wire->queued++;
    return check_call(wire, result, error);
}

bool postgres_send(PostgresWire *wire, FacedError *error) {
    wire->queued = 0;
    wire->batches++;
    return check_current(wire, error) && check_call(wire, PQpipelineSync(wire->handle), error);
}

bool postgres_collect(PostgresWire *wire, FacedError *error) {
    bool ok = postgres_send(wire, error);
    while (ok && wire->batches > 0)
        ok = await_result(wire, error) && take_result(wire, error);
    return ok;
}

bool postgres_drain(PostgresWire *wire, FacedError *error) {
    if (!check_current(wire, error) || !check_call(wire, PQconsumeInput(wire->handle), error))
        return false;
    for (PGnotify *notice; (notice = PQnotifies(wire->handle));)
        PQfreemem(notice);
    return true;
}
