// The commands of receivers, which are the webhooks and MQTT brokers that get events.
#include "server/cli/manage/actions.h"

#include <stdlib.h>
#include <string.h>

// `part` may be NULL.
static ClientRequest about_receiver(const Remote *remote, const char *method, const char *part) {
    return (ClientRequest){method, .path = {"receivers", remote->arguments[0], part}};
}

// A URL can hold a token, so it goes in the body, as the password does, and into no proxy's log.
static bool add_fields(Remote *remote, const char *url) {
    const char *password = getenv("FACED_RECEIVER_PASSWORD"),
               *events = remote_flag(remote, "events"),
               *discovery = remote_flag(remote, "discovery-topic");
    cJSON *body = remote->body;
    const bool ok =
        (!url || cJSON_AddStringToObject(body, "url", url)) &&
        (!password || !*password || cJSON_AddStringToObject(body, "password", password)) &&
        (!discovery || cJSON_AddStringToObject(body, "discovery_topic", discovery));
    return (ok || faced_out_of_memory(&remote->error)) &&
           (!events || add_names(cJSON_AddArrayToObject(body, "events"), events, &remote->error));
}

// A list is often on a screen or in a log, and a query often holds a token.
static void hide_queries(cJSON *receivers) {
    for (cJSON *each = cJSON_GetArrayItem(receivers, 0); each; each = each->next) {
        char *url = cJSON_GetStringValue(member(each, "url")),
             *query = url ? strchr(url, '?') : NULL;
        if (query)
            snprintf(query + 1, strlen(query), "...");
    }
}

static bool list_receivers(Remote *remote) {
    const char *columns[] = {"id",      "kind",         "enabled", "collection", "waiting",
                             "dropped", "delivered_at", "url",     NULL};
    cJSON *reply;
    if (!remote_send(remote, (ClientRequest){"GET", .path = {"receivers"}}, &reply))
        return false;
    hide_queries(member(reply, "receivers"));
    const bool ok = print_items(remote, member(reply, "receivers"), columns);
    cJSON_Delete(reply);
    return ok;
}

static bool show_receiver(Remote *remote) {
    return print_record(remote, about_receiver(remote, "GET", NULL));
}

static bool create_receiver(Remote *remote) {
    return add_fields(remote, remote->arguments[0]) &&
           print_record(remote, (ClientRequest){"POST", .path = {"receivers"}});
}

static bool change_receiver(Remote *remote) {
    return add_fields(remote, remote->arguments[1]) &&
           print_record(remote, about_receiver(remote, "PATCH", NULL));
}

static bool test_receiver(Remote *remote) {
    cJSON *reply;
    if (!remote_call(remote, about_receiver(remote, "POST", "test"), &reply))
        return false;
    const bool ok =
        cJSON_IsTrue(member(reply, "delivered")) ||
        faced_fail(&remote->error, FACED_CONFLICT, "not_delivered",
                   "The test event was not delivered. %.300s", member_text(reply, "message"));
    if (ok)
        terminal_line(stdout, "The test event was delivered.");
    cJSON_Delete(reply);
    return ok;
}

static bool delete_receiver(Remote *remote) {
    return send_and_say(remote, about_receiver(remote, "DELETE", NULL), "Deleted the receiver %s.",
                        remote->arguments[0]);
}

// clang-format off
#define RECEIVER_FLAGS \
    {"username", "NAME", "its password goes in FACED_RECEIVER_PASSWORD", FLAG_TEXT}, \
    {"events", "A,B", "of visit.identified, visit.unknown and visit.ended", FLAG_LOCAL}, \
    {"enabled", "yes|no", "whether events go to it", FLAG_SENT}
// clang-format on

const RemoteCommand receiver_actions[] = {
    {
        .usage = "receivers list",
        .description = "Lists the webhooks and MQTT brokers, with how many events wait for each.",
        .example = "faced receivers list",
        .flags = {JSON_FLAG},
        .run = list_receivers,
    },
    {
        .usage = "receivers show ID",
        .description = "Shows a receiver, with its last failure.",
        .example = "faced receivers show " EXAMPLE_ID,
        .flags = {JSON_FLAG},
        .run = show_receiver,
    },
    {
        .usage = "receivers create URL",
        .description =
            "Sends events to a webhook at an http or https URL, or to an MQTT broker at an mqtt "
            "or\n"
            "mqtts one. A webhook's secret, which signs its events, is shown only this once.",
        .example =
            "faced receivers create https://example.org/hook --collection staff\n"
            "  FACED_RECEIVER_PASSWORD=... faced receivers create mqtt://broker --username faced",
        .flags =
            {
                {"collection", "NAME", "only this collection's events", FLAG_SENT},
                RECEIVER_FLAGS,
                {"topic", "TOPIC", "for MQTT: what topics begin with (faced)", FLAG_SENT},
                {"discovery-topic", "TOPIC",
                 "for MQTT: Home Assistant's (homeassistant); empty for none", FLAG_LOCAL},
                JSON_FLAG,
            },
        .run = create_receiver,
    },
    {
        .usage = "receivers set ID [URL]",
        .description =
            "Changes what is given of a receiver, and tries what waits for it again at once.",
        .example = "faced receivers set " EXAMPLE_ID " --enabled no",
        .flags = {RECEIVER_FLAGS, JSON_FLAG},
        .run = change_receiver,
    },
    {
        .usage = "receivers test ID",
        .description = "Sends a test event, and fails if that is not delivered.",
        .example = "faced receivers test " EXAMPLE_ID,
        .run = test_receiver,
    },
    {
        .usage = "receivers delete ID",
        .description = "Deletes a receiver, with the events that wait for it.",
        .example = "faced receivers delete " EXAMPLE_ID,
        .run = delete_receiver,
    },
    {0},
};
