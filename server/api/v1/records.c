#include "server/api/v1/records.h"

#include "server/events/message.h"

void write_person_members(Json *json, const PersonRecord *person) {
    const PersonSummary *summary = &person->summary;
    json_text(json, "name", summary->name);
    write_optional(json, "display_name", summary->display_name);
    json_array(json, "groups");
    const char *list = summary->groups;
    for (GroupName group; group_list_next(&list, &group);)
        json_text(json, NULL, group.text);
    json_end(json);
    json_flag(json, "enabled", summary->enabled);
    write_time(json, "expires_at", summary->expires_at);
    json_integer(json, "faces", person->faces);
    json_raw(json, "metadata", person->metadata);
    write_time(json, "created_at", person->created_at);
    write_time(json, "consented_at", person->consented_at ? person->consented_at : TIME_NEVER);
}

void write_person(void *json, const PersonRecord *person) {
    json_object(json, NULL);
    write_person_members(json, person);
    json_end(json);
}

void write_face_members(Json *json, const FaceRecord *face) {
    json_text(json, "id", id_format(face->uuid).text);
    json_text(json, "identity", face->name);
    write_time(json, "created_at", face->created_at);
    json_text(json, "enrolled_by", face->enrolled_by);
}

void write_face(void *json, const FaceRecord *face) {
    json_object(json, NULL);
    write_face_members(json, face);
    json_end(json);
}

void write_invitation_members(Json *json, const Invitation *invitation) {
    json_text(json, "id", invitation->key.id.text);
    write_time(json, "created_at", invitation->key.created_at);
    write_time(json, "expires_at", invitation->key.expires_at);
    json_integer(json, "faces_left", invitation->faces_left);
    json_flag(json, "blocked", invitation_is_blocked(invitation));
}

void write_invitation(void *json, const Invitation *invitation) {
    json_object(json, NULL);
    write_invitation_members(json, invitation);
    json_end(json);
}

void write_event(void *json, const AuditEvent *event) {
    json_object(json, NULL);
    write_time(json, "time", event->created_at);
    json_text(json, "actor", event->actor);
    json_text(json, "action", event->action);
    write_optional(json, "collection", event->collection);
    write_optional(json, "identity", event->name);
    write_optional(json, "subject", event->subject);
    json_integer(json, "faces", event->faces);
    json_end(json);
}

void write_sighting(void *json, const Sighting *sighting) {
    json_object(json, NULL);
    message_write_sighting(json, sighting);
    json_end(json);
}

void write_enrolment_members(Json *json, const Enrolment *enrolment) {
    json_text(json, "id", id_format(enrolment->face).text);
    json_text(json, "identity", enrolment->name.text);
    json_flag(json, "created", enrolment->created);
    write_quality(json, &enrolment->quality);
}

static void write_floats(Json *json, const char *key, const FacedBuffer *floats) {
    if (!floats->size)
        return;
    json_array(json, key);
    for (size_t i = 0; i < floats->size / sizeof(float); i++)
        json_number(json, NULL, ((const float *)floats->data)[i]);
    json_end(json);
}

bool write_sample_members(Request *request, const FacedSample *sample) {
    Json *json = &request->json;
    const FacedRecipe *recipe = collection_recipe(&request->call);
    bool ok = true;
    if (recipe->input != FACED_INPUT_MATRIX) {
        FacedBuffer picture = {0};
        const char *media_type;
        if ((ok = faced_sample_picture(recipe, sample, &picture, &media_type, &request->error)))
            json_file(json, "image", media_type, faced_buffer_bytes(&picture));
        faced_buffer_free(&picture);
    }
    write_floats(json, "landmarks", &sample->landmarks);
    write_floats(json, "matrix", &sample->values);
    return ok;
}
