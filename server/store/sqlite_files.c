// SQLite commits into its write-ahead log, and can empty the log only if the database file has room
// to grow. So a write allocates that room before it commits. Deletions go through the log too and
// must work on a full disk, so a reserve for them is allocated past the end of both files, where
// neither enrolment nor another program can take it.
#include "server/store/sqlite_files.h"

#include "server/base/log.h"
#include "server/store/db.h"
#include "server/store/sqlite_wipe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LOG_RESERVE = 4 << 20,
    DATABASE_RESERVE = 256 << 10, // a deletion adds to the audit trail
    MIN_FREE_LOGS = 4, // with less room than this many times its size, the log is emptied
};

struct SqliteFiles {
    const char *path;
    char log_path[PATH_MAX + sizeof "-wal"];
    int database, log;
    bool wiped;              // the unused parts of all its pages are known to be zero
    atomic_bool overwritten; // another file has been copied onto the database
};

bool sqlite_disk_full(FacedError *error) {
    return faced_fail(error, FACED_NO_SPACE, "disk_full",
                      "The server's disk is full. Make room in its data folder and try again.");
}

bool sqlite_storage_failed(const char *cause, FacedError *error) {
    return faced_fail(error, FACED_UNAVAILABLE, "storage_failed",
                      "The database cannot be read or written (%s). Check the server's disk and "
                      "the permissions of its data folder.",
                      cause);
}

// SQLite follows links, and keeps the log beside the real file.
static bool find_log(SqliteFiles *files) {
    char real[PATH_MAX];
    return realpath(files->path, real) &&
           snprintf(files->log_path, sizeof files->log_path, "%s-wal", real) > 0;
}

// A backup is not in WAL mode. A live database is, from before its log is created.
static bool is_backup(int file) {
    uint8_t mode;
    return pread(file, &mode, 1, SQLITE_MODE_OFFSET) == 1 && mode == SQLITE_MODE_JOURNAL;
}

// Finds out, at the start, whether the database has been restored or used by another program.
static bool examine(SqliteFiles *files, int file, FacedError *error) {
    struct stat database, log;
    if (fstat(file, &database) != 0 || !find_log(files))
        return sqlite_storage_failed(strerror(errno), error);
    if (stat(files->log_path, &log) != 0)
        return true;
    if (!is_backup(file)) {
        // Other programs remove the log when they stop, so we were the last to write, and every
        // page is wiped. A small file is wiped again all the same.
        files->wiped = database.st_size > SQLITE_LARGE_FILE;
        return true;
    }
    // SQLite would apply the old database's log to the restored backup.
    if (log.st_size)
        log_message(LOG_LEVEL_WARNING, "Removing %s, the log of a database that has been replaced.",
                    files->log_path);
    return unlink(files->log_path) == 0 || sqlite_storage_failed(strerror(errno), error);
}

SqliteFiles *sqlite_files_new(const char *path, FacedError *error) {
    SqliteFiles *files = faced_allocate(sizeof *files, error);
    if (!files)
        return NULL;
    *files = (SqliteFiles){.path = path, .database = -1, .log = -1};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    files->wiped = file < 0; // it is new, or SQLite will say what is wrong
    if (file < 0)
        return files;
    bool ok = examine(files, file, error);
    close(file);
    if (ok)
        return files;
    free(files);
    return NULL;
}

bool sqlite_files_hold(SqliteFiles *files, FacedError *error) {
    return (find_log(files) && (files->database = open(files->path, O_RDWR | O_CLOEXEC)) >= 0 &&
            (files->log = open(files->log_path, O_RDWR | O_CLOEXEC)) >= 0) ||
           sqlite_storage_failed(strerror(errno), error);
}

void sqlite_files_free(SqliteFiles *files) {
    if (files && files->database >= 0)
        close(files->database);
    if (files && files->log >= 0)
        close(files->log);
    free(files);
}

static bool is_at(int file, const char *path) {
    struct stat held, named;
    return fstat(file, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

static int64_t size_of(int file) {
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_size : -1;
}

// Copying onto a file empties it, and keeps its inode.
static bool is_overwritten(SqliteFiles *files) {
    if (size_of(files->database) == 0 || is_backup(files->database))
        files->overwritten = true;
    return files->overwritten;
}

bool sqlite_files_in_place(SqliteFiles *files, FacedError *error) {
    if (is_at(files->database, files->path) && is_at(files->log, files->log_path) &&
        !is_overwritten(files))
        return true;
    return faced_fail(error, FACED_UNAVAILABLE, "database_replaced",
                      "The database's files were removed or replaced while the server ran, so "
                      "changes would be lost. Restart the server.");
}

bool sqlite_files_crowded(const SqliteFiles *files) {
    struct statvfs disk;
    return fstatvfs(files->log, &disk) == 0 &&
           (int64_t)(disk.f_bavail * disk.f_frsize) < MIN_FREE_LOGS * size_of(files->log);
}

// Allocates blocks for the file to grow to `size`, without changing its length. False only if the
// disk is full, since not every file system supports this.
static bool hold_room(int file, int64_t size) {
    struct stat status;
    return fstat(file, &status) != 0 || status.st_size >= size ||
           status.st_blocks * S_BLKSIZE >= size ||
           fallocate(file, FALLOC_FL_KEEP_SIZE, status.st_size, size - status.st_size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

void sqlite_files_reserve(const SqliteFiles *files, Db *writer) {
    int64_t size =
        db_scalar(writer, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    if (size <= size_of(files->database))
        return;
    bool held = writer->deletes ? hold_room(files->database, size)
                                : hold_room(files->log, LOG_RESERVE) &&
                                      hold_room(files->database, size + DATABASE_RESERVE);
    db_check(writer, held || sqlite_disk_full(writer->error));
}

bool sqlite_files_empty_log(SqliteFiles *files, Db *writer, FacedError *error) {
    if (is_overwritten(files))
        return ftruncate(files->log, 0) == 0 || sqlite_storage_failed(strerror(errno), error);
    // An open connection keeps to the files that it opened, wherever they are now.
    bool ok = (writer->connection || sqlite_files_in_place(files, error)) &&
              db_begin(writer, NULL, error) && writer->driver->empty_log(writer->connection, error);
    db_finish(writer);
    // The checkpoint has truncated both files, which gave their reserves back to the disk.
    hold_room(files->database, size_of(files->database) + DATABASE_RESERVE);
    int64_t size = LOG_RESERVE;
    while (size > 0 && !hold_room(files->log, size))
        size -= DATABASE_RESERVE;
    return ok;
}

bool sqlite_files_wipe(SqliteFiles *files, FacedError *error) {
    files->wiped = files->wiped || sqlite_wipe_file(files->database);
    return files->wiped || sqlite_storage_failed(strerror(errno), error);
}
