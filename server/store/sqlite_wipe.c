// secure_delete zeroes a row when it is deleted, but not the copy that stays behind when SQLite
// moves a row between pages. That copy lies in the gap between a page's cell pointers and its
// cells, which the file format leaves unused. This layer is SQLite's default one, except that it
// zeroes the gap of each b-tree page on its way into the database file.
#include "server/store/sqlite_wipe.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdint.h>
#include <string.h>

enum {
    PAGE_SIZE = 4096,
    FILE_HEADER_SIZE = 100,
    INDEX_INTERIOR = 2,
    TABLE_INTERIOR = 5,
    INDEX_LEAF = 10,
    TABLE_LEAF = 13,
};

// Other pages start with a page number, whose first byte is 0 or 1 in a file below this size.
static const sqlite3_int64 UNAMBIGUOUS_SIZE = (sqlite3_int64)PAGE_SIZE << 25;

static sqlite3_vfs wiping_vfs, *plain_vfs;
static sqlite3_io_methods wiping_methods;
static const sqlite3_io_methods *plain_methods;
static pthread_mutex_t methods_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t big_endian_16(const uint8_t *bytes) {
    return (size_t)bytes[0] << 8 | bytes[1];
}

static void wipe_gap(uint8_t *page) {
    size_t header_size;
    if (page[0] == INDEX_INTERIOR || page[0] == TABLE_INTERIOR)
        header_size = 12;
    else if (page[0] == INDEX_LEAF || page[0] == TABLE_LEAF)
        header_size = 8;
    else
        return;
    size_t start = header_size + 2 * big_endian_16(page + 3), end = big_endian_16(page + 5);
    if (start < end && end <= PAGE_SIZE)
        memset(page + start, 0, end - start);
}

static int write_wiped(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    sqlite3_int64 file_size;
    if (size != PAGE_SIZE || offset < FILE_HEADER_SIZE || offset % PAGE_SIZE ||
        plain_methods->xFileSize(file, &file_size) != SQLITE_OK ||
        file_size >= UNAMBIGUOUS_SIZE / 2)
        return plain_methods->xWrite(file, data, size, offset);
    uint8_t page[PAGE_SIZE];
    memcpy(page, data, PAGE_SIZE);
    wipe_gap(page);
    return plain_methods->xWrite(file, page, size, offset);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *opened_flags) {
    (void)vfs;
    int result = plain_vfs->xOpen(plain_vfs, path, file, flags, opened_flags);
    if (result != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB))
        return result;
    pthread_mutex_lock(&methods_lock);
    if (!plain_methods) {
        plain_methods = file->pMethods;
        wiping_methods = *plain_methods;
        wiping_methods.xWrite = write_wiped;
    }
    pthread_mutex_unlock(&methods_lock);
    file->pMethods = &wiping_methods;
    return result;
}

static void register_vfs(void) {
    // Otherwise every allocation takes one global lock.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    plain_vfs = sqlite3_vfs_find(NULL);
    if (!plain_vfs)
        return;
    wiping_vfs = *plain_vfs;
    wiping_vfs.zName = "wiping";
    wiping_vfs.xOpen = open_file;
    sqlite3_vfs_register(&wiping_vfs, 0);
}

const char *sqlite_wiping_vfs(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return "wiping";
}
