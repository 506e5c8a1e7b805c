// The commands of keys.
#include "server/cli/manage/actions.h"

static bool list_keys(Remote *remote) {
    const char *columns[] = {"id",         "role",       "collection", "group", "metadata",
                             "expires_at", "created_at", "label",      NULL};
    return print_list(remote, (ClientRequest){"GET", .path = {"keys"}}, "keys", columns);
}

static bool create_key(Remote *remote) {
    if (!remote_flag(remote, "role"))
        return faced_fail(&remote->error, FACED_INVALID, "missing_flag",
                          "Say what the key may do with --role identify, enroll or admin.");
    cJSON *key;
    if (!remote_send(remote, (ClientRequest){"POST", .path = {"keys"}}, &key))
        return false;
    bool ok = true;
    if (remote_flag(remote, "json")) {
        ok = terminal_json(key, &remote->error);
    } else {
        terminal_line(stderr, "Created the %s key with id %s. It is shown only this once:",
                      member_text(key, "role"), member_text(key, "id"));
        terminal_line(stdout, "%s", member_text(key, "key"));
    }
    cJSON_Delete(key);
    return ok;
}

static bool revoke_key(Remote *remote) {
    const char *id = remote->arguments[0];
    return send_and_say(remote, (ClientRequest){"DELETE", .path = {"keys", id}},
                        "Revoked the key with id %s.", id);
}

const RemoteCommand key_actions[] = {
    {
        .usage = "keys list",
        .description = "Lists the keys by id. The daemon does not keep the keys themselves.",
        .example = "faced keys list",
        .flags = {JSON_FLAG},
        .run = list_keys,
    },
    {
        .usage = "keys create",
        .description = "Creates a key, and prints it alone on stdout.",
        .example = "faced keys create --role identify --collection staff --label 'front door'",
        .flags =
            {
                {"role", "ROLE", "identify; enroll, which may also add faces; or admin", FLAG_SENT},
                {"collection", "NAME", "confine the key to this collection", FLAG_SENT},
                {"group", "NAME", "confine it to this group of the collection", FLAG_SENT},
                {"metadata", NULL, "let it read the metadata of those whom it names", FLAG_SENT},
                {"expires", "TIME", "at this time, after this day, or in 8h, 7d, ...", FLAG_EXPIRY},
                {"label", "TEXT", "a reminder of what it is for", FLAG_SENT},
                JSON_FLAG,
            },
        .run = create_key,
    },
    {
        .usage = "keys revoke ID",
        .description = "Revokes a key at once. `faced keys list` shows the ids.",
        .example = "faced keys revoke " EXAMPLE_ID,
        .run = revoke_key,
    },
    {0},
};
