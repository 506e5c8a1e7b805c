// The open connections, and how long each may stay. libmicrohttpd's own time-out starts again with
// every byte, and at its connection limit it turns the newcomer away, so a few slow clients could
// hold it for ever. The watch closes a connection at a fixed deadline, and makes room for a
// newcomer by closing the one that has kept the server waiting longest. It also closes an upload
// whose memory is recalled, and tells a request at work that its client has left.
//
// Safe on any thread. The watch's lock is taken before a member's.
#pragma once

#include "server/base/budget.h"

#include <pthread.h>
#include <sys/queue.h>

typedef struct Watch Watch;

typedef enum {
    PHASE_WAITING,      // for a request, or to discard one that was refused
    PHASE_TRANSFERRING, // an admitted request's body, or a reply
    PHASE_WORKING,      // in the handler, and never closed
    PHASE_CLOSED,
} Phase;

typedef struct WatchMember {
    LIST_ENTRY(WatchMember) link;
    pthread_mutex_t mutex;
    int socket;
    BudgetShare *share; // borrowed, and used only for its flags
    Phase phase;
    double since, deadline; // on clock_seconds()
} WatchMember;

Watch *watch_new(int capacity, FacedError *error);
void watch_free(Watch *watch);

// Always adds the member, as waiting. False if no room could be made for it. The socket and the
// share must stay until it leaves.
bool watch_join(Watch *watch, WatchMember *member, int socket, BudgetShare *share, double deadline);
void watch_leave(Watch *watch, WatchMember *member);
// False if the watch has closed the connection.
bool watch_move(WatchMember *member, Phase phase, double now, double deadline);
// Waits until no member is working, and up to `seconds` longer for transfers.
void watch_drain(Watch *watch, double seconds);
