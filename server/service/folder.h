// The data folder.
#pragma once

#include "core/base/error.h"

#include <stddef.h>

// Makes the folder if need be, and keeps other daemons out of it while `*lock` stays open.
bool folder_lock(const char *folder, int *lock, FacedError *error);
// Reads a file's first line, without a byte order mark or the blanks around it. If that fails,
// leaves `line` empty and sets errno.
bool folder_read_line(const char *folder, const char *name, char *line, size_t size);
// Reads admin.key, which is generated on the first start.
bool folder_admin_key(const char *folder, char *key, size_t size, FacedError *error);
