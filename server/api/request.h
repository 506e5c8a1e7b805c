// What a route's handler works with. A request belongs to its connection's thread.
#pragma once

#include "server/http/json.h"
#include "server/request/fields.h"
#include "server/service/collections.h"
#include "server/service/timeline.h"

typedef struct Request Request;

typedef enum {
    SCOPE_PUBLIC,         // needs no key
    SCOPE_SERVER,         // needs a key that is not confined to a collection
    SCOPE_ANY,            // the handler keeps a confined key within its collection
    SCOPE_COLLECTION,     // acts on the request's collection, which must exist
    SCOPE_NEW_COLLECTION, // acts on it, though it need not exist
    // An invitation's key is refused on all routes but those of these two.
    SCOPE_ENROLMENT,  // as SCOPE_COLLECTION
    SCOPE_INVITATION, // needs such a key, and acts on its collection
} Scope;

typedef struct {
    const char *method;
    const char *path; // each {name} stands for one segment
    Scope scope;
    Role role;
    // Fills the response, or fails with the request's error.
    bool (*handle)(Request *request);
} Route;

// A family of routes, with its own way to present a key and to report an error.
typedef struct {
    const Route *routes; // ended by one without a method
    // Sets the call's key, and its collection if the path names none.
    bool (*authenticate)(Request *request);
    void (*reply_error)(HttpResponse *response, const FacedError *error);
    // May be NULL. Points `http` at another query, which it keeps in the request's mended_query.
    bool (*mend_query)(Request *request, HttpRequest *http);
} Api;

// How far a reply that comes in pieces has got. See v1/feeds.h.
typedef struct {
    int64_t collection;
    SightingFilter filter;
    Page page;
    int64_t revision;
    uint64_t news;
    double looked_at, sent_at, ends_at; // on clock_seconds(); the first is 0 while more may wait
} Feed;

struct Request {
    const HttpRequest *http;
    HttpResponse *response;
    const Api *api;
    const Route *route;
    const char *collection; // the path's {collection}
    const char *argument;   // its other {name}
    char allowed_methods[64];

    FacedError error;
    Feed feed;

    // The router opens and frees these.
    Call call; // its collection is open if the route acts on one that exists
    FacedBuffer mended_query;
    Fields *fields;
    Json json;
};

// Sends the request's JSON.
bool reply_json(Request *request, int status);
bool reply_empty(Request *request);
// For a body that the handler has filled.
bool reply_body(Request *request, const char *content_type);

// TIME_NEVER writes null.
void write_time(Json *json, const char *key, int64_t unix_time);
void write_shape(Json *json, const char *key, FacedShape shape);
// Writes nothing for a face whose quality is not judged.
void write_quality(Json *json, const FacedQuality *quality);
