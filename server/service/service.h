// The daemon's use cases, without HTTP. Every call in this folder is safe on any thread.
// Calls go one way: api -> service -> jobs and events -> cache -> store.
//
// Threads
//   - Each connection has one, which runs its requests from start to end.
//   - The transport has one that accepts connections, and one that enforces their deadlines.
//   - The main thread calls service_tick(), which ends the visits of silent sources.
//   - The job runner has one that ticks, and two workers, each with a thread pool during a job.
//   - Housekeeping has one, which deletes what has outlived its time.
//   - The sightings have one that writes them.
//   - The dispatcher has one, and starts a courier for each receiver of events.
//   - The follower has one, if replicas share the database.
//   - Whichever thread loads a large gallery starts two more, until it is loaded.
//   - The service's thread pool helps with photos and searches. With a batch, its helpers take
//     turns in the lanes too.
//   - The log has one that writes it.
//
// Locks, in the order in which they are taken
//    1. A place in a lane, and then a source's lock (visits.h); or one of the database's locks, for
//       training a collection or for delivering events
//    2. The store's writer, or its backup lock
//    3. The turn to sync the cache; its sync_lock is held only to take and give up that turn, and
//       to wait for news
//    4. One of the store's readers
//    5. A staged gallery's fill_lock
//    6. The lock of the jobs, in jobs.c
//    7. The runner's lock
//    8. The cache's lock
//    9. A gallery's lock
//   10. A gate's lock, then the memory budget's
// The locks of the access check, the networks, the sandbox, a search, the list of sources, the
// sightings, the transport and the log are private to those modules, which take none of the above
// under them. Identification on SQLite takes only 1, 8, 9 and 10, so it never waits for a disk
// sync, for training or for a receiver. For a key that sees metadata, it then takes the reader that
// is kept for brief reads.
//
// Stopping
//   1. service_drain() cancels the jobs, which wakes the requests that wait for them, and ends the
//      streams.
//   2. The transport stops, once its requests have ended.
//   3. service_close() joins housekeeping, ends the open visits and writes their sightings, joins
//      the couriers and the runner's threads, empties the database's log, joins the follower, and
//      frees the rest.
#pragma once

#include "server/base/gate.h"
#include "server/cache/follower.h"
#include "server/events/dispatcher.h"
#include "server/jobs/jobs.h"
#include "server/sandbox/sandbox.h"
#include "server/service/access.h"
#include "server/service/sightings.h"
#include "server/store/audit.h"

// What to do about networks that cannot be loaded.
#define NETWORKS_REMEDY                                                                            \
    "Get the models with `make models` or `faced-models` and name their folder in --models, or "   \
    "create the collection with \"input\": \"crop\", which needs none."

typedef struct {
    const char *data;          // the data folder
    const char *database;      // NULL for SQLite in that folder
    const char *models;        // the folder of the networks
    const char *admin_key;     // NULL to read or generate admin.key in the data folder
    const char *search_kernel; // NULL for the best
    int64_t max_pixels;
    int threads, queue_length;
    int erasure_seconds;    // within which a model that learned from a deleted face is replaced
    int audit_days;         // for which events are kept; 0 for ever
    const char *public_url; // at which people reach this server, or NULL
} ServiceOptions;

// Work waits in lanes, so that small requests never queue behind large ones. turn.c chooses one.
typedef enum { LANE_QUICK, LANE_PHOTO, LANE_LARGE, LANE_SANDBOX, LANE_COUNT } Lane;

// Constant between opening and closing, but for the last two. Only this folder looks inside.
typedef struct {
    ServiceOptions options;
    int folder_lock;
    Store *store;
    FacedPool *pool;
    FacedNetworks *networks;
    Sandbox *sandbox;
    Cache *cache;
    Follower *follower; // NULL unless the store is shared
    Access *access;
    Jobs *jobs;
    Sightings *sightings;
    Dispatcher *dispatcher;
    struct Visits *visits;
    struct Housekeeping *housekeeping;
    Gate *lanes[LANE_COUNT];
    Load load;
    atomic_bool stopping;
} Service;

// Makes and locks the folder, and loads everything. The options' strings must outlive it.
Service *service_open(const ServiceOptions *options, FacedError *error);
// Call it about once a second, from the thread that will close the service.
void service_tick(Service *service);
void service_drain(Service *service);
void service_close(Service *service);

// One request's view of the service. A use case that fails leaves its error here.
typedef struct {
    Service *service;
    Key key;          // of the caller
    Gallery *gallery; // of the collection that it acts on, from call_open() to call_close()
    GroupName group;  // among whose members it searches: the key's, unless it is confined further
    double deadline;  // on clock_seconds(), for waiting in a lane; INFINITY once its work has begun
    FacedError *error;
    BudgetShare *share;
} Call;

// Sets the call's key; see access.h.
bool call_authenticate(Call *call, const char *secret, const char *client);
// Makes the call see every write that any replica has acknowledged so far.
bool call_refresh(const Call *call);
// Opens the collection of that name, or the one that the key is confined to.
bool call_open(Call *call, const char *collection);
bool call_open_by_id(Call *call, int64_t collection);
// Confines its searches to a group, which a key that is confined to another may not ask for.
bool call_confine(Call *call, const GroupName *group);
// Moves on to the gallery of the model that serves the open collection now.
bool call_reopen(Call *call);
void call_close(Call *call);

// Enters a write in the audit trail, as the call's key and in its open collection, if any.
void call_audit(const Call *call, Db *db, AuditEvent event);

// A page of a list. The caller sets the limit, and the row after which it starts. Listing shows
// each row to a visitor, whose pointers last only for the visit, and moves that position on.
typedef struct {
    int limit, taken;
    bool more;
    int64_t id;
    PersonName name; // for a list in the order of a text, in which the id breaks ties
} Page;

// False if the page is full.
bool page_takes(Page *page, int64_t id);

enum { MAX_PUBLIC_URL = 400 };
// The setting, or NULL.
const char *service_public_url(const Call *call);
// Fails once the service is stopping, which long work should ask now and then.
bool service_accepts(const Call *call);
// Waits for a write of any daemon, as cache_await() does, or until the service is stopping.
void service_await(const Call *call, uint64_t *news, double deadline);
// True if it could answer an identification now.
bool service_ready(const Call *call);
// Appends the metrics in Prometheus's text format.
bool service_metrics(const Call *call, FacedBuffer *text);
// Gives an open file that holds a copy of the database. The caller closes it.
bool service_backup(const Call *call, int *file);
// Newest first. A confined key sees only its collection's, whatever the query says.
bool service_list_audit(const Call *call, AuditQuery query, Page *page,
                        void (*visit)(void *context, const AuditEvent *event), void *context);
