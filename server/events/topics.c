#include "server/events/topics.h"

#include "server/events/message.h"

#include <ctype.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <string.h>

// Escapes as in a URL, so that a name is one level and no wildcard.
static char *add_level(char *end, const char *name) {
    *end++ = '/';
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        end += sprintf(end, isalnum(*byte) || strchr("-_.", *byte) ? "%c" : "%%%02X", *byte);
    return end;
}

static Topic topic_of_camera(const Receiver *receiver, const char *collection, const char *source,
                             const char *leaf) {
    Topic topic;
    char *end = stpcpy(topic.text, receiver->topic);
    add_level(add_level(add_level(end, collection), source), leaf);
    return topic;
}

Topic topic_of_event(const Receiver *receiver, const Event *event) {
    if (event->type)
        return topic_of_camera(receiver, event->collection, event->sighting.source, "event");
    Topic topic;
    add_level(stpcpy(topic.text, receiver->topic), "test");
    return topic;
}

Topic topic_of_visitor(const Receiver *receiver, const LastVisitor *visitor) {
    return topic_of_camera(receiver, visitor->collection, visitor->source, "last_visitor");
}

typedef struct {
    char text[sizeof "faced_" + 16];
} SensorId;

// A hash, since Home Assistant takes only letters, digits, "_" and "-" here.
static SensorId sensor_id(const Receiver *receiver, const LastVisitor *visitor) {
    const Topic topic = topic_of_visitor(receiver, visitor);
    struct sha256_ctx context;
    uint8_t hash[8];
    sha256_init(&context);
    sha256_update(&context, strlen(topic.text), (const uint8_t *)topic.text);
    sha256_digest(&context, sizeof hash, hash);
    SensorId id = {"faced_"};
    base16_encode_update(id.text + strlen(id.text), sizeof hash, hash);
    return id;
}

Topic topic_of_sensor(const Receiver *receiver, const LastVisitor *visitor) {
    Topic topic;
    snprintf(topic.text, sizeof topic.text, "%s/sensor/%s/config", receiver->discovery_topic,
             sensor_id(receiver, visitor).text);
    return topic;
}

bool describe_visitor(const LastVisitor *visitor, FacedBuffer *payload, FacedError *error) {
    const bool seen = visitor->state == VISITOR_SEEN;
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "visitor", *visitor->name ? visitor->name : seen ? "Stranger" : "Nobody");
    write_optional(&json, "identity", visitor->name);
    write_optional(&json, "display_name", visitor->display_name);
    json_text(&json, "sighting", visitor->has_sighting ? id_format(visitor->visit).text : NULL);
    json_text(&json, "first_seen",
              visitor->has_sighting ? moment_format(visitor->seen_at).text : NULL);
    return json_finish(&json, payload, error);
}

// The sensor has no availability: coming back from it would look like a new arrival.
bool describe_sensor(const Receiver *receiver, const LastVisitor *visitor, FacedBuffer *payload,
                     FacedError *error) {
    const SensorId id = sensor_id(receiver, visitor);
    const Topic topic = topic_of_visitor(receiver, visitor);
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "name", "Last visitor");
    json_text(&json, "unique_id", id.text);
    json_text(&json, "icon", "mdi:face-recognition");
    json_text(&json, "state_topic", topic.text);
    json_text(&json, "value_template", "{{ value_json.visitor[:255] }}"); // the longest state
    json_text(&json, "json_attributes_topic", topic.text);
    json_object(&json, "device");
    json_array(&json, "identifiers");
    json_text(&json, NULL, id.text);
    json_end(&json);
    json_text(&json, "name", visitor->source);
    json_text(&json, "manufacturer", "faced");
    json_text(&json, "model", visitor->collection);
    json_text(&json, "sw_version", FACED_VERSION);
    return json_finish(&json, payload, error);
}
