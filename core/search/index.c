// Keeps track of whose faces are where. Each person's faces form a circular list, or ring, and a
// hash table leads from the person into it. So a removal or a merge takes time in proportion to
// that person's faces, whatever the size of the index.
// Each group has a bitmap of its faces' positions, which follows every change.
#include "core/search/index.h"

#include "core/search/groups.h"
#include "core/search/shared_scan.h"

#include <math.h>
#include <stdlib.h>

// The rounding margins in codes.c are proven up to this many dimensions.
enum { MOST_DIMENSIONS = 1 << 20, MOST_FACES = INT32_MAX };

struct FacedIndex {
    FacedStorage storage;
    FacedTable people; // those with a face; the value is the position of any one
    FacedGroups groups;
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
    *index = (FacedIndex){.storage.dimensions = dimensions,
                          .people.entry_size = sizeof(FacedEntry),
                          .groups = faced_groups_start(),
                          .kernel = kernel,
                          .scan = scan};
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
    faced_table_free(&index->people, NULL);
    faced_groups_free(&index->groups);
    free(index);
}

// NULL if they have no faces. The entry is valid until the table next changes.
static FacedEntry *find_person(const FacedIndex *index, int64_t person) {
    return faced_table_find(&index->people, person);
}

static FacedMembership groups_of(const FacedIndex *index, int64_t person) {
    return faced_groups_of(&index->groups, person);
}

// The person must be in the table.
static void forget_person(FacedIndex *index, int64_t person) {
    faced_table_remove(&index->people, person);
    faced_groups_add_people(&index->groups, groups_of(index, person), -1);
}

static FacedRecord *record_at(const FacedIndex *index, size_t position) {
    return faced_storage_record(&index->storage, position);
}

static void link_faces(FacedIndex *index, uint32_t first, uint32_t second) {
    record_at(index, first)->next = second;
    record_at(index, second)->previous = first;
}

static size_t count_faces(const FacedIndex *index, int64_t person) {
    size_t count = 0;
    for (FacedFaceCursor face = {0}; faced_index_next_face(index, person, &face);)
        count++;
    return count;
}

// Adds the person's faces to these groups, or takes them out.
static void flip_faces(FacedIndex *index, int64_t person, FacedMembership groups) {
    for (FacedFaceCursor face = {0}; groups.count && faced_index_next_face(index, person, &face);)
        faced_groups_flip_face(&index->groups, groups, face.position);
}

// Makes room for a person to gain faces, so that attach_ring() cannot fail.
static bool reserve_faces(FacedIndex *index, int64_t person, size_t faces, FacedError *error) {
    return faced_table_reserve(&index->people, person, error) &&
           faced_groups_reserve(&index->groups, groups_of(index, person), faces,
                                index->storage.count + 1, error);
}

// Gives the person the ring of faces that passes through the position `ring`.
static void attach_ring(FacedIndex *index, int64_t person, uint32_t ring) {
    const FacedMembership groups = groups_of(index, person);
    uint32_t position = ring;
    do {
        record_at(index, position)->person = person;
        faced_groups_flip_face(&index->groups, groups, position);
        position = record_at(index, position)->next;
    } while (position != ring);
    const FacedEntry *entry = find_person(index, person);
    if (entry) {
        uint32_t ring_end = record_at(index, ring)->previous;
        link_faces(index, record_at(index, entry->value)->previous, ring);
        link_faces(index, ring_end, entry->value);
    } else {
        ((FacedEntry *)faced_table_enter(&index->people, person))->value = ring;
        faced_groups_add_people(&index->groups, groups, 1);
    }
}

bool faced_index_add(FacedIndex *index, FacedFaceId face, int64_t person, const float *features,
                     FacedError *error) {
    uint32_t position = (uint32_t)index->storage.count;
    if (position == MOST_FACES)
        return faced_fail(error, FACED_TOO_LARGE, "collection_full",
                          "A collection holds at most %d faces. Use another.", MOST_FACES);
    if (!reserve_faces(index, person, 1, error) ||
        !faced_storage_push(&index->storage, features, error))
        return false;
    *record_at(index, position) = (FacedRecord){face, person, position, position};
    attach_ring(index, person, position);
    return true;
}

