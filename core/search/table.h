// A hash table from ids to entries of one size. Any number of threads may read at once; a change
// needs the table to itself, and may move its entries.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

// An entry, or the first member of a larger one.
typedef struct __attribute__((packed, aligned(4))) {
    int64_t id;
    uint32_t value : 31, used : 1;
} FacedEntry;

typedef struct {
    char *entries;
    uint32_t count, capacity;
} FacedShard;

// All zeros but for `entry_size` is empty.
typedef struct {
    size_t entry_size, count;
    FacedShard shards[64];
} FacedTable;

// Calls `release`, unless it is NULL, on each entry.
void faced_table_free(FacedTable *table, void (*release)(void *entry));
// NULL if there is none.
void *faced_table_find(const FacedTable *table, int64_t id);
// Makes room, so that the next faced_table_enter() of this id cannot fail.
bool faced_table_reserve(FacedTable *table, int64_t id, FacedError *error);
// Finds the entry, or adds one of zeros.
void *faced_table_enter(FacedTable *table, int64_t id);
// The entry must be there.
void faced_table_remove(FacedTable *table, int64_t id);
