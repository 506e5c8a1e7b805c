// The routes of people and their faces, which CompreFace calls subjects and examples.
#include "server/api/compreface/routes.h"
#include "server/service/enrolment.h"
#include "server/service/people.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PAGE_SIZE = 20, MAX_PAGE_SIZE = 2000 };

// Names match in any case: gives the stored spelling if there is one, and else the given one.
static bool find_subject(Request *request, const char *subject, PersonName *name, bool *exists) {
    return person_name_parse(subject, name, &request->error) &&
           person_find_spelling(&request->call, name, exists);
}

static bool reply_subject(Request *request, const PersonName *name, int status) {
    json_object(&request->json, NULL);
    json_text(&request->json, "subject", name->text);
    return reply_json(request, status);
}

static bool reply_deleted(Request *request, int64_t count) {
    json_object(&request->json, NULL);
    json_integer(&request->json, "deleted", count);
    return reply_json(request, 200);
}

static bool find_subject_of_path(Request *request, PersonName *name) {
    bool exists;
    return find_subject(request, request->argument, name, &exists) &&
           (exists || faced_fail(&request->error, FACED_NOT_FOUND, "identity_not_found",
                                 "Subject %s not found", name->text));
}

static void write_name(void *json, const PersonRecord *person) {
    json_text(json, NULL, person->summary.name);
}

bool compreface_list_subjects(Request *request) {
    json_object(&request->json, NULL);
    json_array(&request->json, "subjects");
    return people_list_names(&request->call, write_name, &request->json) &&
           reply_json(request, 200);
}

bool compreface_add_subject(Request *request) {
    const char *subject = "";
    fields_text(request->fields, "subject", &subject);
    PersonName name;
    bool exists, created = false;
    if (!fields_ok(request->fields) || !find_subject(request, subject, &name, &exists) ||
        !person_change(&request->call, &name, &(PersonChange){.create = true}, &created))
        return false;
    return created ? reply_subject(request, &name, 201)
                   : faced_fail(&request->error, FACED_CONFLICT, "identity_exists", "It exists.");
}

bool compreface_rename_subject(Request *request) {
    const char *subject = "";
    fields_text(request->fields, "subject", &subject);
    PersonName name, new_name;
    bool exists, created;
    if (!fields_ok(request->fields) || !find_subject_of_path(request, &name) ||
        !find_subject(request, subject, &new_name, &exists))
        return false;
    // Finding the same person again means that only the case is to change.
    if (strcmp(name.text, new_name.text) == 0 &&
        !person_name_parse(subject, &new_name, &request->error))
        return false;
    PersonChange change = {.new_name = &new_name, .merge = true};
    json_object(&request->json, NULL);
    json_flag(&request->json, "updated", strcmp(name.text, new_name.text) != 0);
    return person_change(&request->call, &name, &change, &created) && reply_json(request, 200);
}

bool compreface_delete_subject(Request *request) {
    PersonName name;
    int64_t faces;
    return find_subject_of_path(request, &name) && person_delete(&request->call, &name, &faces) &&
           reply_subject(request, &name, 200);
}

bool compreface_delete_subjects(Request *request) {
    // The SDKs ask for this path when they are told to delete the subject "".
    if (request->http->trailing_slash)
        return faced_fail(&request->error, FACED_INVALID, "invalid_name",
                          "The subject is empty. To delete all subjects, leave out the last slash");
    int64_t people;
    return people_delete_all(&request->call, &people) && reply_deleted(request, people);
}

bool compreface_delete_examples_of_subject(Request *request) {
    const char *subject = "";
    fields_text(request->fields, "subject", &subject);
    if (!fields_ok(request->fields))
        return false;
    if (!*subject)
        return faced_fail(&request->error, FACED_INVALID, "invalid_name",
                          "Name a subject. To delete them all, use DELETE /recognition/subjects");
    PersonName name;
    bool exists;
    int64_t faces = 0;
    return find_subject(request, subject, &name, &exists) &&
           (!exists || person_delete(&request->call, &name, &faces)) &&
           reply_deleted(request, faces);
}

