// A connection to PostgreSQL in libpq's pipeline mode, on which no wait is without a limit.
// Statements are queued on the handle, and their results collected together. It belongs to one
// thread at a time. Any failure ends its use.
#pragma once

#include "server/store/driver.h"

#include <libpq-fe.h>

typedef struct {
    PGconn *handle;
    SqlRole role;
    PGresult *rows; // of the last statement collected, if it gives any
    int queued;     // statements that the next collection will wait for
    int batches;    // sent, and not yet answered in full
    unsigned outages;
    bool broken;
} PostgresWire;

// The error names the host and the user, so it is for the operator and not for a client.
bool postgres_open(PostgresWire *wire, const char *url, SqlRole role, FacedError *error);
// Is needed after a failure too.
void postgres_close(PostgresWire *wire);

// Takes the result of the libpq call that queued a statement.
bool postgres_queued(PostgresWire *wire, int result, FacedError *error);
// Sends what is queued, and leaves its results for the next collection.
bool postgres_send(PostgresWire *wire, FacedError *error);
// Sends what is queued and waits for every result: one round trip.
bool postgres_collect(PostgresWire *wire, FacedError *error);
// Discards the notifications that have arrived, without waiting.
bool postgres_drain(PostgresWire *wire, FacedError *error);

// Logs the cause, and fails with words that any client may read.
bool postgres_unreachable(const char *cause, FacedError *error);
