#include "core/search/groups.h"

#include <stdlib.h>
#include <string.h>

// The entry's value is the number of ids.
typedef struct {
    FacedEntry entry;
    int64_t *ids;
} Member;

FacedGroups faced_groups_start(void) {
    return (FacedGroups){.groups.entry_size = sizeof(FacedGroup),
                         .memberships.entry_size = sizeof(Member)};
}

static void release_group(void *group) {
    free(((FacedGroup *)group)->faces.words);
}

static void release_member(void *member) {
    free(((Member *)member)->ids);
}

void faced_groups_free(FacedGroups *groups) {
    faced_table_free(&groups->groups, release_group);
    faced_table_free(&groups->memberships, release_member);
}

const FacedGroup *faced_groups_find(const FacedGroups *groups, int64_t group) {
    return faced_table_find(&groups->groups, group);
}

FacedMembership faced_groups_of(const FacedGroups *groups, int64_t person) {
    const Member *member = faced_table_find(&groups->memberships, person);
    return member ? (FacedMembership){member->ids, member->entry.value} : (FacedMembership){0};
}

static FacedGroup *group_at(FacedGroups *groups, FacedMembership of, size_t at) {
    return faced_table_find(&groups->groups, of.ids[at]);
}

static void end_membership(FacedGroups *groups, FacedMembership ended) {
    for (size_t i = 0; i < ended.count; i++) {
        FacedGroup *group = group_at(groups, ended, i);
        if (!--group->members) {
            release_group(group);
            faced_table_remove(&groups->groups, ended.ids[i]);
        }
    }
    free(ended.ids);
}

static int ascending_ids(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool faced_groups_prepare(FacedGroups *groups, int64_t person, const int64_t *ids, size_t count,
                          size_t faces, size_t end, FacedMembership *made, FacedError *error) {
    *made = (FacedMembership){0};
    if (!count)
        return true;
    if (!(made->ids = malloc(count * sizeof *ids)))
        return faced_out_of_memory(error);
    memcpy(made->ids, ids, count * sizeof *ids);
    qsort(made->ids, count, sizeof *ids, ascending_ids);
    bool ok = faced_table_reserve(&groups->memberships, person, error);
    for (size_t i = 0; ok && i < count; i++) {
        const int64_t id = made->ids[i];
        if (made->count && id == made->ids[made->count - 1])
            continue;
        ok = faced_table_reserve(&groups->groups, id, error);
        if (ok) {
            ((FacedGroup *)faced_table_enter(&groups->groups, id))->members++;
            made->ids[made->count++] = id;
        }
    }
    ok = ok && faced_groups_reserve(groups, *made, faces, end, error);
    if (!ok)
        end_membership(groups, *made);
    return ok;
}

void faced_groups_replace(FacedGroups *groups, int64_t person, FacedMembership made) {
    const FacedMembership old = faced_groups_of(groups, person);
    end_membership(groups, old);
    if (made.count) {
        Member *member = faced_table_enter(&groups->memberships, person);
        member->ids = made.ids;
        member->entry.value = (uint32_t)made.count;
    } else if (old.count) {
        faced_table_remove(&groups->memberships, person);
    }
}

bool faced_groups_reserve(FacedGroups *groups, FacedMembership of, size_t faces, size_t end,
                          FacedError *error) {
    for (size_t i = 0; i < of.count; i++)
        if (!faced_bitmap_reserve(&group_at(groups, of, i)->faces, faces, end, error))
            return false;
    return true;
}

void faced_groups_flip_face(FacedGroups *groups, FacedMembership of, size_t position) {
    for (size_t i = 0; i < of.count; i++)
        faced_bitmap_flip(&group_at(groups, of, i)->faces, position);
}

void faced_groups_add_people(FacedGroups *groups, FacedMembership of, int change) {
    for (size_t i = 0; i < of.count; i++)
        group_at(groups, of, i)->people += change;
}
