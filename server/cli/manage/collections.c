// The commands of collections, and the audit trail.
#include "server/cli/manage/actions.h"

static ClientRequest about_collection(const Remote *remote, const char *method) {
    return (ClientRequest){method, .path = {"collections", remote->arguments[0]}};
}

static bool list_collections(Remote *remote) {
    const char *columns[] = {"name", "input", "descriptor", "identities", "faces", "model", NULL};
    ClientRequest request = {"GET", .path = {"collections"}};
    return print_list(remote, request, "collections", columns);
}

static bool show_collection(Remote *remote) {
    return print_record(remote, about_collection(remote, "GET"));
}

static bool create_collection(Remote *remote) {
    return send_and_say(remote, about_collection(remote, "PUT"), "The collection %s is ready.",
                        remote->arguments[0]);
}

static bool change_collection(Remote *remote) {
    if (!remote->query_size && !remote->body->child)
        return faced_fail(&remote->error, FACED_INVALID, "missing_flag",
                          "Say what to change. `faced collections set --help` lists the settings.");
    return print_record(remote, about_collection(remote, "PATCH"));
}

static bool erase_collection(Remote *remote) {
    const char *name = remote->arguments[0];
    return confirm(remote, "collection", name) &&
           send_and_say(remote, about_collection(remote, "DELETE"), "Erased the collection %s.",
                        name);
}

static bool list_conflicts(Remote *remote) {
    const char *columns[] = {"kind", "identity", "face", "other_identity", "message", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "conflicts"}};
    return print_list(remote, request, "conflicts", columns);
}

static bool list_audit(Remote *remote) {
    const char *columns[] = {"time",  "action", "collection", "identity",
                             "faces", "actor",  "subject",    NULL};
    return print_list(remote, (ClientRequest){"GET", .path = {"audit"}}, "events", columns);
}

// clang-format off
#define SETTING_FLAGS \
    {"descriptor", "NAME", "network, gradients or pixels", FLAG_SENT}, \
    {"network", "NAME", "the network, for photos", FLAG_SENT}, \
    {"size", "ROWSxCOLUMNS", "what faces are resized to, or a matrix's shape", FLAG_SENT}, \
    {"normalize", "HOW", "none or mean", FLAG_SENT}, \
    {"metric", "NAME", "euclidean or cosine", FLAG_SENT}, \
    {"false-match-rate", "SHARE", "of strangers that a search may name", FLAG_SENT}, \
    {"threshold", "DISTANCE", "in place of the calibrated one, or none", FLAG_OR_NONE}, \
    {"auto-train", "yes|no", "retrain as the gallery changes", FLAG_SENT}, \
    {"liveness", "MODE", "off, report, or require to refuse prints and screens", FLAG_SENT}, \
    {"liveness-threshold", "SCORE", "from which a face counts as live (0.5)", FLAG_SENT}, \
    {"consent-text", "TEXT", "what an invited person must agree to", FLAG_TEXT}, \
    {"erase-expired-days", "DAYS", "erase people this long after expiry, or none", FLAG_OR_NONE}, \
    {"sighting-days", "DAYS", "how long sightings are kept; 0 keeps none", FLAG_SENT}
// clang-format on

const RemoteCommand collection_actions[] = {
    {
        .usage = "collections list",
        .description = "Lists the collections, with how many people and faces each has.",
        .example = "faced collections list",
        .flags = {JSON_FLAG},
        .run = list_collections,
    },
    {
        .usage = "collections show NAME",
        .description = "Shows a collection's settings and size.",
        .example = "faced collections show staff",
        .flags = {JSON_FLAG},
        .run = show_collection,
    },
    {
        .usage = "collections create NAME",
        .description = "Creates a collection. One that exists with the same settings is no error.",
        .example = "faced collections create kiosk --input crop --false-match-rate 0.001",
        .flags = {{"input", "KIND", "photo (the default), crop or matrix", FLAG_SENT},
                  SETTING_FLAGS},
        .run = create_collection,
    },
    {
        .usage = "collections set NAME",
        .description = "Changes the settings that are given, and shows them all.",
        .example = "faced collections set staff --liveness require --erase-expired-days 30",
        .flags = {SETTING_FLAGS, JSON_FLAG},
        .run = change_collection,
    },
    {
        .usage = "collections delete NAME",
        .description = "Erases a collection with its people, faces and keys.",
        .example = "faced collections delete kiosk",
        .flags = {YES_FLAG},
        .run = erase_collection,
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
        .usage = "audit",
        .description = "Lists who changed what, newest first. ACTOR is the id of a key.",
        .example = "faced audit --collection staff --identity alice --since 30d",
        .flags =
            {
                {"collection", "NAME", "only this collection's events", FLAG_SENT},
                {"identity", "NAME", "only this person's, with --collection", FLAG_SENT},
                SINCE_FLAG,
                UNTIL_FLAG,
                LAST_FLAG,
                JSON_FLAG,
            },
        .run = list_audit,
    },
    {0},
};
