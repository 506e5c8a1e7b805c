// Calls the API, on libcurl. A client keeps its connection, and belongs to one thread.
#pragma once

#include "core/base/common.h"
#include "server/cli/target.h"
#include "server/http/http.h"

#include <cjson/cJSON.h>
#include <stdio.h>

typedef struct Client Client;

typedef struct {
    const char *method;
    const char *path[5];        // the segments after /v1, not yet escaped; NULL ends them
    const HttpParameter *query; // ended by one without a name; may be NULL
    const char *cursor;         // of a list's next page
    const char *content_type;   // NULL if there is no body
    FacedBytes body;
    FILE *download;                 // takes the body of a successful reply, in place of JSON
    void (*waiting)(void *context); // called now and then until the reply is complete
    void *context;
} ClientRequest;

// The target must outlive the client.
Client *client_open(const Target *target, FacedError *error);
void client_close(Client *client);

// The caller deletes `*reply`; `reply` may be NULL. A refusal gives the daemon's own message, and
// a code that lives until the next call. No answer at all gives "unreachable". A busy daemon is
// asked again a few times.
bool client_call(Client *client, const ClientRequest *request, cJSON **reply, FacedError *error);
// The array called `name`, gathered from every page. The caller deletes it.
cJSON *client_list(Client *client, ClientRequest request, const char *name, FacedError *error);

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
