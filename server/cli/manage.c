// The small commands that list, create and delete: collections, people, conflicts and keys.
#include "server/cli/commands.h"
#include "server/cli/common/remote.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Gathers the array `name` from every page, and prints it as JSON or as a table of `columns`.
static bool print_list(Remote *remote, ClientRequest request, const char *name,
                       const char *const *columns) {
    request.query = remote->query;
    remote->query[remote->query_size] = (HttpParameter){"limit", "1000"};
    HttpParameter *cursor = &remote->query[remote->query_size + 1];
    cJSON *items = cJSON_CreateArray(), *page = NULL;
    bool ok = items || faced_out_of_memory(&remote->error);
    for (bool more = ok; more; more = cursor->value) {
        cJSON *previous = page; // which holds the cursor
        ok = remote_call(remote, request, &page);
        cJSON_Delete(previous);
        for (cJSON *item; (item = cJSON_DetachItemFromArray(member(page, name), 0));)
            cJSON_AddItemToArray(items, item);
        *cursor = (HttpParameter){"cursor", cJSON_GetStringValue(member(page, "next_cursor"))};
    }
    if (ok && remote_flag(remote, "json"))
        ok = terminal_json(items, &remote->error);
    else if (ok)
        terminal_table(items, columns);
    cJSON_Delete(page);
    cJSON_Delete(items);
    return ok;
}

// Asks before something is erased, unless --yes was given.
static bool confirm(Remote *remote, const char *kind, const char *name) {
    if (remote_flag(remote, "yes"))
        return true;
    if (!isatty(STDIN_FILENO))
        return faced_fail(&remote->error, FACED_INVALID, "unconfirmed",
                          "This erases the %s for good. Add --yes to go ahead.", kind);
    terminal_line(stderr, "This erases the %s \"%s\" and every face with it, for good.", kind,
                  name);
    fputs("Go ahead? [y/N] ", stderr);
    char answer[100];
    return (fgets(answer, sizeof answer, stdin) && tolower((unsigned char)*answer) == 'y') ||
           faced_fail(&remote->error, FACED_CONFLICT, "unconfirmed", "Kept the %s.", kind);
}

static bool list_collections(Remote *remote) {
    const char *columns[] = {"name", "input", "descriptor", "identities", "faces", "model", NULL};
    ClientRequest request = {"GET", .path = {"collections"}};
    return print_list(remote, request, "collections", columns);
}

static bool create_collection(Remote *remote) {
    const char *name = remote->arguments[0];
    ClientRequest request = {"PUT", .path = {"collections", name}, .query = remote->query};
    if (!remote_call(remote, request, NULL))
        return false;
    terminal_line(stdout, "The collection %s is ready.", name);
    return true;
}

static bool erase_collection(Remote *remote) {
    const char *name = remote->arguments[0];
    ClientRequest request = {"DELETE", .path = {"collections", name}};
    if (!confirm(remote, "collection", name) || !remote_call(remote, request, NULL))
        return false;
    terminal_line(stdout, "Erased the collection %s.", name);
    return true;
}

static bool list_people(Remote *remote) {
    const char *columns[] = {"name", "faces", "created_at", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "identities"}};
    return print_list(remote, request, "identities", columns);
}

static bool erase_person(Remote *remote) {
    const char *collection = remote->arguments[0], *name = remote->arguments[1];
    ClientRequest request = {"DELETE", .path = {"collections", collection, "identities", name}};
    if (!confirm(remote, "person", name) || !remote_call(remote, request, NULL))
        return false;
    terminal_line(stdout, "Erased %s from %s.", name, collection);
    return true;
}

static bool list_conflicts(Remote *remote) {
    const char *columns[] = {"kind", "identity", "face", "other_identity", "message", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "conflicts"}};
    return print_list(remote, request, "conflicts", columns);
}

static bool list_keys(Remote *remote) {
    const char *columns[] = {"id", "role", "collection", "created_at", "label", NULL};
    return print_list(remote, (ClientRequest){"GET", .path = {"keys"}}, "keys", columns);
}

