// Keeps track of whose faces are where. Each person's faces form a circular list, or ring, and a
// hash table leads from the person into it. So a removal or a merge takes time in proportion to
// that person's faces, whatever the size of the index.
//
// The table has linear probing, and deletes by shifting back (Knuth, volume 3, 6.4, algorithm R),
// which leaves no tombstones. Its shards grow one at a time, so no insertion rehashes everyone.
#include "core/search/index.h"

#include "core/base/random.h"
#include "core/search/shared_scan.h"

#include <stdlib.h>

// The rounding margins in codes.c are proven up to this many dimensions.
enum { MOST_DIMENSIONS = 1 << 20, MOST_FACES = INT32_MAX, SHARD_BITS = 6 };

typedef struct __attribute__((packed, aligned(4))) {
    int64_t person;
    uint32_t position : 31, used : 1; // of any one of their faces
} Entry;

typedef struct {
    Entry *entries;
    uint32_t count, capacity;
} Shard;

struct FacedIndex {
    FacedStorage storage;
    Shard shards[1 << SHARD_BITS];
    size_t people;
    const FacedKernel *kernel;
    FacedSharedScan *scan; // a pointer, since searches change it through a const index
};

FacedIndex *faced_index_new(size_t dimensions, const FacedIndexOptions *options,
                            FacedError *error) {
    if (dimensions < 1 || dimensions > MOST_DIMENSIONS) {
        faced_error_set(error, FACED_INVALID, "invalid_dimensions",
                        "Features of %zu numbers cannot be searched. Use 1 to %d.", dimensions,
                        MOST_DIMENSIONS);
        return NULL;
    }
    const FacedIndexOptions given = options ? *options : (FacedIndexOptions){0};
    const FacedKernel *kernel = faced_kernel_choose(given.kernel, error);
    if (!kernel)
        return NULL;
    FacedIndex *index = malloc(sizeof *index);
    FacedSharedScan *scan = index ? malloc(sizeof *scan) : NULL;
    if (!scan) {
        free(index);
        (void)faced_out_of_memory(error);
        return NULL;
    }
    *index = (FacedIndex){.storage.dimensions = dimensions, .kernel = kernel, .scan = scan};
    *scan = (FacedSharedScan){&index->storage, given.pool, given.busy,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    return index;
}

void faced_index_free(FacedIndex *index) {
    if (!index)
        return;
    pthread_mutex_destroy(&index->scan->lock);
    free(index->scan);
    faced_storage_free(&index->storage);
    for (size_t i = 0; i < FACED_COUNT(index->shards); i++)
        free(index->shards[i].entries);
    free(index);
}

static uint64_t hash(int64_t person) {
    return faced_random_next(&(FacedRandom){(uint64_t)person});
}

static size_t shard_of(int64_t person) {
    return hash(person) >> (64 - SHARD_BITS);
}

// The person's entry, or the free one where they belong.
static Entry *entry_for(const Shard *shard, int64_t person) {
    size_t mask = shard->capacity - 1, at = hash(person) & mask;
    while (shard->entries[at].used && shard->entries[at].person != person)
        at = (at + 1) & mask;
    return &shard->entries[at];
}

// NULL if they have no faces. The entry is valid until the table next changes.
static Entry *find_person(const FacedIndex *index, int64_t person) {
    const Shard *shard = &index->shards[shard_of(person)];
    Entry *entry = shard->count ? entry_for(shard, person) : NULL;
    return entry && entry->used ? entry : NULL;
}

// Makes room in the table, so that attach_ring() cannot fail.
static bool reserve_person(FacedIndex *index, int64_t person, FacedError *error) {
    Shard *shard = &index->shards[shard_of(person)];
    if (shard->count >= shard->capacity / 4 * 3) {
        Shard grown = {.count = shard->count, .capacity = FACED_MAX(4, 2 * shard->capacity)};
        grown.entries = calloc(grown.capacity, sizeof *grown.entries);
        if (!grown.entries)
            return faced_out_of_memory(error);
        for (size_t i = 0; i < shard->capacity; i++)
            if (shard->entries[i].used)
                *entry_for(&grown, shard->entries[i].person) = shard->entries[i];
        free(shard->entries);
        *shard = grown;
    }
    __builtin_prefetch(&shard->entries[hash(person) & (shard->capacity - 1)]);
    return true;
}

// The person must be in the table.
static void forget_person(FacedIndex *index, int64_t person) {
    Shard *shard = &index->shards[shard_of(person)];
    size_t mask = shard->capacity - 1, hole = (size_t)(entry_for(shard, person) - shard->entries);
    for (size_t at = (hole + 1) & mask; shard->entries[at].used; at = (at + 1) & mask) {
        size_t displacement = (at - hash(shard->entries[at].person)) & mask;
        if (displacement >= ((at - hole) & mask)) {
            shard->entries[hole] = shard->entries[at];
            hole = at;
        }
    }
    shard->entries[hole] = (Entry){0};
    shard->count--;
    index->people--;
}

static FacedRecord *record_at(const FacedIndex *index, size_t position) {
    return faced_storage_record(&index->storage, position);
}

static void link_faces(FacedIndex *index, uint32_t first, uint32_t second) {
    record_at(index, first)->next = second;
    record_at(index, second)->previous = first;
}

// Gives the person the ring of faces that passes through the position `ring`.
static void attach_ring(FacedIndex *index, int64_t person, uint32_t ring) {
    Shard *shard = &index->shards[shard_of(person)];
    Entry *entry = entry_for(shard, person);
    if (entry->used) {
        uint32_t ring_end = record_at(index, ring)->previous;
        link_faces(index, record_at(index, entry->position)->previous, ring);
        link_faces(index, ring_end, entry->position);
    } else {
        *entry = (Entry){person, ring, true};
        shard->count++;
        index->people++;
    }
}

bool faced_index_add(FacedIndex *index, FacedFaceId face, int64_t person, const float *features,
                     FacedError *error) {
    uint32_t position = (uint32_t)index->storage.count;
    if (position == MOST_FACES)
        return faced_fail(error, FACED_TOO_LARGE, "collection_full",
                          "A collection holds at most %d faces. Use another.", MOST_FACES);
    if (!reserve_person(index, person, error) ||
        !faced_storage_push(&index->storage, features, error))
        return false;
    *record_at(index, position) = (FacedRecord){face, person, position, position};
    attach_ring(index, person, position);
    return true;
}

static void remove_at(FacedIndex *index, uint32_t position) {
    const FacedRecord removed = *record_at(index, position);
    if (removed.next == position) {
        forget_person(index, removed.person);
    } else {
        // A ring keeps its oldest face first, where a deletion in steps finds each one at once.
        Entry *entry = find_person(index, removed.person);
        if (entry->position == position)
            entry->position = removed.next;
        link_faces(index, removed.previous, removed.next);
    }
    // The last face will move into the gap, so whatever leads to it must lead there.
    const uint32_t last = (uint32_t)index->storage.count - 1;
    if (position != last) {
        const FacedRecord moved = *record_at(index, last);
        record_at(index, moved.previous)->next = position;
        record_at(index, moved.next)->previous = position;
        Entry *entry = find_person(index, moved.person);
        if (entry->position == last)
            entry->position = position;
    }
    faced_storage_remove(&index->storage, position);
}

void faced_index_remove_face(FacedIndex *index, FacedFaceId face, int64_t person) {
    const Entry *entry = find_person(index, person);
    if (!entry)
        return;
    uint32_t position = entry->position;
    do {
        const FacedRecord *record = record_at(index, position);
        if (memcmp(&record->face, &face, sizeof face) == 0) {
            remove_at(index, position);
            return;
        }
        position = record->next;
    } while (position != entry->position);
}

void faced_index_remove_person(FacedIndex *index, int64_t person) {
    const Entry *entry;
    while ((entry = find_person(index, person)))
        remove_at(index, entry->position);
}

bool faced_index_merge(FacedIndex *index, int64_t from, int64_t into, FacedError *error) {
    const Entry *entry = find_person(index, from);
    if (!entry || from == into)
        return true;
    uint32_t ring = entry->position;
    if (!reserve_person(index, into, error))
        return false;
    for (FacedRecord *record = record_at(index, ring); record->person == from;
         record = record_at(index, record->next))
        record->person = into;
    forget_person(index, from);
    attach_ring(index, into, ring);
    return true;
}

const char *faced_index_kernel(const FacedIndex *index) {
    return index->kernel->name;
}

size_t faced_index_faces(const FacedIndex *index) {
    return index->storage.count;
}

size_t faced_index_people(const FacedIndex *index) {
    return index->people;
}

int64_t faced_index_read(const FacedIndex *index, size_t position, float *features) {
    memcpy(features, faced_storage_features(&index->storage, position),
           index->storage.dimensions * sizeof *features);
    return record_at(index, position)->person;
}

bool faced_index_next_face(const FacedIndex *index, int64_t person, FacedFaceCursor *face) {
    const Entry *entry = find_person(index, person);
    if (!entry)
        return false;
    const size_t next = face->features ? record_at(index, face->position)->next : entry->position;
    if (face->features && next == entry->position)
        return false;
    *face = (FacedFaceCursor){record_at(index, next)->face,
                              faced_storage_features(&index->storage, next), next};
    return true;
}

bool faced_index_search(const FacedIndex *index, const float *query, size_t wanted,
                        FacedNeighbour *neighbours, size_t *found, FacedError *error) {
    (void)error;
    FacedSearch search = faced_search_start(index->kernel, query, neighbours, wanted);
    if (wanted)
        faced_shared_scan_run(index->scan, &search);
    *found = search.found;
    return true;
}

bool faced_index_nearest_of(const FacedIndex *index, const float *query, int64_t person,
                            FacedNeighbour *neighbour) {
    FacedSearch search = faced_search_start(index->kernel, query, neighbour, 1);
    for (FacedFaceCursor face = {0}; faced_index_next_face(index, person, &face);) {
        float distance = faced_distance(query, face.features, index->storage.dimensions);
        faced_search_consider(&search, &(FacedNeighbour){face.id, person, distance});
    }
    return search.found;
}
