// The commands of people and their groups.
#include "server/cli/common/output.h"
#include "server/cli/manage/actions.h"

#include <stdlib.h>
#include <string.h>

static bool list_people(Remote *remote) {
    const char *columns[] = {"name",       "faces",  "created_at",   "enabled",
                             "expires_at", "groups", "display_name", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "identities"}};
    return print_list(remote, request, "identities", columns);
}

static bool show_person(Remote *remote) {
    return print_record(remote, about_person(remote, "GET", NULL));
}

// A group that is misspelt would leave the door open, so it is an error.
static bool remove_groups(cJSON *groups, const char *list, FacedError *error) {
    for (char name[LISTED_NAME_SIZE]; next_name(&list, name);) {
        cJSON *group = groups->child;
        while (group && !(cJSON_IsString(group) && strcmp(group->valuestring, name) == 0))
            group = group->next;
        if (!group)
            return faced_fail(error, FACED_NOT_FOUND, "group_not_found",
                              "They are in no group called \"%s\". Nothing was changed.", name);
        cJSON_Delete(cJSON_DetachItemViaPointer(groups, group));
    }
    return true;
}

static bool set_groups(Remote *remote) {
    const char *all = remote_flag(remote, "groups"), *join = remote_flag(remote, "join"),
               *leave = remote_flag(remote, "leave");
    if (!all && !join && !leave)
        return true;
    cJSON *person = NULL;
    if (!all && !remote_call(remote, about_person(remote, "GET", NULL), &person))
        return false;
    cJSON *groups = all ? cJSON_CreateArray() : cJSON_DetachItemFromObject(person, "groups");
    cJSON_Delete(person);
    FacedError *error = &remote->error;
    return (cJSON_AddItemToObjectCS(remote->body, "groups", groups) ||
            faced_out_of_memory(error)) &&
           add_names(groups, all, error) && remove_groups(groups, leave, error) &&
           add_names(groups, join, error);
}

static bool set_metadata(Remote *remote) {
    char **fields = remote->arguments + 2;
    cJSON *patch = *fields ? cJSON_AddObjectToObject(remote->body, "metadata_patch") : NULL;
    for (; *fields; fields++) {
        const char *sign = strchr(*fields, '=');
        if (!sign || sign == *fields)
            return faced_fail(&remote->error, FACED_INVALID, "invalid_field",
                              "\"%.100s\" is not FIELD=VALUE. Put quotes around a name or a value "
                              "that has spaces.",
                              *fields);
        char *name = strndup(*fields, (size_t)(sign - *fields));
        const bool ok = name && (sign[1] ? cJSON_AddStringToObject(patch, name, sign + 1)
                                         : cJSON_AddNullToObject(patch, name));
        free(name);
        if (!ok)
            return faced_out_of_memory(&remote->error);
    }
    return true;
}

static bool add_person(Remote *remote) {
    return set_metadata(remote) && set_groups(remote) &&
           print_record(remote, about_person(remote, "PUT", NULL));
}

static bool change_person(Remote *remote) {
    if (!set_metadata(remote) || !set_groups(remote))
        return false;
    if (!remote->query_size && !remote->body->child)
        return faced_fail(&remote->error, FACED_INVALID, "missing_flag",
                          "Say what to change. `faced people set --help` lists the fields.");
    return print_record(remote, about_person(remote, "PATCH", NULL));
}

static bool suspend_person(Remote *remote) {
    remote->query[0] = (HttpParameter){"enabled", "false"};
    return send_and_say(remote, about_person(remote, "PATCH", NULL), "Suspended %s.",
                        remote->arguments[1]);
}

static bool resume_person(Remote *remote) {
    remote->query[0] = (HttpParameter){"enabled", "true"};
    return send_and_say(remote, about_person(remote, "PATCH", NULL), "%s is not suspended.",
                        remote->arguments[1]);
}

static bool export_person(Remote *remote) {
    return download(remote, about_person(remote, "GET", "export"), remote->arguments[2],
                    "the export");
}