static void remove_at(FacedIndex *index, uint32_t position) {
    const FacedRecord removed = *record_at(index, position);
    faced_groups_flip_face(&index->groups, groups_of(index, removed.person), position);
    if (removed.next == position) {
        forget_person(index, removed.person);
    } else {
        // A ring keeps its oldest face first, where a deletion in steps finds each one at once.
        FacedEntry *entry = find_person(index, removed.person);
        if (entry->value == position)
            entry->value = removed.next;
        link_faces(index, removed.previous, removed.next);
    }
    // The last face will move into the gap, so whatever leads to it must lead there.
    const uint32_t last = (uint32_t)index->storage.count - 1;
    if (position != last) {
        const FacedRecord moved = *record_at(index, last);
        record_at(index, moved.previous)->next = position;
        record_at(index, moved.next)->previous = position;
        FacedEntry *entry = find_person(index, moved.person);
        if (entry->value == last)
            entry->value = position;
        const FacedMembership groups = groups_of(index, moved.person);
        faced_groups_flip_face(&index->groups, groups, last);
        faced_groups_flip_face(&index->groups, groups, position);
    }
    faced_storage_remove(&index->storage, position);
}

void faced_index_remove_face(FacedIndex *index, FacedFaceId face, int64_t person) {
    const FacedEntry *entry = find_person(index, person);
    if (!entry)
        return;
    uint32_t position = entry->value;
    do {
        const FacedRecord *record = record_at(index, position);
        if (memcmp(&record->face, &face, sizeof face) == 0) {
            remove_at(index, position);
            return;
        }
        position = record->next;
    } while (position != entry->value);
}

void faced_index_remove_person(FacedIndex *index, int64_t person) {
    const FacedEntry *entry;
    while ((entry = find_person(index, person)))
        remove_at(index, entry->value);
    faced_groups_replace(&index->groups, person, (FacedMembership){0});
}

bool faced_index_merge(FacedIndex *index, int64_t from, int64_t into, FacedError *error) {
    if (from == into)
        return true;
    const size_t faces = count_faces(index, from);
    if (faces) {
        if (!reserve_faces(index, into, faces, error))
            return false;
        const uint32_t ring = find_person(index, from)->value;
        flip_faces(index, from, groups_of(index, from));
        forget_person(index, from);
        attach_ring(index, into, ring);
    }
    faced_index_remove_person(index, from);
    return true;
}

bool faced_index_set_groups(FacedIndex *index, int64_t person, const int64_t *groups, size_t count,
                            FacedError *error) {
    const size_t faces = count_faces(index, person);
    FacedMembership old = groups_of(index, person), made;
    if (!faced_groups_prepare(&index->groups, person, groups, count, faces, index->storage.count,
                              &made, error))
        return false;
    if (faces) {
        flip_faces(index, person, old);
        faced_groups_add_people(&index->groups, old, -1);
        flip_faces(index, person, made);
        faced_groups_add_people(&index->groups, made, 1);
    }
    faced_groups_replace(&index->groups, person, made);
    return true;
}

const char *faced_index_kernel(const FacedIndex *index) {
    return index->kernel->name;
}

size_t faced_index_faces(const FacedIndex *index) {
    return index->storage.count;
}

size_t faced_index_people(const FacedIndex *index) {
    return index->people.count;
}

static const FacedGroup *find_group(const FacedIndex *index, int64_t id) {
    static const FacedGroup empty;
    const FacedGroup *group = faced_groups_find(&index->groups, id);
    return group ? group : &empty;
}

size_t faced_index_group_faces(const FacedIndex *index, int64_t group) {
    return group ? find_group(index, group)->faces.count : faced_index_faces(index);
}

size_t faced_index_group_people(const FacedIndex *index, int64_t group) {
    return group ? find_group(index, group)->people : faced_index_people(index);
}

int64_t faced_index_read(const FacedIndex *index, size_t position, float *features) {
    memcpy(features, faced_storage_features(&index->storage, position),
           index->storage.dimensions * sizeof *features);
    return record_at(index, position)->person;
}

bool faced_index_next_face(const FacedIndex *index, int64_t person, FacedFaceCursor *face) {
    const FacedEntry *entry = find_person(index, person);
    if (!entry)
        return false;
    const size_t next = face->features ? record_at(index, face->position)->next : entry->value;
    if (face->features && next == entry->value)
        return false;
    *face = (FacedFaceCursor){record_at(index, next)->face,
                              faced_storage_features(&index->storage, next), next};
    return true;
}

size_t faced_index_search_group(const FacedIndex *index, int64_t group, const float *query,
                                float radius, size_t wanted, FacedNeighbour *neighbours) {
    FacedSearch search = faced_search_start(index->kernel, query, neighbours, wanted);
    search.radius = radius;
    search.among = group ? &find_group(index, group)->faces : NULL;
    if (wanted)
        faced_shared_scan_run(index->scan, &search);
    return search.found;
}

bool faced_index_search(const FacedIndex *index, const float *query, size_t wanted,
                        FacedNeighbour *neighbours, size_t *found, FacedError *error) {
    (void)error;
    *found = faced_index_search_group(index, 0, query, INFINITY, wanted, neighbours);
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
