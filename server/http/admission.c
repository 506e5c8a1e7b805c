#include "server/http/exchange.h"
#include "server/http/origin.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *length, *encoding, *type, *origin;
    bool ambiguous;
} Headers;

const char *http_header(const HttpRequest *request, const char *name) {
    return MHD_lookup_connection_value(request->exchange->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result note_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value) {
    (void)kind;
    Headers *headers = context;
    if (strcasecmp(name, "Content-Length") == 0) {
        headers->ambiguous |= headers->length && strcmp(headers->length, value) != 0;
        headers->length = value;
    } else if (strcasecmp(name, "Transfer-Encoding") == 0) {
        headers->ambiguous |= headers->encoding || strcasecmp(value, "chunked") != 0;
        headers->encoding = value;
    } else if (strcasecmp(name, "Content-Type") == 0) {
        headers->type = value;
    } else if (strcasecmp(name, "Origin") == 0) {
        headers->origin = value;
    }
    return MHD_YES;
}

// A proxy that found another end to the body than we do would let a request be smuggled inside it.
static bool read_framing(HttpExchange *exchange, const Headers *headers, FacedError *error) {
    exchange->chunked = headers->encoding != NULL;
    exchange->declared = headers->length ? strtoull(headers->length, NULL, 10) : 0;
    if (!headers->ambiguous && !(headers->length && headers->encoding))
        return true;
    exchange->closing = true;
    return faced_fail(error, FACED_INVALID, "invalid_framing",
                      "The body's length is unclear. Send either one Content-Length or "
                      "Transfer-Encoding: chunked.");
}

static bool check_capacity(const HttpServer *server, HttpExchange *exchange, bool has_room,
                           FacedError *error) {
    if (has_room && !server->stopping)
        return true;
    exchange->closing = true;
    if (has_room)
        return faced_fail(error, FACED_UNAVAILABLE, "stopping",
                          "The server is stopping. Try again shortly.");
    return faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                      "All %d connections that max_connections allows are busy. Try again shortly.",
                      server->options.max_connections);
}

static bool check_origin(const HttpExchange *exchange, const char *origin, FacedError *error) {
    return !origin || exchange->origin || origin_is_own(&exchange->request, origin) ||
           faced_fail(error, FACED_FORBIDDEN, "origin_not_allowed",
                      "Pages from this origin may not call the server. Add it to allowed_origins.");
}

static bool check_encoding(const HttpRequest *request, FacedError *error) {
    const char *encoding = http_header(request, "Content-Encoding");
    return !encoding ||
           !(strcasestr(encoding, "zip") || strcasecmp(encoding, "deflate") == 0 ||
             strcasecmp(encoding, "br") == 0 || strcasecmp(encoding, "zstd") == 0) ||
           faced_fail(error, FACED_UNSUPPORTED, "unsupported_encoding",
                      "The body is compressed. Send it without a Content-Encoding.");
}

bool admission_check_size(const HttpServer *server, uint64_t size, FacedError *error) {
    return size <= server->options.max_body ||
           faced_fail(error, FACED_TOO_LARGE, "body_too_large",
                      "The body is larger than the limit of %zu bytes. Send a smaller image or "
                      "batch, or raise max_body.",
                      server->options.max_body);
}

static bool answer_preflight(HttpExchange *exchange) {
    if (!exchange->origin || strcmp(exchange->method, "OPTIONS") != 0)
        return false;
    HttpResponse *response = &exchange->response;
    const char *asked = http_header(&exchange->request, "Access-Control-Request-Headers");
    *response = (HttpResponse){.status = MHD_HTTP_NO_CONTENT, .route = "preflight"};
    http_add_header(response, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE");
    http_add_header(response, "Access-Control-Max-Age", "600");
    if (asked && *asked)
        http_add_header(response, "Access-Control-Allow-Headers", asked);
    return true;
}

void admission_decide(const HttpServer *server, HttpExchange *exchange, bool has_room,
                      HttpParameter query[URL_MAX_PARAMETERS]) {
    HttpRequest *request = &exchange->request;
    Headers headers = {0};
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, note_header, &headers);
    request->content_type = headers.type;
    if (headers.origin && origin_listed(server->options.allowed_origins, headers.origin))
        exchange->origin = headers.origin;
    FacedError error;
    bool ok = read_framing(exchange, &headers, &error) &&
              check_capacity(server, exchange, has_room, &error) &&
              check_origin(exchange, headers.origin, &error) &&
              (exchange->target || faced_out_of_memory(&error)) &&
              url_parse_target(exchange->target, query, request, &error);
    if (ok && (answer_preflight(exchange) ||
               !server->handler.admit(server->handler.context, request, &exchange->response)))
        return;
    if (!ok || !admission_check_size(server, exchange->declared, &error) ||
        !check_encoding(request, &error))
        http_reply_error(&exchange->response, &error);
}
