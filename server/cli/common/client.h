// An HTTP client for the daemon's API, or for CompreFace's, on libcurl.
#pragma once

#include "core/base/common.h"
#include "server/cli/common/target.h"
#include "server/http/http.h"

#include <cjson/cJSON.h>
#include <curl/curl.h>
#include <stdatomic.h>
#include <stdio.h>

// Starts as zeros but for `target`, which it borrows. It connects at the first call, keeps the
// connection until client_close(), and belongs to one thread.
typedef struct {
    const Target *target;
    CURL *curl;
    char code[64]; // of the last refusal
} Client;

typedef struct {
    const char *method;
    const char *path[6];        // the segments after /v1, not yet escaped; NULL ends them
    const HttpParameter *query; // ended by one without a name; may be NULL
    const char *content_type;   // NULL if there is no body
    FacedBytes body;
    const cJSON *json;              // in place of those two
    const char *header;             // one more, as a whole line; may be NULL
    FILE *download;                 // takes the body of a successful reply, in place of JSON
    void (*waiting)(void *context); // called now and then until the reply is complete
    void *context;
    int patience;               // the most seconds to wait, or 0 for any time
    const atomic_bool *give_up; // ends the wait once it is set; may be NULL
} ClientRequest;

// The caller deletes `*reply`; `reply` may be NULL. A refusal gives the daemon's own message, and
// a code that lives until the next call. No answer at all gives "unreachable". A busy daemon is
// asked again a few times. Redirects are not followed, so the key goes to the target alone.
bool client_call(Client *client, const ClientRequest *request, cJSON **reply, FacedError *error);
void client_close(Client *client);

// Members of a reply. What is missing, or of another type, reads as NULL, "" or NaN.
static inline cJSON *member(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static inline const char *member_text(const cJSON *object, const char *name) {
    const char *text = cJSON_GetStringValue(member(object, name));
    return text ? text : "";
}

static inline double member_number(const cJSON *object, const char *name) {
    return cJSON_GetNumberValue(member(object, name));
}
