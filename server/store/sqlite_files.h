// Guards SQLite's database file and its write-ahead log against a full disk, and against being
// replaced. Private to the store. The caller holds the write lock, unless a call says otherwise.
#pragma once

#include "server/store/store.h"

// A database above this size takes too long to read through at every start.
enum { SQLITE_LARGE_FILE = 256 << 20 };

typedef struct SqliteFiles SqliteFiles;

// Call it before any connection. Removes the log of a replaced database. Borrows `path`.
SqliteFiles *sqlite_files_new(const char *path, FacedError *error);
// Opens both files, which the writer's connection must have created.
bool sqlite_files_hold(SqliteFiles *files, FacedError *error);
// Call it after the last disconnection, since closing a file drops SQLite's locks. Accepts NULL.
void sqlite_files_free(SqliteFiles *files);

// Fails if either file has been removed or replaced. Safe on any thread.
bool sqlite_files_in_place(SqliteFiles *files, FacedError *error);
// True if the log takes much of the room that is left on the disk.
bool sqlite_files_crowded(const SqliteFiles *files);
// Takes the room that a write will need in the database, or fails the write.
void sqlite_files_reserve(const SqliteFiles *files, Db *writer);
// Between transactions. It never writes to a file that has taken the database's place.
bool sqlite_files_empty_log(SqliteFiles *files, Db *writer, FacedError *error);
// Wipes, once, the pages that another program may have written.
bool sqlite_files_wipe(SqliteFiles *files, FacedError *error);

// These set the error and return false. Safe on any thread.
bool sqlite_disk_full(FacedError *error);
bool sqlite_storage_failed(const char *cause, FacedError *error);
