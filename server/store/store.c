// Opens and migrates the database, and lends its connections to transactions: one writer, a few
// readers, and on PostgreSQL two that monitor the other daemons' writes.
#include "server/base/clock.h"
#include "server/base/embedded.h"
#include "server/store/db.h"
#include "server/store/sqlite_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { READERS = 8, SCRUB_PAUSE_MICROSECONDS = 20000, LOCK_PAUSE_MICROSECONDS = 50000 };

struct Store {
    const SqlDriver *driver;
    SqliteFiles *files; // NULL on PostgreSQL
    char address[PATH_MAX], backup_path[PATH_MAX];
    pthread_mutex_t write_lock, backup_lock, readers_lock;
    pthread_cond_t reader_freed;
    Db writer, peeker, listener, readers[READERS];
};

struct StoreLock {
    Db db;
    int64_t key;
};

static Db unconnected(Store *store, SqlRole role) {
    return (Db){.store = store, .driver = store->driver, .address = store->address, .role = role};
}

// A driver's migrations are the files of its folder in schema/, in the order of their names. Each
// sets the schema's version to its own position. A failure is rolled back by closing the store.
static bool migrate(const SqlDriver *driver, SqlConnection *writer, FacedError *error) {
    int applied = 0, known = 0;
    if (!driver->script(writer, driver->begin_write, error) ||
        !driver->version(writer, &applied, error))
        return false;
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (strncmp(file->path, driver->migrations, strlen(driver->migrations)) != 0)
            continue;
        if (++known > applied && !driver->script(writer, file->data, error))
            return false;
    }
    if (applied > known)
        return faced_fail(error, FACED_CONFLICT, "database_too_new",
                          "The database was written by a newer faced: its format is version %d, "
                          "and this program knows up to %d. Upgrade faced.",
                          applied, known);
    return driver->commit(writer, error);
}

static bool open_database(Store *store, const char *folder, const char *url, FacedError *error) {
    store->driver = url ? &postgres_driver : &sqlite_driver;
    store->writer = unconnected(store, SQL_WRITER);
    store->peeker = store->listener = unconnected(store, SQL_MONITOR);
    for (size_t i = 0; i < READERS; i++)
        store->readers[i] = unconnected(store, SQL_READER);
    if (url) {
        if (snprintf(store->address, PATH_MAX, "%s", url) >= PATH_MAX)
            return faced_fail(error, FACED_INVALID, "invalid_setting",
                              "The database's URL is too long.");
    } else {
        snprintf(store->address, PATH_MAX, "%s/faced.db", folder);
        if (snprintf(store->backup_path, PATH_MAX, "%s/backup.partial", folder) >= PATH_MAX)
            return faced_fail(error, FACED_INVALID, "invalid_setting",
                              "The data folder's path is too long.");
        if (!(store->files = sqlite_files_new(store->address, error)))
            return false;
    }
    return store->driver->inspect(store->address, error) && db_begin(&store->writer, NULL, error) &&
           migrate(store->driver, store->writer.connection, error) &&
           (!store->files || sqlite_files_hold(store->files, error));
}

Store *store_open(const char *folder, const char *url, FacedError *error) {
    Store *store = faced_allocate(sizeof *store, error);
    if (!store)
        return NULL;
    pthread_mutex_init(&store->write_lock, NULL);
    pthread_mutex_init(&store->backup_lock, NULL);
    pthread_mutex_init(&store->readers_lock, NULL);
    pthread_cond_init(&store->reader_freed, NULL);
    if (open_database(store, folder, url, error)) {
        unlink(store->backup_path); // one left by a crash could hold people who are erased later
        return store;
    }
    store_close(store);
    return NULL;
}

void store_close(Store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < READERS; i++)
        db_disconnect(&store->readers[i]);
    db_disconnect(&store->listener);
    db_disconnect(&store->peeker);
    db_disconnect(&store->writer);
    sqlite_files_free(store->files);
    free(store);
}

bool store_is_shared(const Store *store) {
    return store->driver->shared;
}

static bool in_place(Store *store, FacedError *error) {
    return !store->files || sqlite_files_in_place(store->files, error);
}

// The caller holds the write lock.
static void try_to_empty_log(Store *store) {
    FacedError ignored;
    sqlite_files_empty_log(store->files, &store->writer, &ignored);
}

bool store_check(Store *store, FacedError *error) {
    if (in_place(store, error))
        return true;
    // Empty the write-ahead log. If it was removed, a crash would lose the writes in it. If the
    // database was replaced, the old log would damage the new file at the next start.
    if (pthread_mutex_trylock(&store->write_lock) == 0) {
        try_to_empty_log(store);
        pthread_mutex_unlock(&store->write_lock);
    }
    return false;
}

// The last reader is kept for brief reads.
static Db *take_reader(Store *store, bool brief) {
    pthread_mutex_lock(&store->readers_lock);
    Db *db = store->readers;
    while (db->busy)
        if (++db == store->readers + READERS - !brief) {
            pthread_cond_wait(&store->reader_freed, &store->readers_lock);
            db = store->readers;
        }
    db->busy = true;
    pthread_mutex_unlock(&store->readers_lock);
    return db;
}

static void make_room(Store *store) {
    if (store->files && sqlite_files_crowded(store->files))
        try_to_empty_log(store);
}

