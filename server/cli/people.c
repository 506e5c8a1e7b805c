#include "server/cli/remote.h"

static bool list(Remote *remote) {
    static const char *const columns[] = {"name", "faces", "created_at", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "identities"}};
    return remote_print_list(remote, request, "identities", columns);
}

static bool erase(Remote *remote) {
    const char *collection = remote->arguments[0], *name = remote->arguments[1];
    ClientRequest request = {"DELETE", .path = {"collections", collection, "identities", name}};
    if (!remote_confirm(remote, "person", name) || !remote_call(remote, &request, NULL))
        return false;
    terminal_line(stdout, "Erased %s from %s.", name, collection);
    return true;
}

static const RemoteCommand list_action = {
    .usage = "people list COLLECTION",
    .description = "Lists a collection's people by name.",
    .example = "faced people list staff --search ali",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = {{"search", "TEXT", "only names that hold this, in any case", "search"}, JSON_FLAG},
    .work = list,
};

static const RemoteCommand delete_action = {
    .usage = "people delete COLLECTION NAME",
    .description =
        "Erases a person with all their faces. Put -- before a name that starts with a hyphen.",
    .example = "faced people delete staff alice",
    .min_arguments = 2,
    .max_arguments = 2,
    .flags = {YES_FLAG},
    .work = erase,
};

int command_people(int argc, char **argv) {
    static const RemoteCommand *const actions[] = {&list_action, &delete_action, NULL};
    return remote_run_action(actions, argc, argv);
}
