#include "server/cli/remote.h"

static bool list(Remote *remote) {
    static const char *const columns[] = {"id", "role", "collection", "created_at", "label", NULL};
    return remote_print_list(remote, (ClientRequest){"GET", .path = {"keys"}}, "keys", columns);
}

static bool create(Remote *remote) {
    if (!remote_flag(remote, "role"))
        return faced_fail(&remote->error, FACED_INVALID, "missing_flag",
                          "Say what the key may do with --role identify, enroll or admin.");
    cJSON *key;
    if (!remote_call(remote, &(ClientRequest){"POST", .path = {"keys"}, .query = remote->fields},
                     &key))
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
    if (!remote_call(remote, &(ClientRequest){"DELETE", .path = {"keys", id}}, NULL))
        return false;
    terminal_line(stdout, "Revoked the key with id %s.", id);
    return true;
}

static const RemoteCommand list_action = {
    .usage = "keys list",
    .description = "Lists the keys by id. The daemon does not keep the keys themselves.",
    .example = "faced keys list",
    .flags = {JSON_FLAG},
    .work = list,
};

static const RemoteCommand create_action = {
    .usage = "keys create",
    .description = "Creates a key, and prints it alone on stdout.",
    .example = "faced keys create --role identify --collection staff --label 'front door'",
    .flags =
        {
            {"role", "ROLE", "identify; enroll, which may also add faces; or admin", "role"},
            {"collection", "NAME", "confine the key to this collection", "collection"},
            {"label", "TEXT", "a reminder of what it is for", "label"},
            JSON_FLAG,
        },
    .work = create,
};

static const RemoteCommand revoke_action = {
    .usage = "keys revoke ID",
    .description = "Revokes a key at once. `faced keys list` shows the ids.",
    .example = "faced keys revoke 0b7f6c1e-5a52-4d0c-9d3b-6f1f0c2a8e44",
    .min_arguments = 1,
    .max_arguments = 1,
    .work = revoke_key,
};

int command_keys(int argc, char **argv) {
    static const RemoteCommand *const actions[] = {&list_action, &create_action, &revoke_action,
                                                   NULL};
    return remote_run_action(actions, argc, argv);
}