static void release(Store *store, Db *db) {
    db_finish(db);
    if (db == &store->writer) {
        // Also after a write that failed, which may have filled the disk.
        make_room(store);
        pthread_mutex_unlock(&store->write_lock);
        return;
    }
    pthread_mutex_lock(&store->readers_lock);
    db->busy = false;
    pthread_cond_broadcast(&store->reader_freed);
    pthread_mutex_unlock(&store->readers_lock);
}

static Db *begin(Store *store, Db *db, const char *sql, FacedError *error) {
    if (db_begin(db, sql, error))
        return db;
    release(store, db);
    return NULL;
}

static Db *begin_read(Store *store, bool brief, FacedError *error) {
    if (!store_check(store, error))
        return NULL;
    return begin(store, take_reader(store, brief), store->driver->begin_read, error);
}

Db *store_read(Store *store, FacedError *error) {
    return begin_read(store, false, error);
}

Db *store_read_briefly(Store *store, FacedError *error) {
    return begin_read(store, true, error);
}

Db *store_write(Store *store, FacedError *error) {
    if (!store_check(store, error))
        return NULL;
    pthread_mutex_lock(&store->write_lock);
    make_room(store);
    Db *db = begin(store, &store->writer, store->driver->begin_write, error);
    if (!db)
        return NULL;
    // This row's lock lasts until the commit, so sequence numbers commit in order.
    if (db_run(db, "UPDATE state SET head = head + 1 RETURNING head, next_id")) {
        db->sequence = db_integer(db, 0);
        db->next_id = db_integer(db, 1);
    } else {
        db_fail_as_damaged(db);
    }
    db->now = time(NULL);
    return db;
}

bool store_end(Db *db) {
    if (!db)
        return false;
    Store *store = db->store;
    if (db == &store->writer) {
        db_run(db, "UPDATE state SET next_id = ?1", sql_integer(db->next_id));
        if (store->files)
            sqlite_files_reserve(store->files, db);
        if (db_ok(db) && db_check(db, in_place(store, db->error)))
            db_check(db, db->driver->commit(db->connection, db->error));
        // Files that were replaced during the commit have lost it.
        db_check(db, db_ok(db) && in_place(store, db->error));
    }
    bool ok = db_ok(db);
    release(store, db);
    return ok;
}

bool store_peek(Store *store, StoreState *state, FacedError *error) {
    Db *db = &store->peeker;
    db_begin(db, NULL, error);
    *state = store_state(db);
    db_finish(db);
    return db_ok(db);
}

int store_listen(Store *store) {
    Db *db = &store->listener;
    FacedError ignored;
    int descriptor = db_begin(db, NULL, &ignored) ? store->driver->listen(db->connection) : -1;
    if (descriptor < 0)
        db_disconnect(db);
    return descriptor;
}

bool store_scrub(Store *store, double deadline, FacedError *error) {
    if (!store->files)
        return true;
    for (;;) {
        pthread_mutex_lock(&store->write_lock);
        bool ok = sqlite_files_empty_log(store->files, &store->writer, error) &&
                  in_place(store, error) && sqlite_files_wipe(store->files, error);
        pthread_mutex_unlock(&store->write_lock);
        if (ok || strcmp(error->code, "database_busy") != 0 || clock_seconds() >= deadline)
            return ok;
        usleep(SCRUB_PAUSE_MICROSECONDS);
    }
}

bool store_backup(Store *store, int *file, FacedError *error) {
    if (!store->files)
        return faced_fail(error, FACED_CONFLICT, "backup_unsupported",
                          "Back this database up with its own tools, such as pg_dump.");
    if (pthread_mutex_trylock(&store->backup_lock) != 0)
        return faced_fail(error, FACED_UNAVAILABLE, "database_busy",
                          "Another backup is being made. Try again when it is done.");
    // VACUUM cannot run inside a transaction.
    Db *db =
        store_check(store, error) ? begin(store, take_reader(store, false), NULL, error) : NULL;
    if (db) {
        db_run(db, "VACUUM INTO ?1", sql_text(store->backup_path));
        if (db_ok(db) && (*file = open(store->backup_path, O_RDONLY | O_CLOEXEC)) < 0)
            db_fail(db, FACED_UNAVAILABLE, "storage_failed", "Cannot read the backup: %s.",
                    strerror(errno));
        unlink(store->backup_path);
    }
    bool ok = store_end(db);
    pthread_mutex_unlock(&store->backup_lock);
    return ok;
}

// False if another daemon has the lock, and on failure.
static bool try_lock(StoreLock *lock, FacedError *error) {
    Db *db = &lock->db;
    if (!db->driver->shared)
        return true;
    db_begin(db, NULL, error);
    db->untried = false; // reconnecting would hide that the lock was lost for a while
    return db_scalar(db, db->driver->try_lock, sql_integer(lock->key));
}

StoreLock *store_lock(Store *store, int64_t key, const FacedProgress *progress, FacedError *error) {
    StoreLock *lock = faced_allocate(sizeof *lock, error);
    if (!lock)
        return NULL;
    *lock = (StoreLock){unconnected(store, SQL_READER), key};
    while (db_ok(&lock->db) && faced_progress_report(progress, 0, error)) {
        if (try_lock(lock, error))
            return lock;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    store_unlock(lock);
    return NULL;
}

// The holder of a lock can always take it again, unless its connection has failed.
bool store_check_lock(StoreLock *lock, FacedError *error) {
    return try_lock(lock, error) || db_ok(&lock->db);
}

void store_unlock(StoreLock *lock) {
    if (lock)
        db_disconnect(&lock->db);
    free(lock);
}
