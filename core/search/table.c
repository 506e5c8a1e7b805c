// The table has linear probing, and deletes by shifting back (Knuth, volume 3, 6.4, algorithm R),
// which leaves no tombstones. Its shards grow one at a time, so no insertion rehashes everything.
#include "core/search/table.h"

#include "core/base/common.h"
#include "core/base/random.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash(int64_t id) {
    return faced_random_next(&(FacedRandom){(uint64_t)id});
}

static size_t shard_of(const FacedTable *table, int64_t id) {
    return (hash(id) >> 32) % FACED_COUNT(table->shards);
}

static FacedEntry *entry_at(const FacedTable *table, const FacedShard *shard, size_t at) {
    return (FacedEntry *)(shard->entries + at * table->entry_size);
}

// The place of the id's entry, or the free one where it belongs.
static size_t place_for(const FacedTable *table, const FacedShard *shard, int64_t id) {
    size_t mask = shard->capacity - 1, at = hash(id) & mask;
    while (entry_at(table, shard, at)->used && entry_at(table, shard, at)->id != id)
        at = (at + 1) & mask;
    return at;
}

static FacedEntry *entry_for(const FacedTable *table, const FacedShard *shard, int64_t id) {
    return entry_at(table, shard, place_for(table, shard, id));
}

void faced_table_free(FacedTable *table, void (*release)(void *entry)) {
    for (size_t i = 0; i < FACED_COUNT(table->shards); i++) {
        const FacedShard *shard = &table->shards[i];
        for (size_t at = 0; release && at < shard->capacity; at++)
            if (entry_at(table, shard, at)->used)
                release(entry_at(table, shard, at));
        free(shard->entries);
    }
}

void *faced_table_find(const FacedTable *table, int64_t id) {
    if (!table->count)
        return NULL;
    const FacedShard *shard = &table->shards[shard_of(table, id)];
    FacedEntry *entry = shard->count ? entry_for(table, shard, id) : NULL;
    return entry && entry->used ? entry : NULL;
}

bool faced_table_reserve(FacedTable *table, int64_t id, FacedError *error) {
    FacedShard *shard = &table->shards[shard_of(table, id)];
    if (shard->count >= shard->capacity / 4 * 3) {
        FacedShard grown = {.count = shard->count, .capacity = FACED_MAX(4, 2 * shard->capacity)};
        grown.entries = calloc(grown.capacity, table->entry_size);
        if (!grown.entries)
            return faced_out_of_memory(error);
        for (size_t at = 0; at < shard->capacity; at++) {
            const FacedEntry *entry = entry_at(table, shard, at);
            if (entry->used)
                memcpy(entry_for(table, &grown, entry->id), entry, table->entry_size);
        }
        free(shard->entries);
        *shard = grown;
    }
    __builtin_prefetch(entry_at(table, shard, hash(id) & (shard->capacity - 1)));
    return true;
}

void *faced_table_enter(FacedTable *table, int64_t id) {
    FacedShard *shard = &table->shards[shard_of(table, id)];
    FacedEntry *entry = entry_for(table, shard, id);
    if (!entry->used) {
        *entry = (FacedEntry){.id = id, .used = true};
        shard->count++;
        table->count++;
    }
    return entry;
}

void faced_table_remove(FacedTable *table, int64_t id) {
    FacedShard *shard = &table->shards[shard_of(table, id)];
    size_t mask = shard->capacity - 1, hole = place_for(table, shard, id);
    for (size_t at = (hole + 1) & mask; entry_at(table, shard, at)->used; at = (at + 1) & mask) {
        const FacedEntry *entry = entry_at(table, shard, at);
        if (((at - hash(entry->id)) & mask) >= ((at - hole) & mask)) {
            memcpy(entry_at(table, shard, hole), entry, table->entry_size);
            hole = at;
        }
    }
    memset(entry_at(table, shard, hole), 0, table->entry_size);
    shard->count--;
    table->count--;
}
