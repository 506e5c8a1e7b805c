// Linear probing, with deletion by shifting back (Knuth, volume 3, 6.4, algorithm R), which
// leaves no tombstones to slow a table that has seen many removals.
#include "core/search/people.h"

#include "core/base/common.h"
#include "core/base/random.h"

#include <stdlib.h>

static uint64_t hash(int64_t person) {
    return faced_random_next(&(FacedRandom){(uint64_t)person});
}

static size_t shard_of(int64_t person) {
    return hash(person) >> (64 - FACED_PEOPLE_SHARD_BITS);
}

static size_t home_of(const FacedPeopleShard *shard, int64_t person) {
    return hash(person) & (shard->capacity - 1);
}

// The person's entry, or the free one where they belong.
static FacedPersonEntry *probe(const FacedPeopleShard *shard, int64_t person) {
    size_t at = home_of(shard, person);
    while (shard->entries[at].used && shard->entries[at].person != person)
        at = (at + 1) & (shard->capacity - 1);
    return &shard->entries[at];
}

static bool grow(FacedPeopleShard *shard, FacedError *error) {
    FacedPeopleShard grown = {.count = shard->count, .capacity = FACED_MAX(4, 2 * shard->capacity)};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < shard->capacity; i++)
        if (shard->entries[i].used)
            *probe(&grown, shard->entries[i].person) = shard->entries[i];
    free(shard->entries);
    *shard = grown;
    return true;
}

void faced_people_free(FacedPeople *people) {
    for (size_t i = 0; i < FACED_COUNT(people->shards); i++)
        free(people->shards[i].entries);
}

FacedPersonEntry *faced_people_find(const FacedPeople *people, int64_t person) {
    const FacedPeopleShard *shard = &people->shards[shard_of(person)];
    if (!shard->count)
        return NULL;
    FacedPersonEntry *entry = probe(shard, person);
    return entry->used ? entry : NULL;
}

bool faced_people_reserve(FacedPeople *people, int64_t person, FacedError *error) {
    FacedPeopleShard *shard = &people->shards[shard_of(person)];
    if (shard->count >= shard->capacity / 4 * 3 && !grow(shard, error))
        return false;
    __builtin_prefetch(&shard->entries[home_of(shard, person)]);
    return true;
}

void faced_people_add(FacedPeople *people, int64_t person, uint32_t position) {
    FacedPeopleShard *shard = &people->shards[shard_of(person)];
    *probe(shard, person) = (FacedPersonEntry){person, position, true};
    shard->count++;
    people->count++;
}

void faced_people_remove(FacedPeople *people, int64_t person) {
    FacedPeopleShard *shard = &people->shards[shard_of(person)];
    size_t mask = shard->capacity - 1;
    size_t hole = (size_t)(probe(shard, person) - shard->entries);
    for (size_t at = (hole + 1) & mask; shard->entries[at].used; at = (at + 1) & mask) {
        size_t displacement = (at - home_of(shard, shard->entries[at].person)) & mask;
        if (displacement >= ((at - hole) & mask)) {
            shard->entries[hole] = shard->entries[at];
            hole = at;
        }
    }
    shard->entries[hole] = (FacedPersonEntry){0};
    shard->count--;
    people->count--;
}
