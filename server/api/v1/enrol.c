#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"
#include "server/service/enrolment.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FACE_POSITION = 999 };

static void read_pick(Fields *fields, int *pick) {
    static const char *const names[] = {"largest", "central", NULL};
    static const int picks[] = {0, FACED_PICK_CENTRAL};
    int choice;
    *pick = FACED_PICK_ONLY;
    if (!fields_is_word(fields, "face"))
        fields_integer(fields, "face", 0, MAX_FACE_POSITION, pick);
    else if (fields_choice(fields, "face", names, &choice))
        *pick = picks[choice];
}

static bool check_force(const Request *request, bool force, FacedError *error) {
    return !force || request->key.role == ROLE_ADMIN ||
           faced_fail(error, FACED_FORBIDDEN, "forbidden", "Only an admin key may use \"force\".");
}

// `error` is the one that `fields` was opened with, and `force` is the default of that field.
static bool read_enrolment(const Request *request, Fields *fields, bool force, Enrolment *enrolment,
                           FacedError *error) {
    const char *name = "";
    fields_require(fields, "identity");
    fields_text(fields, "identity", &name);
    enrolment->file = read_input(fields, &request->gallery->recipe);
    read_pick(fields, &enrolment->look.pick);
    fields_flag(fields, "force", &force);
    enrolment->waiver = force ? WAIVE_ALL : WAIVE_NOTHING;
    return fields_done(fields) && check_force(request, force, error) &&
           person_name_parse(name, &enrolment->name, error);
}

static void write_outcome(Json *json, const Enrolment *enrolment) {
    json_object(json, NULL);
    if (enrolment->error.code) {
        json_error(json, "error", &enrolment->error);
    } else {
        json_text(json, "id", id_format(enrolment->face).text);
        json_text(json, "identity", enrolment->name.text);
        json_flag(json, "created", enrolment->created);
        write_quality(json, &enrolment->quality);
    }
    json_end(json);
}

bool post_face(Request *request) {
    Enrolment enrolment = {0};
    if (!read_enrolment(request, request->fields, false, &enrolment, &request->error) ||
        !enrol_face(&request->call, request->gallery, &enrolment))
        return false;
    write_outcome(&request->json, &enrolment);
    return reply_json(request, enrolment.created ? 201 : 200);
}

// An item that cannot be read keeps its own error, unless the fault is the server's.
static bool read_items(Request *request, const cJSON *items, bool force, Fields **fields,
                       Enrolment *enrolments) {
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        FacedError *error = &enrolments->error;
        *fields = fields_open_object(item, error);
        if (!(*fields && read_enrolment(request, *fields, force, enrolments, error)) &&
            error->kind == FACED_UNAVAILABLE) {
            request->error = *error;
            return false;
        }
        fields++;
        enrolments++;
    }
    return true;
}

static bool enrol_items(Request *request, const cJSON *items, size_t count, bool force) {
    Fields *fields[MAX_BATCH] = {0};
    Enrolment *enrolments = calloc(count + 1, sizeof *enrolments);
    if (!enrolments)
        return faced_out_of_memory(&request->error);
    bool ok = read_items(request, items, force, fields, enrolments) &&
              enrol_faces(&request->call, request->gallery, enrolments, count);
    json_object(&request->json, NULL);
    json_array(&request->json, "results");
    for (size_t i = 0; i < count; i++) {
        if (ok)
            write_outcome(&request->json, &enrolments[i]);
        fields_close(fields[i]);
    }
    free(enrolments);
    return ok;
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
    return enrol_items(request, items, count, force) && reply_json(request, 200);
}
