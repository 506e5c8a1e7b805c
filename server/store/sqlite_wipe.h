// Keeps deleted data out of the unused parts of SQLite's pages.
#pragma once

#include <stdbool.h>

// A byte of a database's header, and its values with a rollback journal and with a log.
enum { SQLITE_MODE_OFFSET = 18, SQLITE_MODE_JOURNAL = 1, SQLITE_MODE_WAL = 2 };

// Registers, on first use, a VFS that wipes each page as it is written, and returns its
// name. Safe on any thread.
const char *sqlite_wiping_vfs(void);
// Wipes the pages that are in the file already. It may be read meanwhile, but not written. If it
// fails, it sets errno.
bool sqlite_wipe_file(int file);
