// secure_delete zeroes a row when it is deleted, but not the copy that stays behind when SQLite
// moves a row between pages. That copy lies in a part of a b-tree page that the file format
// (sqlite.org/fileformat2.html) leaves unused. This file provides a VFS, SQLite's layer for file
// access, that zeroes those parts of each page on its way into the database file.
#include "server/store/sqlite_wipe.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_HEADER_SIZE = 100,
    MAX_PAGE_SIZE = 65536,
    LOCK_OFFSET = 1 << 30, // the page that holds this byte is never used
    POINTER_SIZE = 5,
    FREEBLOCK_HEADER_SIZE = 4,
    // A b-tree page is known by its first byte, one of the four below. Overflow and free-list pages
    // start with a page number, whose first byte is 0 or 1 up to twice this many pages.
    MAX_PAGES = 1 << 24,
    INDEX_INTERIOR = 2,
    TABLE_INTERIOR = 5,
    INDEX_LEAF = 10,
    TABLE_LEAF = 13,
};

typedef struct {
    int64_t page_size; // 0 if pages cannot be told apart
    int64_t usable_size;
    bool has_pointer_maps;
} Layout;

static sqlite3_vfs wiping_vfs, *plain_vfs;
static sqlite3_io_methods wiping_methods;
static const sqlite3_io_methods *plain_methods;
static pthread_mutex_t methods_lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t big_endian_16(const uint8_t *bytes) {
    return bytes[0] << 8 | bytes[1];
}

// Only in WAL mode is the header written before the pages that it describes. The other files that
// pass through here are backups, which are wiped once they are restored.
static Layout read_layout(const uint8_t header[FILE_HEADER_SIZE], int64_t file_size) {
    int64_t size = big_endian_16(header + 16) == 1 ? MAX_PAGE_SIZE : big_endian_16(header + 16);
    if (header[SQLITE_MODE_OFFSET] != SQLITE_MODE_WAL || file_size >= size * MAX_PAGES)
        return (Layout){0};
    return (Layout){size, size - header[20],
                    big_endian_16(header + 52) || big_endian_16(header + 54)};
}

// With auto_vacuum, pointer maps lie at regular intervals. They can start like a b-tree page.
static bool is_pointer_map(const Layout *layout, int64_t number) {
    int64_t period = layout->usable_size / POINTER_SIZE + 1;
    int64_t map = (number - 2) / period * period + 2;
    return layout->has_pointer_maps && number == map + (map == LOCK_OFFSET / layout->page_size + 1);
}

// True if it changed anything.
static bool zero(const Layout *layout, uint8_t *page, int64_t start, int64_t end) {
    static const uint8_t zeros[MAX_PAGE_SIZE];
    if (start >= end || end > layout->usable_size || memcmp(page + start, zeros, end - start) == 0)
        return false;
    memset(page + start, 0, end - start);
    return true;
}

// Zeroes the gap between the cell pointers and the cells, and the free blocks among the cells.
static bool wipe_page(const Layout *layout, uint8_t *page, int64_t offset) {
    bool interior = page[0] == INDEX_INTERIOR || page[0] == TABLE_INTERIOR;
    bool leaf = page[0] == INDEX_LEAF || page[0] == TABLE_LEAF;
    if (!(interior || leaf) || is_pointer_map(layout, offset / layout->page_size + 1))
        return false;
    int64_t end = big_endian_16(page + 5) ? big_endian_16(page + 5) : MAX_PAGE_SIZE;
    bool changed = zero(layout, page, (leaf ? 8 : 12) + 2 * big_endian_16(page + 3), end);
    for (int64_t block = big_endian_16(page + 1);
         block >= end && block + FREEBLOCK_HEADER_SIZE <= layout->usable_size;
         block = big_endian_16(page + block)) {
        changed |= zero(layout, page, block + FREEBLOCK_HEADER_SIZE,
                        block + big_endian_16(page + block + 2));
        end = block + FREEBLOCK_HEADER_SIZE;
    }
    return changed;
}

// No byte that SQLite reads is changed, so a torn write does no harm.
bool sqlite_wipe_file(int file) {
    uint8_t page[MAX_PAGE_SIZE] = {0};
    struct stat status;
    if (fstat(file, &status) != 0 || pread(file, page, FILE_HEADER_SIZE, 0) < 0)
        return false;
    Layout layout = read_layout(page, status.st_size);
    int64_t size = layout.page_size;
    for (int64_t offset = size; size && offset + size <= status.st_size; offset += size)
        if (pread(file, page, size, offset) != size ||
            (wipe_page(&layout, page, offset) && pwrite(file, page, size, offset) != size))
            return false;
    return fdatasync(file) == 0;
}

static int write_wiped(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    uint8_t header[FILE_HEADER_SIZE] = {0}, page[MAX_PAGE_SIZE];
    sqlite3_int64 file_size;
    int result = plain_methods->xFileSize(file, &file_size);
    if (result == SQLITE_OK)
        result = plain_methods->xRead(file, header, sizeof header, 0);
    // A short read, as of a new file, is filled up with zeros.
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)
        return result;
    Layout layout = read_layout(header, file_size);
    if (!layout.page_size || size != layout.page_size || offset == 0)
        return plain_methods->xWrite(file, data, size, offset);
    memcpy(page, data, size);
    wipe_page(&layout, page, offset);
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
