#include "server/api/compreface/routes.h"

#define API "/api/v1"
#define SUBJECTS API "/recognition/subjects"
#define FACES API "/recognition/faces"
#define EMBEDDINGS API "/recognition/embeddings"

static bool get_status(Request *request) {
    Json *json = &request->json;
    json_object(json, NULL);
    json_flag(json, "demoFaceCollectionIsInconsistent", false);
    json_flag(json, "dbIsInconsistent", false);
    json_flag(json, "saveImagesToDB", true);
    json_text(json, "status", "OK");
    return reply_json(request, 200);
}

#define ROUTE(method, path, role, handle)                                                          \
    { method, path, SCOPE_COLLECTION, ROLE_##role, compreface_##handle }

static const Route routes[] = {
    ROUTE("POST", API "/recognition/recognize", IDENTIFY, recognize),
    ROUTE("POST", API "/detection/detect", IDENTIFY, detect),
    ROUTE("POST", API "/verification/verify", IDENTIFY, verify),
    ROUTE("POST", FACES "/{id}/verify", IDENTIFY, verify_example),
    ROUTE("POST", EMBEDDINGS "/recognize", IDENTIFY, recognize_embeddings),
    ROUTE("POST", EMBEDDINGS "/faces/{id}/verify", IDENTIFY, verify_example_embeddings),
    ROUTE("POST", API "/verification/embeddings/verify", IDENTIFY, verify_embeddings),

    ROUTE("POST", FACES, ENROLL, add_example),
    ROUTE("GET", FACES, ADMIN, list_examples),
    ROUTE("DELETE", FACES, ADMIN, delete_examples_of_subject),
    ROUTE("POST", FACES "/delete", ADMIN, delete_listed_examples),
    ROUTE("DELETE", FACES "/{id}", ADMIN, delete_example),
    ROUTE("GET", FACES "/{id}/img", ADMIN, get_example),

    ROUTE("POST", SUBJECTS, ADMIN, add_subject),
    ROUTE("GET", SUBJECTS, ADMIN, list_subjects),
    ROUTE("DELETE", SUBJECTS, ADMIN, delete_subjects),
    ROUTE("PUT", SUBJECTS "/{name}", ADMIN, rename_subject),
    ROUTE("DELETE", SUBJECTS "/{name}", ADMIN, delete_subject),

    {"GET", API "/consistence/status", SCOPE_PUBLIC, ROLE_IDENTIFY, get_status},
    {0},
};

static bool authenticate(Request *request) {
    const char *secret = http_header(request->http, "x-api-key");
    FacedError *error = &request->error;
    FacedFaceId uuid;
    if (!secret || !*secret)
        return faced_fail(error, FACED_INVALID, "missing_key", "Missing header: x-api-key");
    if (!id_parse(secret, &uuid))
        return faced_fail(error, FACED_INVALID, "invalid_field", "Service API key should be UUID");
    if (!access_authenticate(request->call.service->access, secret, request->http->client,
                             &request->key, error))
        return false;
    request->collection = request->key.collection;
    return request->key.collection_id ||
           faced_fail(error, FACED_NOT_FOUND, "unconfined_key",
                      "This API needs a key that is confined to a collection. Make one with: faced "
                      "keys create --role admin --collection NAME");
}

const Dialect compreface_dialect = {routes, authenticate, compreface_reply_error,
                                    compreface_mend_query};
