// Exact nearest-neighbour search by Euclidean distance: the same answers as a plain float scan,
// with ties broken by face id. Any number of threads may use the const calls at once; a change
// needs the index to itself. To follow a search, read codes.c, scan.c and then shared_scan.c.
#pragma once

#include "core/base/pool.h"
#include "core/search/distance.h"

#include <stdint.h>

typedef struct FacedIndex FacedIndex;

// Ordered as by memcmp.
typedef struct {
    uint8_t bytes[16];
} FacedFaceId;

typedef struct {
    FacedFaceId face;
    int64_t person;
    float distance;
} FacedNeighbour;

typedef struct {
    const char *kernel; // a name from a kernel_*.c; NULL for the best that the CPU runs
    FacedPool *pool;    // helps to search a large index, and must outlive it; may be NULL
    // If not NULL, counts the cores that are busy with work that the pool does not know of. A
    // search leaves them alone, since a thread there would hold it up. Must outlive the index.
    const _Atomic int *busy;
} FacedIndexOptions;

// `options` may be NULL. A kernel that is unknown, or that this CPU cannot run, is refused.
FacedIndex *faced_index_new(size_t dimensions, const FacedIndexOptions *options, FacedError *error);
void faced_index_free(FacedIndex *index);
const char *faced_index_kernel(const FacedIndex *index);

// Copies the features, which must be finite. A failure leaves the index as it was.
bool faced_index_add(FacedIndex *index, FacedFaceId face, int64_t person, const float *features,
                     FacedError *error);
// Removing what is absent does nothing.
void faced_index_remove_face(FacedIndex *index, FacedFaceId face, int64_t person);
void faced_index_remove_person(FacedIndex *index, int64_t person);
// Gives all the faces of one person to another, who need have none yet and keeps their own groups.
// The first is removed.
bool faced_index_merge(FacedIndex *index, int64_t from, int64_t into, FacedError *error);
// Replaces a person's groups, which are positive ids in any order. The person need have no face,
// and stays in them until removed. A failure leaves the index as it was.
bool faced_index_set_groups(FacedIndex *index, int64_t person, const int64_t *groups, size_t count,
                            FacedError *error);

size_t faced_index_faces(const FacedIndex *index);
// Counts those with at least one face.
size_t faced_index_people(const FacedIndex *index);
// The same for a group. Here and below, group 0 is everyone, and an unknown group is empty.
size_t faced_index_group_faces(const FacedIndex *index, int64_t group);
size_t faced_index_group_people(const FacedIndex *index, int64_t group);
// Copies the features at `position`, below faced_index_faces(), and returns their person.
int64_t faced_index_read(const FacedIndex *index, size_t position, float *features);

// A cursor over one person's faces. It is valid until the index changes.
typedef struct {
    FacedFaceId id;
    const float *features;
    size_t position;
} FacedFaceCursor;

// Moves `face` on to the person's next, or from all zeros to their first. False after the last.
bool faced_index_next_face(const FacedIndex *index, int64_t person, FacedFaceCursor *face);

// The `wanted` nearest people, best first, each by their nearest face. The query must be finite.
// Takes about 80 KB of stack.
bool faced_index_search(const FacedIndex *index, const float *query, size_t wanted,
                        FacedNeighbour *neighbours, size_t *found, FacedError *error);
// The same among a group's faces that are no further than `radius`. Returns how many it found.
size_t faced_index_search_group(const FacedIndex *index, int64_t group, const float *query,
                                float radius, size_t wanted, FacedNeighbour *neighbours);
// One person's nearest face. False if they have none.
bool faced_index_nearest_of(const FacedIndex *index, const float *query, int64_t person,
                            FacedNeighbour *neighbour);
