#include "server/events/message.h"

#include "server/base/ids.h"

#include <strings.h>
#include <time.h>

const char *const event_type_names[] = {"visit.identified", "visit.unknown", "visit.ended", NULL};

MomentText moment_format(int64_t milliseconds) {
    const int fraction = (int)(milliseconds % 1000 + 1000) % 1000;
    struct tm parts = {0};
    gmtime_r(&(time_t){(milliseconds - fraction) / 1000}, &parts);
    MomentText moment;
    const size_t length = strftime(moment.text, sizeof moment.text, "%4Y-%m-%dT%H:%M:%S", &parts);
    snprintf(moment.text + length, sizeof moment.text - length, ".%03dZ", fraction);
    return moment;
}

void message_write_sighting(Json *json, const Sighting *sighting) {
    json_text(json, "id", id_format(sighting->uuid).text);
    write_optional(json, "identity", sighting->name);
    write_optional(json, "display_name", sighting->display_name);
    write_optional(json, "reason", sighting->reason);
    json_text(json, "source", sighting->source);
    json_text(json, "first_seen", moment_format(sighting->first_seen).text);
    json_text(json, "last_seen", moment_format(sighting->last_seen).text);
    json_number(json, "score", sighting->score);
    json_number(json, "liveness", sighting->liveness);
    json_number(json, "quality", sighting->quality);
    json_flag(json, "has_face", sighting->has_face);
    json_flag(json, "ended", sighting->ended);
}

// A visit raises each type once at most.
EventId message_id(const Event *event) {
    EventId id;
    snprintf(id.text, sizeof id.text, "msg_%s_%d", id_format(event->sighting.uuid).text,
             (int)event->type);
    return id;
}

bool message_body(const Event *event, FacedBuffer *body, FacedError *error) {
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "id", message_id(event).text);
    json_text(&json, "type",
              event->type & EVENT_ANY ? event_type_names[ffs((int)event->type) - 1] : "test");
    json_text(&json, "timestamp", moment_format(event->created_at).text);
    json_object(&json, "data");
    if (event->type) {
        json_text(&json, "collection", event->collection);
        message_write_sighting(&json, &event->sighting);
    }
    return json_finish(&json, body, error);
}
