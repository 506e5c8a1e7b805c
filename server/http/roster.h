// The open connections, and how long each may stay. libmicrohttpd's own time-out starts again with
// every byte, and at its connection limit it turns the newcomer away, so a few slow clients could
// hold it for ever. The roster closes a connection at a fixed deadline, and makes room for a
// newcomer by closing the one that has kept the server waiting longest.
//
// Safe on any thread. The roster's lock is taken before a member's.
#pragma once

#include "core/base/error.h"

#include <pthread.h>
#include <sys/queue.h>

typedef struct Roster Roster;

typedef enum {
    PHASE_WAITING,      // for a request, or to discard one that was refused
    PHASE_TRANSFERRING, // an admitted request's body, or a reply
    PHASE_WORKING,      // in the handler, and never closed
    PHASE_CLOSED,
} Phase;

typedef struct RosterMember {
    LIST_ENTRY(RosterMember) link;
    pthread_mutex_t mutex;
    int socket;
    Phase phase;
    double since, deadline; // on clock_seconds()
} RosterMember;

Roster *roster_new(int capacity, FacedError *error);
void roster_free(Roster *roster);

// Always adds the member, as waiting. False if no room could be made for it. The socket must stay
// open until it leaves.
bool roster_join(Roster *roster, RosterMember *member, int socket, double deadline);
void roster_leave(Roster *roster, RosterMember *member);
// False if the roster has closed the connection.
bool roster_move(RosterMember *member, Phase phase, double now, double deadline);
// Waits until no member is working, and up to `seconds` longer for transfers.
void roster_drain(Roster *roster, double seconds);
