// Moves a SQLite data folder's contents to PostgreSQL.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

// Called for each table, once its copy has been read back and found equal.
typedef void (*CopyReport)(const char *table, int64_t rows);

// Copies every row into an empty database, in one transaction. No daemon may be using the folder.
bool store_copy(const char *folder, const char *url, CopyReport report, FacedError *error);
