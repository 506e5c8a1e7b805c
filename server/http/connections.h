// The table of open connections, and how long each may stay open.
//
// libmicrohttpd's own time-out starts again with every byte, and at its connection limit it turns
// the newcomer away, so a few slow clients could hold it for ever. Here a timer thread closes each
// connection at a fixed deadline, and a newcomer evicts the one that has kept the server waiting
// longest. The timer also closes an upload whose memory is recalled (budget.h), and tells a request
// in its handler that its client has left.
//
// Safe on any thread. The table's lock is taken before a connection's.
#pragma once

#include "server/base/budget.h"

typedef struct Connections Connections;

typedef enum {
    PHASE_WAITING,      // for a request, or discarding one that was refused
    PHASE_TRANSFERRING, // an admitted request's body, or a reply
    PHASE_WORKING,      // in the handler, and never closed
    PHASE_CLOSED,
} Phase;

typedef struct Connection {
    LIST_ENTRY(Connection) link;
    pthread_mutex_t mutex; // guards the phase and its times
    int socket;
    BudgetShare memory; // of its current request; the table uses only its flags
    Phase phase;
    double since, deadline; // of the phase, on clock_seconds()
} Connection;

Connections *connections_new(int capacity, FacedError *error);
void connections_free(Connections *table);

// Always adds the connection, as waiting. False if the table is full of ones that are working. The
// caller owns the connection and its socket, and keeps both until it has removed it.
bool connections_add(Connections *table, Connection *connection, int socket, double deadline);
void connections_remove(Connections *table, Connection *connection);
// False if the table has closed the connection.
bool connection_set_phase(Connection *connection, Phase phase, double now, double deadline);
// Waits until no connection is working, and up to `seconds` longer for transfers.
void connections_drain(Connections *table, double seconds);
