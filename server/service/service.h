// The daemon's work, without HTTP: collections, enrolment, recognition, training and keys.
//
// Threads. Every call is safe on any thread. Requests run on their connection's thread; the
// trainer and the follower have their own. A write commits to the store and then syncs the mirror,
// which is the only thing that changes galleries in memory.
//
// Lock order: the store's writer, the mirror's turn to sync, a store reader, the trainer's lock,
// the mirror's lock, a gallery's lock. Identification takes only the last two. No turn in a lane is
// awaited under any of them.
//
// Stopping: service_drain(), stop the transport, service_close().
#pragma once

#include "core/face/networks.h"
#include "server/base/gate.h"
#include "server/sandbox/sandbox.h"
#include "server/service/access.h"
#include "server/service/follower.h"
#include "server/service/mirror.h"

typedef struct {
    const char *data;          // the data folder
    const char *database;      // NULL for SQLite in that folder
    const char *models;        // the folder of the networks
    const char *admin_key;     // NULL to read or generate admin.key in the data folder
    const char *search_kernel; // NULL for the best
    int64_t max_pixels;
    int threads, queue_length;
    int erasure_seconds; // within which a model that learned from a deleted face is replaced
} ServiceOptions;

// Work waits in lanes, so that small requests never queue behind large ones. turn.c chooses one.
typedef enum { LANE_QUICK, LANE_PHOTO, LANE_LARGE, LANE_SANDBOX, LANE_COUNT } Lane;

typedef struct Trainer Trainer;

// Constant between opening and closing, but for the last two fields.
typedef struct {
    ServiceOptions options;
    int folder_lock;
    Store *store;
    FacedPool *pool; // of photos and searches
    FacedNetworks *networks;
    Sandbox *sandbox;
    Mirror *mirror;
    Follower *follower; // NULL unless the store is shared
    Access *access;
    Trainer *trainer;
    Gate *lanes[LANE_COUNT];
    atomic_int busy; // enrolments and training runs under way, whose cores searches leave alone
    _Atomic double entered_at; // when a request last began work on a face
} Service;

// One request's view of the service.
typedef struct {
    Service *service;
    const Key *key;
    double deadline; // on clock_seconds(), for waiting its turn; INFINITY once its work has begun
    FacedError *error;
    BudgetShare *share;
} Call;

// Makes and locks the folder, and loads everything. The options' strings must outlive it.
Service *service_open(const ServiceOptions *options, FacedError *error);
// Cancels training and wakes the requests that wait for it.
void service_drain(Service *service);
void service_close(Service *service);

// True if it could answer an identification now.
bool service_ready(Service *service, FacedError *error);

// Ends a write, and shows it to the next request.
bool service_commit(Service *service, Db *db);
