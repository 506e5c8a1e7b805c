// The names of a gallery's people, by id. All zeros is empty. Its gallery's lock guards it.
#pragma once

#include "core/base/bytes.h"

typedef struct {
    FacedBuffer entries; // in the order of their ids, with gaps where people were removed
    size_t people;
} NameTable;

// `id` must be above all earlier ones.
bool name_table_add(NameTable *table, int64_t id, const char *name, FacedError *error);
// These two do nothing for someone who is absent.
bool name_table_rename(NameTable *table, int64_t id, const char *name, FacedError *error);
void name_table_remove(NameTable *table, int64_t id);
// NULL if absent.
const char *name_table_find(const NameTable *table, int64_t id);
void name_table_free(NameTable *table);
