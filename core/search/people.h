// A hash table from each person to the position of one of their faces. It is split into shards
// that grow one at a time, so that no insertion rehashes everyone. Not thread-safe to change.
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { FACED_PEOPLE_SHARD_BITS = 6 };

typedef struct __attribute__((packed, aligned(4))) {
    int64_t person;
    uint32_t position : 31, used : 1;
} FacedPersonEntry;

typedef struct {
    FacedPersonEntry *entries;
    uint32_t count, capacity;
} FacedPeopleShard;

// All zeros is an empty table.
typedef struct {
    FacedPeopleShard shards[1 << FACED_PEOPLE_SHARD_BITS];
    size_t count;
} FacedPeople;

void faced_people_free(FacedPeople *people);
// NULL if absent. The entry is valid until the table next changes.
FacedPersonEntry *faced_people_find(const FacedPeople *people, int64_t person);
// Makes room, so that adding this person cannot fail.
bool faced_people_reserve(FacedPeople *people, int64_t person, FacedError *error);
// The person must be absent, and have room reserved.
void faced_people_add(FacedPeople *people, int64_t person, uint32_t position);
// The person must be present.
void faced_people_remove(FacedPeople *people, int64_t person);