static void write_example(Json *json, const char *id, const char *subject) {
    json_object(json, NULL);
    json_text(json, "image_id", id);
    json_text(json, "subject", subject);
    json_end(json);
}

bool compreface_add_example(Request *request) {
    Enrolment enrolment = {0};
    const char *subject;
    Options options;
    bool exists;
    if (!fields_text(request->fields, "subject", &subject))
        return fields_ok(request->fields) &&
               faced_fail(&request->error, FACED_INVALID, "missing_parameter",
                          "Required parameter subject is missing");
    if (!compreface_read_options(request, &options) ||
        !compreface_read_image(request, "file", &enrolment.file) ||
        !find_subject(request, subject, &enrolment.name, &exists))
        return false;
    enrolment.extract = (FacedExtractOptions){.min_confidence = options.extract.min_confidence,
                                              .pick = FACED_PICK_ONLY};
    // These routes have no field to force a face with.
    enrolment.waiver = request->call.key.role == ROLE_ADMIN ? WAIVE_IDENTITY : WAIVE_NOTHING;
    if (!enrol_face(&request->call, &enrolment))
        return false;
    write_example(&request->json, id_format(enrolment.face).text, enrolment.name.text);
    return reply_json(request, 201);
}

static void write_listed_example(void *json, const FaceRecord *face) {
    write_example(json, id_format(face->uuid).text, face->name);
}

bool compreface_list_examples(Request *request) {
    int page = 0, size = DEFAULT_PAGE_SIZE;
    const char *subject = "";
    fields_integer(request->fields, "page", 0, INT_MAX, &page);
    fields_integer(request->fields, "size", 1, INT_MAX, &size);
    fields_text(request->fields, "subject", &subject);
    size = FACED_MIN(size, MAX_PAGE_SIZE);
    PersonName name;
    if (!fields_ok(request->fields) || !person_name_normalise(subject, &name, &request->error))
        return false;
    Json *json = &request->json;
    json_object(json, NULL);
    json_array(json, "faces");
    int64_t total;
    if (!faces_list_range(&request->call, *subject ? &name : NULL, (int64_t)page * size, size,
                          &total, write_listed_example, json))
        return false;
    json_end(json);
    json_integer(json, "page_number", page);
    json_integer(json, "page_size", size);
    json_integer(json, "total_pages", (total + size - 1) / size);
    json_integer(json, "total_elements", total);
    return reply_json(request, 200);
}

bool compreface_get_example(Request *request) {
    const char *media_type;
    // CompreFace answers an unknown id with an empty file.
    return (face_picture(&request->call, request->argument, &request->response->body,
                         &media_type) ||
            request->error.kind == FACED_NOT_FOUND) &&
           reply_body(request, "application/octet-stream");
}

bool compreface_delete_example(Request *request) {
    FaceDeletion face = {.id = request->argument};
    if (!faces_delete(&request->call, &face, 1, true))
        return false;
    write_example(&request->json, face.id, face.identity);
    return reply_json(request, 200);
}

bool compreface_delete_listed_examples(Request *request) {
    const cJSON *ids = NULL, *id;
    fields_json(request->fields, NULL, &ids);
    if (!cJSON_IsArray(ids) || cJSON_GetArraySize(ids) > MAX_PAGE_SIZE)
        return faced_fail(&request->error, FACED_INVALID, "invalid_json",
                          "Send a JSON array of up to %d image ids", MAX_PAGE_SIZE);
    FaceDeletion *faces = malloc((cJSON_GetArraySize(ids) + 1) * sizeof *faces);
    if (!faces)
        return faced_out_of_memory(&request->error);
    size_t count = 0;
    cJSON_ArrayForEach(id, ids) {
        if (cJSON_IsString(id))
            faces[count++].id = id->valuestring;
    }
    bool ok = faces_delete(&request->call, faces, count, false);
    json_array(&request->json, NULL);
    for (size_t i = 0; ok && i < count; i++)
        if (*faces[i].identity)
            write_example(&request->json, faces[i].id, faces[i].identity);
    free(faces);
    return ok && reply_json(request, 200);
}
