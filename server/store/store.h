// The database and its transactions. A Store is safe on any thread; a Db is one transaction and
// belongs to the thread that began it, which may hold one write and one read at a time.
//
// Failure is sticky. The first one goes into the FacedError given at the start, later calls do
// nothing and find nothing, and store_end() reports it. The other headers here hold the queries.
// What a query gives by pointer lives until the next call on the same Db.
#pragma once

#include "core/base/progress.h"

#include <stdint.h>

typedef struct Store Store;
typedef struct Db Db;

// Opens SQLite in `folder`, or the database at `url` if that is not NULL, and migrates it.
Store *store_open(const char *folder, const char *url, FacedError *error);
void store_close(Store *store);
// True if other daemons may write to it.
bool store_is_shared(const Store *store);
// Fails if SQLite's files have been removed or replaced. Every transaction then fails too.
bool store_check(Store *store, FacedError *error);

// Begins a transaction that sees one snapshot. It never waits for a write.
Db *store_read(Store *store, FacedError *error);
// The same for a look-up of one row, which does not wait behind long reads either.
Db *store_read_briefly(Store *store, FacedError *error);
// Writes run one at a time, across all daemons, and each takes the next sequence number. A few
// megabytes are kept free for deletions on a full disk, so delete a lot in steps of that size.
Db *store_write(Store *store, FacedError *error);
// Commits durably, or rolls back after a failure. Accepts NULL, for which it is false.
bool store_end(Db *db);

// A use case needs only these of a transaction. The calls that run SQL are in db.h.
bool db_ok(const Db *db);
// Fails the transaction with the given error, unless it has failed already. Always false.
#define db_fail(db, ...) db_check(db, db_ok(db) && faced_fail(db_error(db), __VA_ARGS__))
// Fails the transaction unless `succeeded`, for calls that were given db_error().
bool db_check(Db *db, bool succeeded);
FacedError *db_error(Db *db);

typedef struct {
    int64_t head;      // the sequence number of the last write
    int64_t catalogue; // that of the last change to a key or receiver, or deletion of a collection
    int64_t lineage;   // changes when writes may have been undone, as by restoring a backup
} StoreState;

StoreState store_state(Db *db);

// The next two are for a shared store, and each for one thread at a time.
// Reads the state in one round trip, and gives up on a silent database within seconds.
bool store_peek(Store *store, StoreState *state, FacedError *error);
// A descriptor that becomes readable at the next write of any daemon, or -1. The store owns it.
int store_listen(Store *store);

// Clears deleted data out of the files, waiting for readers until `deadline` on clock_seconds().
bool store_scrub(Store *store, double deadline, FacedError *error);
// Gives an open, unlinked file that holds a consistent copy. The caller closes it.
bool store_backup(Store *store, int *file, FacedError *error);
// Copies the SQLite database in `folder`, which no daemon may be using, into the empty PostgreSQL
// database at `url`, in one transaction. Reports each table once its copy has been verified.
typedef void CopyReport(const char *table, int64_t rows);
bool store_copy(const char *folder, const char *url, CopyReport *report, FacedError *error);

// A lock among all the daemons on the database. It is released if its daemon dies.
typedef struct StoreLock StoreLock;
// Waits for it, until `progress` cancels.
StoreLock *store_lock(Store *store, int64_t key, const FacedProgress *progress, FacedError *error);
// Fails if the lock has been lost with its connection.
bool store_check_lock(StoreLock *lock, FacedError *error);
void store_unlock(StoreLock *lock);
