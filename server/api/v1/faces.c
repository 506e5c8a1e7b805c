// The routes that enrol, list, move and delete faces.
#include "server/api/v1/inputs.h"
#include "server/api/v1/records.h"
#include "server/api/v1/routes.h"
#include "server/service/people.h"
#include "server/service/screening.h"

#include <stdlib.h>

enum { MAX_FACE_POSITION = 999 };

static bool check_force(const Request *request, bool force, FacedError *error) {
    return !force || request->call.key.role == ROLE_ADMIN ||
           faced_fail(error, FACED_FORBIDDEN, "forbidden", "Only an admin key may use \"force\".");
}

// `error` is the one that `fields` was opened with, and `force` is the default of that field.
static bool read_enrolment(const Request *request, Fields *fields, bool force, Enrolment *enrolment,
                           FacedError *error) {
    static const char *const pick_names[] = {"largest", "central", NULL};
    static const int picks[] = {0, FACED_PICK_CENTRAL};
    const char *name = NULL;
    if (request->call.key.invitee)
        fields_text(fields, "identity", &name);
    else
        name = read_identity(fields);
    enrolment->file = read_input(fields, collection_recipe(&request->call));
    int choice;
    enrolment->extract.pick = FACED_PICK_ONLY;
    if (!fields_is_word(fields, "face"))
        fields_integer(fields, "face", 0, MAX_FACE_POSITION, &enrolment->extract.pick);
    else if (fields_choice(fields, "face", pick_names, &choice))
        enrolment->extract.pick = picks[choice];
    fields_flag(fields, "force", &force);
    enrolment->waiver = force ? WAIVE_ALL : WAIVE_NOTHING;
    return fields_done(fields) && check_force(request, force, error) &&
           (!name || person_name_parse(name, &enrolment->name, error));
}

static void write_outcome(Json *json, const Enrolment *enrolment) {
    json_object(json, NULL);
    if (enrolment->error.code)
        json_error(json, "error", &enrolment->error);
    else
        write_enrolment_members(json, enrolment);
    json_end(json);
}

bool post_face(Request *request) {
    Enrolment enrolment = {0};
    if (!read_enrolment(request, request->fields, false, &enrolment, &request->error) ||
        !enrol_face(&request->call, &enrolment))
        return false;
    write_outcome(&request->json, &enrolment);
    return reply_json(request, enrolment.created ? 201 : 200);
}

bool post_batch(Request *request) {
    const cJSON *items = NULL;
    fields_require(request->fields, "faces");
    fields_json(request->fields, "faces", &items);
    bool force = false;
    fields_flag(request->fields, "force", &force);
    if (!fields_done(request->fields) || !check_force(request, force, &request->error))
        return false;
    if (!cJSON_IsArray(items))
        return faced_fail(&request->error, FACED_INVALID, "invalid_field",
                          "\"faces\" must be a JSON array of objects.");
    int count = cJSON_GetArraySize(items);
    if (count > MAX_BATCH)
        return faced_fail(&request->error, FACED_TOO_LARGE, "batch_too_large",
                          "The batch has %d faces. Send at most %d at a time.", count, MAX_BATCH);

    Fields *fields[MAX_BATCH] = {0}; // of each item, which its enrolment borrows from
    Enrolment *enrolments = calloc(count + 1, sizeof *enrolments);
    if (!enrolments)
        return faced_out_of_memory(&request->error);
    bool ok = true;
    const cJSON *item = items->child;
    for (int i = 0; ok && i < count; i++, item = item->next) {
        // An item that cannot be read keeps its own error, unless the fault is the server's.
        FacedError *error = &enrolments[i].error;
        fields[i] = fields_open_object(item, error);
        ok = (fields[i] && read_enrolment(request, fields[i], force, &enrolments[i], error)) ||
             error->kind != FACED_UNAVAILABLE;
        if (!ok)
            request->error = *error;
    }
    ok = ok && enrol_faces(&request->call, enrolments, count);
    json_object(&request->json, NULL);
    json_array(&request->json, "results");
    for (int i = 0; i < count; i++) {
        if (ok)
            write_outcome(&request->json, &enrolments[i]);
        fields_close(fields[i]);
    }
    free(enrolments);
    return ok && reply_json(request, 200);
}

bool list_faces(Request *request) {
    const char *identity = NULL;
    fields_text(request->fields, "identity", &identity);
    Page page = {0};
    PersonName name;
    if (!read_page(request, "faces", false, &page) ||
        (identity && !person_name_normalise(identity, &name, &request->error)))
        return false;
    return faces_list(&request->call, identity ? &name : NULL, &page, write_face, &request->json) &&
           reply_page(request, &page);
}

bool get_face(Request *request) {
    return fields_done(request->fields) &&
           face_get(&request->call, request->argument, write_face, &request->json) &&
           reply_json(request, 200);
}

bool patch_face(Request *request) {
    const char *identity = read_identity(request->fields);
    PersonName name;
    if (!fields_done(request->fields) || !person_name_parse(identity, &name, &request->error))
        return false;
    return face_move(&request->call, request->argument, &name) && get_face(request);
}

bool get_face_image(Request *request) {
    const char *media_type;
    return fields_done(request->fields) &&
           face_picture(&request->call, request->argument, &request->response->body, &media_type) &&
           reply_body(request, media_type);
}

bool delete_face(Request *request) {
    FaceDeletion face = {.id = request->argument};
    return fields_done(request->fields) && faces_delete(&request->call, &face, 1, true) &&
           reply_empty(request);
}

static void write_conflict(Json *json, const Conflict *conflict) {
    json_object(json, NULL);
    json_text(json, "kind", conflict->kind);
    json_text(json, "identity", conflict->identity);
    json_text(json, "face", id_format(conflict->face).text);
    write_quality(json, &conflict->quality);
    FacedError refusal;
    if (!faced_quality_check(&conflict->quality, &refusal))
        json_text(json, "message", refusal.message);
    if (*conflict->other_identity) {
        json_text(json, "other_identity", conflict->other_identity);
        json_text(json, "other_face", id_format(conflict->other_face).text);
        json_number(json, "score", conflict->score);
    }
    json_end(json);
}

bool list_conflicts(Request *request) {
    Page page = {0};
    FacedBuffer found = {0};
    bool ok = read_page(request, "conflicts", false, &page) &&
              conflicts_find(&request->call, &page, &found);
    for (size_t i = 0; ok && i < found.size / sizeof(Conflict); i++)
        write_conflict(&request->json, (const Conflict *)found.data + i);
    faced_buffer_free(&found);
    return ok && reply_page(request, &page);
}
