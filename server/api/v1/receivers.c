// The routes that set where events go.
#include "server/service/receivers.h"
#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"
#include "server/base/text.h"
#include "server/events/message.h"

#include <nettle/base64.h>

static void write_members(Json *json, const Receiver *receiver, int64_t waiting) {
    json_text(json, "id", receiver->uuid.text);
    json_text(json, "kind", receiver_kind_names[receiver->kind]);
    json_text(json, "url", receiver->url);
    write_optional(json, "username", receiver->username);
    write_optional(json, "collection", receiver->collection);
    json_array(json, "events");
    for (int bit = 0; event_type_names[bit]; bit++)
        if (receiver->events >> bit & 1)
            json_text(json, NULL, event_type_names[bit]);
    json_end(json);
    json_flag(json, "enabled", receiver->enabled);
    if (receiver->kind == RECEIVER_MQTT) {
        json_text(json, "topic", receiver->topic);
        json_text(json, "discovery_topic", receiver->discovery_topic);
    }
    write_time(json, "created_at", receiver->created_at / 1000);
    json_integer(json, "waiting", waiting);
    json_integer(json, "dropped", receiver->dropped);
    json_text(json, "delivered_at",
              receiver->delivered_at ? moment_format(receiver->delivered_at).text : NULL);
    if (!receiver->failed_at) {
        json_text(json, "last_failure", NULL);
        return;
    }
    json_object(json, "last_failure");
    json_text(json, "time", moment_format(receiver->failed_at).text);
    json_text(json, "message", receiver->failure);
    json_end(json);
}

static void write_receiver(void *json, const Receiver *receiver, int64_t waiting) {
    json_object(json, NULL);
    write_members(json, receiver, waiting);
    json_end(json);
}

typedef struct {
    ReceiverChange change; // which points at the rest
    unsigned events;
    bool enabled;
} ChangeFields;

// Reads what a receiver can change, as the last fields.
static bool read_change(Request *request, ChangeFields *read) {
    Fields *fields = request->fields;
    ReceiverChange *change = &read->change;
    fields_text(fields, "url", &change->url);
    fields_text(fields, "username", &change->username);
    fields_text(fields, "password", &change->password);
    if (fields_flag(fields, "enabled", &read->enabled))
        change->enabled = &read->enabled;
    const cJSON *names = NULL;
    if (fields_json(fields, "events", &names))
        change->events = &read->events;
    if (!fields_done(fields))
        return false;
    bool ok = !names || cJSON_IsArray(names);
    for (const cJSON *name = names ? names->child : NULL; ok && name; name = name->next) {
        int bit = 0;
        ok = cJSON_IsString(name) && text_to_choice(name->valuestring, event_type_names, &bit);
        read->events |= 1U << bit;
    }
    char choices[100];
    text_list_choices(choices, sizeof choices, event_type_names);
    return ok || faced_fail(&request->error, FACED_INVALID, "invalid_field",
                            "\"events\" must be an array whose items are %s.", choices);
}

bool list_receivers(Request *request) {
    Page page = {0};
    return read_page(request, "receivers", false, &page) &&
           receivers_list(&request->call, &page, write_receiver, &request->json) &&
           reply_page(request, &page);
}

bool post_receiver(Request *request) {
    ChangeFields read = {0};
    fields_require(request->fields, "url");
    fields_text(request->fields, "collection", &read.change.collection);
    fields_text(request->fields, "topic", &read.change.topic);
    fields_text(request->fields, "discovery_topic", &read.change.discovery_topic);
    Receiver receiver;
    if (!read_change(request, &read) || !receiver_create(&request->call, &read.change, &receiver))
        return false;
    json_object(&request->json, NULL);
    write_members(&request->json, &receiver, 0);
    if (receiver.kind == RECEIVER_WEBHOOK) {
        char secret[sizeof "whsec_" + BASE64_ENCODE_RAW_LENGTH(sizeof receiver.secret)] = "whsec_";
        base64_encode_raw(secret + strlen(secret), sizeof receiver.secret, receiver.secret);
        json_text(&request->json, "secret", secret);
    }
    return reply_json(request, 201);
}

bool get_receiver(Request *request) {
    return fields_done(request->fields) &&
           receiver_get(&request->call, request->argument, write_receiver, &request->json) &&
           reply_json(request, 200);
}

bool patch_receiver(Request *request) {
    ChangeFields read = {0};
    return read_change(request, &read) &&
           receiver_change(&request->call, request->argument, &read.change) &&
           get_receiver(request);
}

bool delete_receiver(Request *request) {
    return fields_done(request->fields) && receiver_delete(&request->call, request->argument) &&
           reply_empty(request);
}

bool post_receiver_test(Request *request) {
    FacedError failure;
    if (!fields_done(request->fields) ||
        !receiver_test(&request->call, request->argument, &failure))
        return false;
    json_object(&request->json, NULL);
    json_flag(&request->json, "delivered", !failure.code);
    json_text(&request->json, "message", failure.code ? failure.message : NULL);
    return reply_json(request, 200);
}
