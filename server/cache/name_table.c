#include "server/cache/name_table.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t id;
    char *name; // NULL once removed
} Entry;

static Entry *entries(const NameTable *table) {
    return (Entry *)table->entries.data;
}

static size_t entry_count(const NameTable *table) {
    return table->entries.size / sizeof(Entry);
}

static int compare_id(const void *id, const void *entry) {
    int64_t wanted = *(const int64_t *)id, other = ((const Entry *)entry)->id;
    return (wanted > other) - (wanted < other);
}

static Entry *find(const NameTable *table, int64_t id) {
    if (!table->people)
        return NULL;
    Entry *entry = bsearch(&id, entries(table), entry_count(table), sizeof(Entry), compare_id);
    return entry && entry->name ? entry : NULL;
}

static void forget_name(Entry *entry) {
    explicit_bzero(entry->name, strlen(entry->name));
    free(entry->name);
    entry->name = NULL;
}

bool name_table_add(NameTable *table, int64_t id, const char *name, FacedError *error) {
    if (!faced_buffer_reserve(&table->entries, sizeof(Entry), error))
        return false;
    Entry *entry = &entries(table)[entry_count(table)];
    *entry = (Entry){id, strdup(name)};
    if (!entry->name)
        return faced_out_of_memory(error);
    table->entries.size += sizeof(Entry);
    table->people++;
    return true;
}

bool name_table_rename(NameTable *table, int64_t id, const char *name, FacedError *error) {
    Entry *entry = find(table, id);
    if (!entry)
        return true;
    char *copy = strdup(name);
    if (!copy)
        return faced_out_of_memory(error);
    forget_name(entry);
    entry->name = copy;
    return true;
}

void name_table_remove(NameTable *table, int64_t id) {
    Entry *entry = find(table, id);
    if (!entry)
        return;
    forget_name(entry);
    if (--table->people >= entry_count(table) / 2)
        return;
    // Gaps are closed only when they are half of the table, so that removing many stays linear.
    size_t kept = 0;
    for (size_t i = 0; i < entry_count(table); i++)
        if (entries(table)[i].name)
            entries(table)[kept++] = entries(table)[i];
    table->entries.size = kept * sizeof(Entry);
}

const char *name_table_find(const NameTable *table, int64_t id) {
    const Entry *entry = find(table, id);
    return entry ? entry->name : NULL;
}

void name_table_free(NameTable *table) {
    for (size_t i = 0; i < entry_count(table); i++)
        free(entries(table)[i].name);
    faced_buffer_free(&table->entries);
    table->people = 0;
}