static bool create_key(Remote *remote) {
    if (!remote_flag(remote, "role"))
        return faced_fail(&remote->error, FACED_INVALID, "missing_flag",
                          "Say what the key may do with --role identify, enroll or admin.");
    cJSON *key;
    if (!remote_call(remote, (ClientRequest){"POST", .path = {"keys"}, .query = remote->query},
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
    if (!remote_call(remote, (ClientRequest){"DELETE", .path = {"keys", id}}, NULL))
        return false;
    terminal_line(stdout, "Revoked the key with id %s.", id);
    return true;
}

static const RemoteCommand actions[] = {
    {
        .usage = "collections list",
        .description = "Lists the collections, with how many people and faces each has.",
        .example = "faced collections list",
        .flags = {JSON_FLAG},
        .run = list_collections,
    },
    {
        .usage = "collections create NAME",
        .description = "Creates a collection. One that exists with the same settings is no error.",
        .example = "faced collections create kiosk --input crop --false-match-rate 0.001",
        .flags =
            {
                {"input", "KIND", "photo (the default), crop or matrix", FLAG_SENT},
                {"descriptor", "NAME", "network, gradients or pixels", FLAG_SENT},
                {"network", "NAME", "the network, for photos", FLAG_SENT},
                {"size", "ROWSxCOLUMNS", "what faces are resized to, or a matrix's shape",
                 FLAG_SENT},
                {"normalize", "HOW", "none or mean", FLAG_SENT},
                {"metric", "NAME", "euclidean or cosine", FLAG_SENT},
                {"false-match-rate", "SHARE", "of strangers that a search may name", FLAG_SENT},
                {"threshold", "DISTANCE", "in place of the calibrated one", FLAG_SENT},
                {"auto-train", "yes|no", "retrain as the gallery changes", FLAG_SENT},
            },
        .run = create_collection,
    },
    {
        .usage = "collections delete NAME",
        .description = "Erases a collection with its people, faces and keys.",
        .example = "faced collections delete kiosk",
        .flags = {{"yes", NULL, "do not ask first", FLAG_LOCAL}},
        .run = erase_collection,
    },
    {
        .usage = "people list COLLECTION",
        .description = "Lists a collection's people by name.",
        .example = "faced people list staff --search ali",
        .flags = {{"search", "TEXT", "only names that hold this, in any case", FLAG_SENT},
                  JSON_FLAG},
        .run = list_people,
    },
    {
        .usage = "people delete COLLECTION NAME",
        .description =
            "Erases a person with all their faces. Put -- before a name that starts with a hyphen.",
        .example = "faced people delete staff alice",
        .flags = {{"yes", NULL, "do not ask first", FLAG_LOCAL}},
        .run = erase_person,
    },
    {
        .usage = "conflicts COLLECTION",
        .description =
            "Lists the stored faces that enrolment would refuse, and names that are probably one\n"
            "person. The web console shows them with their pictures, and can settle them.",
        .example = "faced conflicts staff",
        .flags = {JSON_FLAG},
        .run = list_conflicts,
    },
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
                {"label", "TEXT", "a reminder of what it is for", FLAG_SENT},
                JSON_FLAG,
            },
        .run = create_key,
    },
    {
        .usage = "keys revoke ID",
        .description = "Revokes a key at once. `faced keys list` shows the ids.",
        .example = "faced keys revoke 0b7f6c1e-5a52-4d0c-9d3b-6f1f0c2a8e44",
        .run = revoke_key,
    },
    {0},
};

// What follows `word` in `usage`, or NULL if that does not begin with the whole word.
static const char *after_word(const char *usage, const char *word) {
    size_t length = strcspn(usage, " ");
    if (strlen(word) != length || strncmp(usage, word, length) != 0)
        return NULL;
    return usage + length + (usage[length] == ' ');
}

int command_manage(int argc, char **argv) {
    const char *verb = argc > 1 ? argv[1] : "";
    for (const RemoteCommand *action = actions; action->usage; action++) {
        const char *rest = after_word(action->usage, argv[0]);
        if (rest && isupper(*rest)) // it has no verb, as in "conflicts COLLECTION"
            return remote_run(action, argc, argv);
        if (rest && after_word(rest, verb))
            return remote_run(action, argc - 1, argv + 1);
    }
    bool asked = strcmp(verb, "--help") == 0 || strcmp(verb, "-h") == 0;
    FILE *stream = asked ? stdout : stderr;
    fputs("Usage:\n", stream);
    for (const RemoteCommand *action = actions; action->usage; action++)
        if (after_word(action->usage, argv[0]))
            fprintf(stream, "  faced %s [FLAGS]\n", action->usage);
    fputs("\nExamples:\n", stream);
    for (const RemoteCommand *action = actions; action->usage; action++)
        if (after_word(action->usage, argv[0]))
            fprintf(stream, "  %s\n", action->example);
    fprintf(stream, "\nEach has a help of its own, as in `faced %s list --help`.\n", argv[0]);
    return asked ? EXIT_SUCCESS : EXIT_USAGE;
}
