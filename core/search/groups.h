// Which groups each person is in, and where each group's faces lie. Any number of threads may read
// at once; a change needs the groups to itself.
#pragma once

#include "core/search/bitmap.h"
#include "core/search/table.h"

// It exists while someone is in it.
typedef struct {
    FacedEntry entry;
    size_t members, people; // all of them, and those with a face
    FacedBitmap faces;
} FacedGroup;

typedef struct {
    FacedTable groups, memberships;
} FacedGroups;

// The groups of one person, in order.
typedef struct {
    int64_t *ids;
    size_t count;
} FacedMembership;

FacedGroups faced_groups_start(void);
void faced_groups_free(FacedGroups *groups);
// NULL if no one is in it. Valid until a membership is made or ended.
const FacedGroup *faced_groups_find(const FacedGroups *groups, int64_t group);
// Borrowed, and valid until the person's is replaced.
FacedMembership faced_groups_of(const FacedGroups *groups, int64_t person);

// Makes a membership that is no one's yet, with room for `faces` faces below `end`, and room for
// the person to take it. Pass it on to faced_groups_replace(). A failure changes nothing.
bool faced_groups_prepare(FacedGroups *groups, int64_t person, const int64_t *ids, size_t count,
                          size_t faces, size_t end, FacedMembership *made, FacedError *error);
// Ends the person's membership, whose faces must have left it. They take `made`, if it has groups.
void faced_groups_replace(FacedGroups *groups, int64_t person, FacedMembership made);

// These act on each group of a membership. Room is as in faced_bitmap_reserve().
bool faced_groups_reserve(FacedGroups *groups, FacedMembership of, size_t faces, size_t end,
                          FacedError *error);
void faced_groups_flip_face(FacedGroups *groups, FacedMembership of, size_t position);
void faced_groups_add_people(FacedGroups *groups, FacedMembership of, int change);
