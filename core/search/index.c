// Keeps track of whose faces are where. Each person's faces form a ring, and a table leads from
// the person into it, so a removal or a merge touches no one else's faces but the gallery's last.
#include "core/search/index.h"

#include "core/search/people.h"
#include "core/search/sweep.h"

#include <stdlib.h>
#include <string.h>

// The rounding margins of the bounds are proven up to this many dimensions.
enum { MOST_DIMENSIONS = 1 << 20, MOST_FACES = INT32_MAX };

struct FacedIndex {
    FacedGallery gallery;
    FacedPeople people;
    const FacedKernel *kernel;
    FacedSweep *sweep;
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
    if (index) {
        *index = (FacedIndex){.gallery.dimensions = dimensions, .kernel = kernel};
        index->sweep = faced_sweep_new(&index->gallery, given.pool, given.busy);
        if (index->sweep)
            return index;
    }
    free(index);
    (void)faced_out_of_memory(error);
    return NULL;
}

void faced_index_free(FacedIndex *index) {
    if (!index)
        return;
    faced_sweep_free(index->sweep);
    faced_gallery_free(&index->gallery);
    faced_people_free(&index->people);
    free(index);
}

const char *faced_index_kernel(const FacedIndex *index) {
    return index->kernel->name;
}

static FacedRecord *record_at(const FacedIndex *index, size_t position) {
    return faced_gallery_record(&index->gallery, position);
}

static void link_faces(FacedIndex *index, uint32_t first, uint32_t second) {
    record_at(index, first)->next = second;
    record_at(index, second)->previous = first;
}

// Gives the person a ring of faces. Room for the person has been reserved.
static void attach_ring(FacedIndex *index, int64_t person, uint32_t ring) {
    const FacedPersonEntry *entry = faced_people_find(&index->people, person);
    if (!entry) {
        faced_people_add(&index->people, person, ring);
        return;
    }
    uint32_t ring_end = record_at(index, ring)->previous;
    link_faces(index, record_at(index, entry->position)->previous, ring);
    link_faces(index, ring_end, entry->position);
}

bool faced_index_add(FacedIndex *index, FacedFaceId face, int64_t person, const float *features,
                     FacedError *error) {
    uint32_t position = (uint32_t)index->gallery.count;
    if (position == MOST_FACES)
        return faced_fail(error, FACED_TOO_LARGE, "collection_full",
                          "A collection holds at most %d faces. Use another.", MOST_FACES);
    if (!faced_people_reserve(&index->people, person, error) ||
        !faced_gallery_push(&index->gallery, features, error))
        return false;
    *record_at(index, position) = (FacedRecord){face, person, position, position};
    attach_ring(index, person, position);
    return true;
}

static void detach_face(FacedIndex *index, uint32_t position) {
    const FacedRecord *record = record_at(index, position);
    if (record->next == position) {
        faced_people_remove(&index->people, record->person);
        return;
    }
    faced_people_find(&index->people, record->person)->position = record->next;
    link_faces(index, record->previous, record->next);
}

// Repoints everything that leads to a face which is about to move.
static void redirect(FacedIndex *index, uint32_t from, uint32_t to) {
    FacedRecord *record = record_at(index, from);
    uint32_t previous = record->previous, next = record->next;
    record_at(index, previous)->next = to;
    record_at(index, next)->previous = to;
    faced_people_find(&index->people, record->person)->position = to;
}

static void remove_at(FacedIndex *index, uint32_t position) {
    uint32_t last = (uint32_t)index->gallery.count - 1;
    detach_face(index, position);
    if (position != last)
        redirect(index, last, position);
    faced_gallery_remove(&index->gallery, position);
}

void faced_index_remove_face(FacedIndex *index, FacedFaceId face, int64_t person) {
    const FacedPersonEntry *entry = faced_people_find(&index->people, person);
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
    const FacedPersonEntry *entry;
    while ((entry = faced_people_find(&index->people, person)))
        remove_at(index, entry->position);
}

bool faced_index_merge(FacedIndex *index, int64_t from, int64_t into, FacedError *error) {
    const FacedPersonEntry *entry = faced_people_find(&index->people, from);
    if (!entry || from == into)
        return true;
    uint32_t ring = entry->position;
    if (!faced_people_reserve(&index->people, into, error))
        return false;
    for (FacedRecord *record = record_at(index, ring); record->person == from;
         record = record_at(index, record->next))
        record->person = into;
    faced_people_remove(&index->people, from);
    attach_ring(index, into, ring);
    return true;
}

size_t faced_index_faces(const FacedIndex *index) {
    return index->gallery.count;
}

size_t faced_index_people(const FacedIndex *index) {
    return index->people.count;
}

int64_t faced_index_read(const FacedIndex *index, size_t position, float *features) {
    memcpy(features, faced_gallery_features(&index->gallery, position),
           index->gallery.dimensions * sizeof *features);
    return record_at(index, position)->person;
}

bool faced_index_search(const FacedIndex *index, const float *query, size_t wanted,
                        FacedNeighbour *neighbours, size_t *found, FacedError *error) {
    (void)error;
    FacedSearch search = {index->kernel, query, FACED_RANKING(neighbours, wanted)};
    if (wanted)
        faced_sweep_search(index->sweep, &search);
    *found = search.ranking.found;
    return true;
}

bool faced_index_next_of(const FacedIndex *index, int64_t person, FacedOwnFace *face) {
    const FacedPersonEntry *entry = faced_people_find(&index->people, person);
    if (!entry)
        return false;
    const size_t next = face->features ? record_at(index, face->position)->next : entry->position;
    if (face->features && next == entry->position)
        return false;
    *face = (FacedOwnFace){record_at(index, next)->face,
                           faced_gallery_features(&index->gallery, next), next};
    return true;
}

bool faced_index_nearest_of(const FacedIndex *index, const float *query, int64_t person,
                            FacedNeighbour *neighbour) {
    FacedRanking ranking = FACED_RANKING(neighbour, 1);
    for (FacedOwnFace face = {0}; faced_index_next_of(index, person, &face);) {
        float distance = faced_distance(query, face.features, index->gallery.dimensions);
        faced_ranking_offer(&ranking, &(FacedNeighbour){face.id, person, distance});
    }
    return ranking.found;
}
