#include "server/api/compreface/routes.h"

#include <string.h>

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

static Translation translate(const FacedError *error) {
    for (size_t i = 0; i < FACED_COUNT(translations); i++)
        if (strcmp(translations[i].ours, error->code) == 0)
            return translations[i];
    return (Translation){.status = error->kind == FACED_UNUSABLE ? 400 : http_status_of(error)};
}

void compreface_reply_error(HttpResponse *response, const FacedError *error) {
    Translation translation = translate(error);
    Json json = {0};
    json_object(&json, NULL);
    json_text(&json, "message", translation.message ? translation.message : error->message);
    json_integer(&json, "code", translation.code);
    FacedError failure;
    if (!json_reply(&json, translation.status, response, &failure))
        http_reply_error(response, &failure);
}
