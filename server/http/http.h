// The HTTP transport. Each connection has a thread of its own, so a handler may block without
// stalling anyone else. A request and its response belong to that thread.
#pragma once

#include "core/base/bytes.h"
#include "server/base/budget.h"

typedef struct HttpServer HttpServer;
typedef struct HttpExchange HttpExchange;

enum { HTTP_MAX_SEGMENTS = 8, HTTP_MAX_HEADERS = 8 };

typedef struct {
    const char *name, *value; // decoded, valid UTF-8 without NUL
} HttpParameter;

// Everything in it lives until the response is sent.
typedef struct {
    const char *method; // HEAD reads as GET; the transport leaves the reply's body out
    const char *segments[HTTP_MAX_SEGMENTS]; // of the path, each decoded by itself, valid UTF-8
    size_t segment_count;                    // a trailing slash adds none
    bool trailing_slash; // as in "/subjects/", where a client may have left a name empty
    const HttpParameter *query;
    size_t query_count;
    // Empty until `handle`, which may change it or free it early. A NUL follows its bytes.
    FacedBuffer *body;
    bool secure;              // it came over TLS
    const char *client;       // its IP address
    double deadline;          // on clock_seconds(): when waiting for a turn stops being worthwhile
    void *state;              // zeroed room of HttpHandler.state_size, for the handler
    const char *content_type; // NULL if absent
    BudgetShare *memory;      // its memory is charged to this; `admit` may set the owner
    HttpExchange *exchange;
} HttpRequest;

// NULL if absent.
const char *http_header(const HttpRequest *request, const char *name);

typedef enum { HTTP_MORE, HTTP_LAST, HTTP_BROKEN } HttpStep;
// Appends the next piece of a reply, given the request's state. It may wait for about a second, and
// append nothing. A reply that breaks off lacks its final chunk, so that the client can tell.
typedef HttpStep HttpProducer(void *state, FacedBuffer *piece);

// Starts as all zeros. The transport frees `body` and closes `file`.
typedef struct {
    int status;
    const char *content_type; // static
    FacedBuffer body;
    FacedBytes constant;   // sent in place of `body`, and never freed
    int file;              // if above 0, an open file that is sent whole in place of `body`
    HttpProducer *produce; // if not NULL, gives what follows `body`
    HttpParameter headers[HTTP_MAX_HEADERS]; // must live as long as the request
    size_t header_count;
    const char *route; // static label for the log and the metrics, which never see the path
} HttpResponse;

void http_add_header(HttpResponse *response, const char *name, const char *value);
int http_status_of(const FacedError *error);
// Answers {"error": {"code", "message"}} with the fitting status. Cannot fail.
void http_reply_error(HttpResponse *response, const FacedError *error);

typedef struct {
    // Sees the headers. To refuse, it fills the response and returns false; no body is then kept.
    bool (*admit)(void *context, HttpRequest *request, HttpResponse *response);
    // Gets the whole request, and fills the response.
    void (*handle)(void *context, HttpRequest *request, HttpResponse *response);
    void *context; // for both
    size_t state_size;
} HttpHandler;

typedef struct {
    const char *listen;                    // HOST:PORT; port 0 takes a free one
    const char *tls_certificate, *tls_key; // paths, or NULL
    const char *allowed_origins;           // comma-separated, or NULL
    size_t max_body, max_buffered;         // bytes in one body, and in all requests at once
    int max_connections;
    int request_seconds; // for a request to arrive and get its turn
    int idle_seconds;
} HttpOptions;

// Connections that were closed to make room keep their sockets until their threads have ended.
static inline int http_max_sockets(const HttpOptions *options) {
    return 2 * options->max_connections + 64;
}

// The strings and the handler's context must outlive the server.
HttpServer *http_start(const HttpOptions *options, const HttpHandler *handler, FacedError *error);
// Such as "http://127.0.0.1:8080".
const char *http_url(const HttpServer *server);
// Refuses new requests, lets running ones send their replies, and frees the server.
void http_stop(HttpServer *server);
