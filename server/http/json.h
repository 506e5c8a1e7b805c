// Builds a JSON document from the top down. Running out of memory is sticky and shows only at the
// end. A writer starts as all zeros and belongs to one thread.
//
// `key` names a member of the open object, and is NULL inside an array and for the root.
// Keys and values are written out at once.
#pragma once

#include "server/http/http.h"

#include <cjson/cJSON.h>

enum { JSON_MAX_DEPTH = 12 };

typedef struct {
    FacedBuffer text;
    char closers[JSON_MAX_DEPTH];
    int depth;
    bool failed;
} Json;

void json_object(Json *json, const char *key);
void json_array(Json *json, const char *key);
// Closes the innermost object or array. Finishing closes all that are still open.
void json_end(Json *json);

// NULL writes null.
void json_text(Json *json, const char *key, const char *value);
// Empty text writes null.
void write_optional(Json *json, const char *key, const char *text);
void json_flag(Json *json, const char *key, bool value);
void json_integer(Json *json, const char *key, int64_t value);
// With the precision of a float. What is not finite writes null.
void json_number(Json *json, const char *key, double value);
// The same for a setting, which reads back exactly as it was given.
void json_double(Json *json, const char *key, double value);
// A file as a data: URL in base64, which a request takes back as an image.
void json_file(Json *json, const char *key, const char *media_type, FacedBytes file);
// Text that is JSON already. NULL writes null.
void json_raw(Json *json, const char *key, const char *value);
// {"code", "message"}
void json_error(Json *json, const char *key, const FacedError *error);

// Each of the three leaves the writer empty. json_finish() appends to `text`, and puts a NUL after
// it that its size does not count.
bool json_finish(Json *json, FacedBuffer *text, FacedError *error);
bool json_reply(Json *json, int status, HttpResponse *response, FacedError *error);
void json_discard(Json *json);
