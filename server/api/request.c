#include "server/api/request.h"

#include <time.h>

bool reply_json(Request *request, int status) {
    return json_reply(&request->json, status, request->response, &request->error);
}

bool reply_empty(Request *request) {
    request->response->status = 204;
    return true;
}

bool reply_body(Request *request, const char *content_type) {
    request->response->status = 200;
    request->response->content_type = content_type;
    return true;
}

void write_time(Json *json, const char *key, int64_t unix_time) {
    struct tm parts;
    char text[64];
    const bool valid = unix_time < TIME_NEVER && gmtime_r(&(time_t){unix_time}, &parts) &&
                       strftime(text, sizeof text, "%4Y-%m-%dT%H:%M:%SZ", &parts);
    json_text(json, key, valid ? text : NULL);
}

void write_shape(Json *json, const char *key, FacedShape shape) {
    json_array(json, key);
    json_integer(json, NULL, shape.rows);
    json_integer(json, NULL, shape.columns);
    json_end(json);
}

void write_quality(Json *json, const FacedQuality *quality) {
    if (quality->judged)
        json_number(json, "quality", quality->value);
}
