// Loops over the index that would be too slow in Python. Face n has the person n.
#include "core/search/index.h"

#include <string.h>

static FacedFaceId face_of(int64_t person) {
    FacedFaceId face = {0};
    memcpy(&face, &person, sizeof person);
    return face;
}

bool add_all(FacedIndex *index, const float *rows, size_t dimensions, int64_t first,
             int64_t count) {
    FacedError error;
    for (int64_t i = 0; i < count; i++)
        if (!faced_index_add(index, face_of(first + i), first + i, rows + i * dimensions, &error))
            return false;
    return true;
}

bool set_group(FacedIndex *index, int64_t group, const int64_t *people, int64_t count) {
    FacedError error;
    for (int64_t i = 0; i < count; i++)
        if (!faced_index_set_groups(index, people[i], &group, 1, &error))
            return false;
    return true;
}

void remove_all(FacedIndex *index, const int64_t *people, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        faced_index_remove_person(index, people[i]);
}
