// The groups that people belong to. A group is only a name, which exists while someone has it.
// Safe on any thread.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

enum { GROUP_NAME_SIZE = 64 + 1, MAX_GROUPS = 64 };

// In NFC. Empty stands for everyone.
typedef struct {
    char text[GROUP_NAME_SIZE];
} GroupName;

// One person's groups as they are stored: each name between two line feeds, or empty for none.
typedef struct {
    char text[MAX_GROUPS * GROUP_NAME_SIZE + 2];
} GroupList;

bool group_name_parse(const char *text, GroupName *name, FacedError *error);
// What a gallery's index knows the group by: 63 bits of a hash of its name, or 0 for everyone.
int64_t group_id(const GroupName *name);

// Adding a group twice, or the empty name, changes nothing.
bool group_list_add(GroupList *list, const GroupName *name, FacedError *error);
// Takes the first name off the text of a list. False if there is none.
bool group_list_next(const char **list, GroupName *name);
// Everyone is in the group with the empty name.
bool group_list_has(const char *list, const GroupName *name);
