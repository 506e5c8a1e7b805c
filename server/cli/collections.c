#include "server/cli/remote.h"

static bool list(Remote *remote) {
    static const char *const columns[] = {"name",  "input", "descriptor", "identities",
                                          "faces", "model", NULL};
    return remote_print_list(remote, (ClientRequest){"GET", .path = {"collections"}}, "collections",
                             columns);
}

static bool create(Remote *remote) {
    const char *name = remote->arguments[0];
    ClientRequest request = {"PUT", .path = {"collections", name}, .query = remote->fields};
    if (!remote_call(remote, &request, NULL))
        return false;
    terminal_line(stdout, "The collection %s is ready.", name);
    return true;
}

static bool erase(Remote *remote) {
    const char *name = remote->arguments[0];
    if (!remote_confirm(remote, "collection", name) ||
        !remote_call(remote, &(ClientRequest){"DELETE", .path = {"collections", name}}, NULL))
        return false;
    terminal_line(stdout, "Erased the collection %s.", name);
    return true;
}

static const RemoteCommand list_action = {
    .usage = "collections list",
    .description = "Lists the collections, with how many people and faces each has.",
    .example = "faced collections list",
    .flags = {JSON_FLAG},
    .work = list,
};

static const RemoteCommand create_action = {
    .usage = "collections create NAME",
    .description = "Creates a collection. One that exists with the same settings is no error.",
    .example = "faced collections create kiosk --input crop --false-match-rate 0.001",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags =
        {
            {"input", "KIND", "photo (the default), crop or matrix", "input"},
            {"descriptor", "NAME", "network, gradients or pixels", "descriptor"},
            {"network", "NAME", "the network, for photos", "network"},
            {"size", "ROWSxCOLUMNS", "what faces are resized to, or a matrix's shape", "size"},
            {"normalize", "HOW", "none or mean", "normalize"},
            {"metric", "NAME", "euclidean or cosine", "metric"},
            {"false-match-rate", "SHARE", "of strangers that a search may name",
             "false_match_rate"},
            {"threshold", "DISTANCE", "in place of the calibrated one", "threshold"},
            {"auto-train", "yes|no", "retrain as the gallery changes", "auto_train"},
        },
    .work = create,
};

static const RemoteCommand delete_action = {
    .usage = "collections delete NAME",
    .description = "Erases a collection with its people, faces and keys.",
    .example = "faced collections delete kiosk",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = {YES_FLAG},
    .work = erase,
};

int command_collections(int argc, char **argv) {
    static const RemoteCommand *const actions[] = {&list_action, &create_action, &delete_action,
                                                   NULL};
    return remote_run_action(actions, argc, argv);
}
