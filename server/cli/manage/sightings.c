// The commands of sightings and strangers.
#include "server/cli/common/output.h"
#include "server/cli/manage/actions.h"
#include "server/cli/manage/follow.h"

// A collection can hold millions, and a table is gathered before it is printed.
enum { USUAL_LAST = 1000 };

// `id` and `part` may be NULL.
static ClientRequest about_sightings(const Remote *remote, const char *method, const char *id,
                                     const char *part) {
    return (ClientRequest){method,
                           .path = {"collections", remote->arguments[0], "sightings", id, part},
                           .query = remote->query};
}

static bool list_sightings(Remote *remote) {
    const char *columns[] = {"id",     "first_seen", "last_seen",    "source", "score",
                             "reason", "identity",   "display_name", NULL};
    return print_newest(remote, about_sightings(remote, "GET", NULL, NULL), "sightings", columns,
                        USUAL_LAST);
}

static bool export_sightings(Remote *remote) {
    remote->query[remote->query_size] = (HttpParameter){"format", "csv"};
    return download(remote, about_sightings(remote, "GET", NULL, NULL), remote->arguments[1],
                    "the sightings");
}

static bool show_sighting(Remote *remote) {
    return print_record(remote, about_sightings(remote, "GET", remote->arguments[1], NULL));
}

static bool save_image(Remote *remote) {
    return download(remote, about_sightings(remote, "GET", remote->arguments[1], "image"),
                    remote->arguments[2], "the face");
}

static bool enrol_sighting(Remote *remote) {
    if (!cJSON_AddStringToObject(remote->body, "identity", remote->arguments[2]) ||
        (remote_flag(remote, "alone") && !cJSON_AddArrayToObject(remote->body, "sightings")))
        return faced_out_of_memory(&remote->error);
    cJSON *reply;
    if (!remote_send(remote, about_sightings(remote, "POST", remote->arguments[1], "enroll"),
                     &reply))
        return false;
    terminal_line(stdout, "Enrolled the face as %s. Sightings that took the name: %.0f.",
                  member_text(reply, "identity"), member_number(reply, "sightings"));
    cJSON_Delete(reply);
    return true;
}

static bool erase_sighting(Remote *remote) {
    const char *id = remote->arguments[1];
    return confirm(remote, "sighting", id) &&
           send_and_say(remote, about_sightings(remote, "DELETE", id, NULL),
                        "Erased the sighting %s.", id);
}

static bool list_sources(Remote *remote) {
    const char *columns[] = {"last_seen", "name", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "sources"}};
    return print_list(remote, request, "sources", columns);
}

static bool list_strangers(Remote *remote) {
    const char *columns[] = {"id", "count", "first_seen", "last_seen", NULL};
    ClientRequest request = {"GET", .path = {"collections", remote->arguments[0], "strangers"}};
    return print_list(remote, request, "strangers", columns);
}

// clang-format off
#define SOURCE_FLAG {"source", "NAME", "only this camera's", FLAG_SENT}
#define FILTER_FLAGS \
    {"identity", "NAME", "only this person's", FLAG_SENT}, \
    {"known", "yes|no", "only those with a name, or without one", FLAG_SENT}, \
    SOURCE_FLAG
// clang-format on

const RemoteCommand sighting_actions[] = {
    {
        .usage = "sightings list COLLECTION",
        .description =
            "Lists who was seen, newest first, and the newest 1000 unless told otherwise.\n"
            "A collection keeps sightings only for its --sighting-days.",
        .example = "faced sightings list staff --source 'front door' --since 8h",
        .flags = {FILTER_FLAGS, SINCE_FLAG, UNTIL_FLAG, LAST_FLAG, JSON_FLAG},
        .run = list_sightings,
    },
    {
        .usage = "sightings follow COLLECTION",
        .description =
            "Prints a line when a visit begins, changes its name or ends, until it is stopped.",
        .example = "faced sightings follow staff --known no",
        .flags = {FILTER_FLAGS, {"json", NULL, "print every change as a line of JSON", FLAG_LOCAL}},
        .run = follow_sightings,
    },
    {
        .usage = "sightings export COLLECTION FILE",
        .description = "Saves sightings as CSV, however many there are. The FILE - is stdout.",
        .example = "faced sightings export staff january.csv --since 2030-01-01 --until 2030-01-31",
        .flags = {FILTER_FLAGS, SINCE_FLAG, UNTIL_FLAG, REPLACE_FLAG},
        .run = export_sightings,
    },
    {
        .usage = "sightings show COLLECTION ID",
        .description = "Shows one sighting.",
        .example = "faced sightings show staff " EXAMPLE_ID,
        .flags = {JSON_FLAG},
        .run = show_sighting,
    },
    {
        .usage = "sightings image COLLECTION ID FILE",
        .description = "Saves a sighting's best face. The FILE - is stdout.",
        .example = "faced sightings image staff " EXAMPLE_ID " face.jpg",
        .flags = {REPLACE_FLAG},
        .run = save_image,
    },
    {
        .usage = "sightings enroll COLLECTION ID NAME",
        .description = "Enrols a sighting's best face under a name, which the stranger's other "
                       "sightings\ntake too.",
        .example = "faced sightings enroll staff " EXAMPLE_ID " courier",
        .flags = {{"alone", NULL, "name only this sighting", FLAG_LOCAL},
                  {"force", NULL, "also if the face is poor or does not fit the name", FLAG_SENT}},
        .run = enrol_sighting,
    },
    {
        .usage = "sightings delete COLLECTION ID",
        .description = "Erases a sighting with its face.",
        .example = "faced sightings delete staff " EXAMPLE_ID,
        .flags = {YES_FLAG},
        .run = erase_sighting,
    },
    {
        .usage = "sightings sources COLLECTION",
        .description = "Lists the cameras that have sightings.",
        .example = "faced sightings sources staff",
        .flags = {JSON_FLAG},
        .run = list_sources,
    },
    {
        .usage = "strangers COLLECTION",
        .description =
            "Groups the newest 5,000 unknown sightings by person, most visits first. ID is the\n"
            "sighting with the best face, for `faced sightings image` and `faced sightings "
            "enroll`.",
        .example = "faced strangers staff --since 7d",
        .flags = {SOURCE_FLAG, SINCE_FLAG, UNTIL_FLAG, JSON_FLAG},
        .run = list_strangers,
    },
    {0},
};
