#include "server/api/compreface/routes.h"

#include "server/base/text.h"

#include <string.h>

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
    if (!call_authenticate(&request->call, secret, request->http->client))
        return false;
    request->collection = request->call.key.collection;
    return request->call.key.collection_id ||
           faced_fail(error, FACED_NOT_FOUND, "unconfined_key",
                      "This API needs a key that is confined to a collection. Make one with: faced "
                      "keys create --role admin --collection NAME");
}

typedef struct {
    const char *ours;
    int status, code;
    const char *message; // where clients compare the text; NULL keeps ours, which says more
} Translation;

static const Translation translations[] = {
    {"forbidden", 403, 1, NULL},
    {"missing_content", 400, 5, NULL},
    {"invalid_key", 404, 10, "Recognition service with this API Key not found"},
    {"unconfined_key", 404, 10, NULL},
    {"collection_not_found", 404, 10, NULL},
    {"missing_key", 400, 20, NULL},
    {"invalid_base64", 400, 21, "Provided value is not Base64"},
    {"invalid_field", 400, 26, NULL},
    {"invalid_name", 400, 26, NULL},
    {"no_face", 400, 28, "No face is found in the given image"},
    {"face_too_small", 400, 28, "No face is found in the given image"},
    {"low_quality", 400, 28, NULL},
    {"bad_image", 400, 28, NULL},
    {"unsupported_format", 400, 28, NULL},
    {"invalid_threshold", 400, 28, NULL},
    {"multiple_faces", 400, 31, "More than one face in the source image"},
    {"missing_parameter", 400, 33, NULL},
    {"missing_part", 400, 34, NULL},
    {"invalid_embeddings", 400, 37, NULL},
    {"identity_not_found", 404, 42, NULL},
    {"identity_exists", 400, 43, "Subject already exists"},
    {"face_not_found", 404, 44, "Image ID not found"},
    {"method_not_allowed", 404, 0, NULL},
};

// {"message", "code"}, with CompreFace's status and number for the error.
static void reply_error(HttpResponse *response, const FacedError *error) {
    Translation translation = {.status =
                                   error->kind == FACED_UNUSABLE ? 400 : http_status_of(error)};
    for (size_t i = 0; i < FACED_COUNT(translations); i++)
        if (strcmp(translations[i].ours, error->code) == 0)
            translation = translations[i];
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "message", translation.message ? translation.message : error->message);
    json_integer(&json, "code", translation.code);
    FacedError failure;
    if (!json_reply(&json, translation.status, response, &failure))
        http_reply_error(response, &failure);
}

// The first "?" that an option's name and "=" follow, or NULL.
static char *find_joint(char *value) {
    static const char *const options[] = {
        "?det_prob_threshold=", "?status=", "?limit=", "?prediction_count=", "?face_plugins="};
    for (char *mark = strchr(value, '?'); mark; mark = strchr(mark + 1, '?'))
        for (size_t i = 0; i < FACED_COUNT(options); i++)
            if (strncmp(mark, options[i], strlen(options[i])) == 0)
                return mark;
    return NULL;
}

// The JavaScript SDK joins some options to the query with a second "?", as in
// ?subject=Ann?det_prob_threshold=0.8. A plain parser would make all of that the name.
static bool mend_query(Request *request, HttpRequest *http) {
    size_t most = http->query_count, text_size = 0;
    for (size_t i = 0; i < http->query_count; i++)
        for (const char *next = http->query[i].value; text_size++, *next; next++)
            most += *next == '?';
    if (!most)
        return true;
    FacedBuffer *memory = &request->mended_query;
    if (!faced_buffer_reserve(memory, most * sizeof(HttpParameter) + text_size, &request->error))
        return false;
    HttpParameter *mended = (HttpParameter *)memory->data;
    char *text = (char *)(mended + most);
    size_t count = 0;
    for (size_t i = 0; i < http->query_count; i++) {
        char *value = text;
        text = stpcpy(text, http->query[i].value) + 1;
        mended[count++] = (HttpParameter){http->query[i].name, value};
        for (char *joint; (joint = find_joint(value));) {
            *joint = '\0';
            value = joint + 1;
            const char *name = strsep(&value, "=");
            mended[count++] = (HttpParameter){name, value};
        }
    }
    http->query = mended;
    http->query_count = count;
    return true;
}

const Api compreface_api = {routes, authenticate, reply_error, mend_query};