static bool erase_person(Remote *remote) {
    const char *name = remote->arguments[1];
    return confirm(remote, "person", name) &&
           send_and_say(remote, about_person(remote, "DELETE", NULL), "Erased %s from %s.", name,
                        remote->arguments[0]);
}

static bool list_groups(Remote *remote) {
    const char *columns[] = {"name", "identities", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "groups"}};
    return print_array(remote, request, "groups", columns);
}

// clang-format off
#define PERSON_FLAGS \
    {"display-name", "TEXT", "the name to show; empty for none", FLAG_TEXT}, \
    {"groups", "A,B", "all their groups; empty for none", FLAG_LOCAL}, \
    {"expires", "TIME", "at this time, after this day, in 8h, 7d, ..., or never", FLAG_EXPIRY}, \
    {"enabled", "yes|no", "no suspends them", FLAG_SENT}
// clang-format on

const RemoteCommand people_actions[] = {
    {
        .usage = "people list COLLECTION",
        .description = "Lists a collection's people.",
        .example = "faced people list staff --group london --state active",
        .flags =
            {
                {"search", "TEXT", "only names and display names that hold this, in any case",
                 FLAG_SENT},
                {"group", "NAME", "only this group", FLAG_SENT},
                {"state", "STATE", "only active, disabled or expired people", FLAG_SENT},
                {"sort", "ORDER", "name (the default), display_name, newest or expires_at",
                 FLAG_SENT},
                JSON_FLAG,
            },
        .run = list_people,
    },
    {
        .usage = "people show COLLECTION NAME",
        .description = "Shows a person's record.",
        .example = "faced people show staff alice",
        .flags = {JSON_FLAG},
        .run = show_person,
    },
    {
        .usage = "people create COLLECTION NAME [FIELD=VALUE...]",
        .description =
            "Creates a person without faces, with each FIELD as metadata. One who exists\n"
            "takes the fields that are given.",
        .example = "faced people create staff guest-7 --groups london --expires 8h host=alice",
        .flags = {PERSON_FLAGS, JSON_FLAG},
        .run = add_person,
    },
    {
        .usage = "people set COLLECTION NAME [FIELD=VALUE...]",
        .description =
            "Changes what is given of a person, and keeps the rest. Each FIELD is one field\n"
            "of the metadata, which FIELD= removes.",
        .example = "faced people set staff alice --join paris department=Sales",
        .flags =
            {
                PERSON_FLAGS,
                {"join", "A,B", "add these groups", FLAG_LOCAL},
                {"leave", "A,B", "remove these groups", FLAG_LOCAL},
                {"name", "NAME", "rename them", FLAG_SENT},
                {"merge", NULL, "if someone has that name, make the two one person", FLAG_SENT},
                JSON_FLAG,
            },
        .run = change_person,
    },
    {
        .usage = "people suspend COLLECTION NAME",
        .description = "Keeps a person from being named, and keeps their faces.",
        .example = "faced people suspend staff alice",
        .run = suspend_person,
    },
    {
        .usage = "people resume COLLECTION NAME",
        .description = "Ends a person's suspension. It does not change their expiry.",
        .example = "faced people resume staff alice",
        .run = resume_person,
    },
    {
        .usage = "people export COLLECTION NAME FILE",
        .description = "Saves everything that is held on a person, as JSON. The FILE - is stdout.",
        .example = "faced people export staff alice alice.json",
        .flags = {REPLACE_FLAG},
        .run = export_person,
    },
    {
        .usage = "people delete COLLECTION NAME",
        .description =
            "Erases a person with all their faces. Put -- before a name that starts with a hyphen.",
        .example = "faced people delete staff alice",
        .flags = {YES_FLAG},
        .run = erase_person,
    },
    {
        .usage = "groups COLLECTION",
        .description =
            "Lists the groups that have members. `faced people set` changes who is in them.",
        .example = "faced groups staff",
        .flags = {JSON_FLAG},
        .run = list_groups,
    },
    {0},
};
