// SQLite's database and log as files: whether they are still in place, and their room on the disk.
// Private to the store. Calls are for the holder of the write lock, unless they say otherwise.
#pragma once

#include "server/store/store.h"

// A larger file takes seconds to read through.
enum { SQLITE_QUICKLY_READ = 256 << 20 };

typedef struct SqliteFiles SqliteFiles;

// Comes before any connection. Removes a log that cannot be the database's. `path` must outlive it.
SqliteFiles *sqlite_files_new(const char *path, FacedError *error);
// Opens the files, once the writer has.
bool sqlite_files_hold(SqliteFiles *files, FacedError *error);
// Comes after the last connection, since closing a file drops SQLite's locks on it. Accepts NULL.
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

// Always false. Safe on any thread.
bool sqlite_disk_full(FacedError *error);
