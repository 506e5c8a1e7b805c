#include "server/store/faces.h"

#include "server/api/v1/page.h"
#include "server/api/v1/routes.h"
#include "server/service/people.h"
#include "server/store/people.h"

static void write_face(Json *json, const FaceRecord *face) {
    json_object(json, NULL);
    json_text(json, "id", id_format(face->uuid).text);
    json_text(json, "identity", face->name);
    write_time(json, "created_at", face->created_at);
    json_text(json, "enrolled_by", face->enrolled_by);
    json_end(json);
}

bool list_faces(Request *request) {
    Page page = page_open(request, "faces");
    const char *identity = NULL;
    fields_text(request->fields, "identity", &identity);
    PersonName name;
    int64_t after = 0, collection = request->gallery->id;
    Db *db;
    if (!fields_done(request->fields) || !page_id(request, &page, &after) ||
        (identity && !person_name_normalise(identity, &name, &request->error)) ||
        !(db = request_read(request)))
        return false;
    int64_t person = identity ? store_require_person(db, collection, &name) : 0;
    store_list_faces(db, collection, person, after, page.limit + 1);
    for (FaceRecord face; store_next_face(db, &face) && page_takes_id(&page, face.id);)
        write_face(&request->json, &face);
    return store_end(db) && page_reply(request, &page);
}

static bool reply_face(Request *request) {
    Db *db = request_read(request);
    FaceRecord face;
    if (db && store_require_face(db, request->gallery->id, request->argument, &face))
        write_face(&request->json, &face);
    return store_end(db) && reply_json(request, 200);
}

bool get_face(Request *request) {
    return fields_done(request->fields) && reply_face(request);
}

bool patch_face(Request *request) {
    const char *identity = "";
    fields_require(request->fields, "identity");
    fields_text(request->fields, "identity", &identity);
    PersonName name;
    return fields_done(request->fields) && person_name_parse(identity, &name, &request->error) &&
           people_move_face(&request->call, request->gallery, request->argument, &name) &&
           reply_face(request);
}

bool get_face_image(Request *request) {
    const char *media_type;
    return fields_done(request->fields) &&
           people_picture(&request->call, request->gallery, request->argument,
                          &request->response->body, &media_type) &&
           reply_body(request, media_type);
}

bool delete_face(Request *request) {
    FaceDeletion face = {.id = request->argument};
    return fields_done(request->fields) &&
           people_delete_faces(&request->call, request->gallery, &face, 1, true) &&
           reply_empty(request);
}
