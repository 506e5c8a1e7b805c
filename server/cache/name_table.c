#include "server/cache/name_table.h"

#include "core/base/common.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    int64_t id;
    CachedPerson *person; // NULL once removed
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
    return entry && entry->person ? entry : NULL;
}

static CachedPerson *copy_person(const PersonSummary *person, FacedError *error) {
    const size_t texts = strlen(person->name) + 1 + strlen(person->display_name) + 1;
    CachedPerson *copy =
        faced_allocate(FACED_MAX(offsetof(CachedPerson, name) + texts, sizeof *copy), error);
    if (copy) {
        copy->expires_at = person->expires_at;
        copy->enabled = person->enabled;
        stpcpy(stpcpy(copy->name, person->name) + 1, person->display_name);
    }
    return copy;
}

static bool is_limited(const CachedPerson *person) {
    return !person->enabled || person->expires_at < TIME_NEVER;
}

static void forget(NameTable *table, Entry *entry) {
    table->limited -= is_limited(entry->person);
    char *name = entry->person->name;
    explicit_bzero(name, strlen(name) + 1 + strlen(cached_display_name(entry->person)));
    free(entry->person);
    entry->person = NULL;
}

bool name_table_add(NameTable *table, const PersonSummary *person, FacedError *error) {
    if (!faced_buffer_reserve(&table->entries, sizeof(Entry), error))
        return false;
    Entry *entry = &entries(table)[entry_count(table)];
    *entry = (Entry){person->id, copy_person(person, error)};
    if (!entry->person)
        return false;
    table->entries.size += sizeof(Entry);
    table->people++;
    table->limited += is_limited(entry->person);
    return true;
}

bool name_table_update(NameTable *table, const PersonSummary *person, FacedError *error) {
    Entry *entry = find(table, person->id);
    if (!entry)
        return true;
    CachedPerson *copy = copy_person(person, error);
    if (!copy)
        return false;
    forget(table, entry);
    entry->person = copy;
    table->limited += is_limited(copy);
    return true;
}

void name_table_remove(NameTable *table, int64_t id) {
    Entry *entry = find(table, id);
    if (!entry)
        return;
    forget(table, entry);
    if (--table->people >= entry_count(table) / 2)
        return;
    // Gaps are closed only when they are half of the table, so that removing many stays linear.
    size_t kept = 0;
    for (size_t i = 0; i < entry_count(table); i++)
        if (entries(table)[i].person)
            entries(table)[kept++] = entries(table)[i];
    table->entries.size = kept * sizeof(Entry);
}

const CachedPerson *name_table_person(const NameTable *table, int64_t id) {
    const Entry *entry = find(table, id);
    return entry ? entry->person : NULL;
}

const char *name_table_find(const NameTable *table, int64_t id) {
    const CachedPerson *person = name_table_person(table, id);
    return person ? person->name : NULL;
}

void name_table_free(NameTable *table) {
    for (size_t i = 0; i < entry_count(table); i++)
        free(entries(table)[i].person);
    faced_buffer_free(&table->entries);
    table->people = table->limited = 0;
}

const char *cached_display_name(const CachedPerson *person) {
    return person->name + strlen(person->name) + 1;
}

const char *cached_bar(const CachedPerson *person) {
    return !person->enabled ? "disabled" : person->expires_at <= time(NULL) ? "expired" : NULL;
}
