#include "server/api/compreface/inputs.h"
#include "server/api/compreface/routes.h"
#include "server/service/enrolment.h"
#include "server/service/people.h"
#include "server/store/faces.h"
#include "server/store/people.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PAGE_SIZE = 20, MAX_PAGE_SIZE = 2000 };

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
    if (!compreface_read_subject(request, &subject) ||
        !compreface_read_options(request, &options) ||
        !compreface_read_image(request, "file", &enrolment.file) ||
        !compreface_find_subject(request, subject, &enrolment.name, &exists))
        return false;
    enrolment.look = (FacedExtractOptions){.min_confidence = options.look.min_confidence,
                                           .pick = FACED_PICK_ONLY};
    // These routes have no field to force a face with.
    enrolment.waiver = request->key.role == ROLE_ADMIN ? WAIVE_IDENTITY : WAIVE_NOTHING;
    if (!enrol_face(&request->call, request->gallery, &enrolment))
        return false;
    write_example(&request->json, id_format(enrolment.face).text, enrolment.name.text);
    return reply_json(request, 201);
}

static void write_page(Json *json, Db *db, int64_t collection, int64_t person, int64_t first,
                       int size) {
    store_list_faces(db, collection, person, 0, (int)FACED_MIN(first + size, INT_MAX));
    FaceRecord face;
    for (int64_t position = 0; store_next_face(db, &face); position++)
        if (position >= first)
            write_example(json, id_format(face.uuid).text, face.name);
}

bool compreface_list_examples(Request *request) {
    int page = 0, size = DEFAULT_PAGE_SIZE;
    const char *subject = "";
    fields_integer(request->fields, "page", 0, INT_MAX, &page);
    fields_integer(request->fields, "size", 1, INT_MAX, &size);
    fields_text(request->fields, "subject", &subject);
    size = FACED_MIN(size, MAX_PAGE_SIZE);
    int64_t collection = request->gallery->id,
            total = (int64_t)gallery_status(request->gallery).faces;
    PersonName name;
    Db *db;
    if (!fields_ok(request->fields) || !person_name_normalise(subject, &name, &request->error) ||
        !(db = request_read(request)))
        return false;
    PersonRecord person = {0};
    if (*subject)
        total =
            store_person(db, store_find_person(db, collection, &name), &person) ? person.faces : 0;
    Json *json = &request->json;
    json_object(json, NULL);
    json_array(json, "faces");
    if ((int64_t)page * size < total)
        write_page(json, db, collection, person.id, (int64_t)page * size, size);
    json_end(json);
    json_integer(json, "page_number", page);
    json_integer(json, "page_size", size);
    json_integer(json, "total_pages", (total + size - 1) / size);
    json_integer(json, "total_elements", total);
    return store_end(db) && reply_json(request, 200);
}

bool compreface_get_example(Request *request) {
    const char *media_type;
    // CompreFace answers an unknown id with an empty file.
    return (people_picture(&request->call, request->gallery, request->argument,
                           &request->response->body, &media_type) ||
            request->error.kind == FACED_NOT_FOUND) &&
           reply_body(request, "application/octet-stream");
}

bool compreface_delete_example(Request *request) {
    FaceDeletion face = {.id = request->argument};
    if (!people_delete_faces(&request->call, request->gallery, &face, 1, true))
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
    bool ok = people_delete_faces(&request->call, request->gallery, faces, count, false);
    json_array(&request->json, NULL);
    for (size_t i = 0; ok && i < count; i++)
        if (*faces[i].identity)
            write_example(&request->json, faces[i].id, faces[i].identity);
    free(faces);
    return ok && reply_json(request, 200);
}
