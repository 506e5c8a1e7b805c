#include "core/base/common.h"
#include "server/base/text.h"
#include "server/http/exchange.h"
#include "server/request/json.h"

#include <assert.h>
#include <sys/stat.h>
#include <unistd.h>

void http_add_header(HttpResponse *response, const char *name, const char *value) {
    assert(response->header_count < HTTP_MAX_HEADERS);
    response->headers[response->header_count++] = (HttpParameter){name, value};
}

int http_status_of(const FacedError *error) {
    static const int statuses[] = {
        [FACED_INTERNAL] = 500,    [FACED_INVALID] = 400,         [FACED_UNSUPPORTED] = 415,
        [FACED_UNUSABLE] = 422,    [FACED_TOO_LARGE] = 413,       [FACED_NOT_FOUND] = 404,
        [FACED_CONFLICT] = 409,    [FACED_UNAUTHENTICATED] = 401, [FACED_FORBIDDEN] = 403,
        [FACED_UNAVAILABLE] = 503, [FACED_NO_SPACE] = 507,
    };
    return statuses[error->kind];
}

void response_clear_body(HttpResponse *response) {
    faced_buffer_free(&response->body);
    response->constant = (FacedBytes){0};
    if (response->file > 0)
        close(response->file);
    response->file = 0;
}

void http_reply_error(HttpResponse *response, const FacedError *error) {
    response_clear_body(response);
    Json json = {0};
    json_object(&json, NULL);
    json_error(&json, "error", error);
    FacedError failure;
    if (json_reply(&json, http_status_of(error), response, &failure))
        return;
    response->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    response->content_type = "application/json";
    response->constant = text_bytes(
        "{\"error\":{\"code\":\"out_of_memory\",\"message\":\"Out of memory. Try again later.\"}}");
}

static struct MHD_Response *create_reply(HttpResponse *response, size_t *size) {
    if (response->file <= 0) {
        FacedBytes body =
            response->constant.data ? response->constant : faced_buffer_bytes(&response->body);
        *size = body.size;
        return MHD_create_response_from_buffer(body.size, (void *)body.data,
                                               MHD_RESPMEM_PERSISTENT);
    }
    struct stat status;
    if (fstat(response->file, &status) != 0)
        return NULL;
    *size = (size_t)status.st_size;
    struct MHD_Response *reply = MHD_create_response_from_fd(*size, response->file);
    if (reply)
        response->file = 0;
    return reply;
}

// Adds a header unless it has no value or the handler has set it.
static bool add_default(struct MHD_Response *reply, const HttpResponse *response, const char *name,
                        const char *value) {
    for (size_t i = 0; i < response->header_count; i++)
        if (strcasecmp(response->headers[i].name, name) == 0)
            return true;
    return !value || MHD_add_response_header(reply, name, value);
}

static bool add_headers(struct MHD_Response *reply, const HttpExchange *exchange) {
    const HttpResponse *response = &exchange->response;
    const HttpParameter defaults[] = {
        {"Content-Type", response->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Request-Id", exchange->id},
        {"Connection", exchange->closing ? "close" : NULL},
        {"WWW-Authenticate", response->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
        {"Retry-After", response->status == MHD_HTTP_SERVICE_UNAVAILABLE ? "1" : NULL},
        {"Access-Control-Allow-Origin", exchange->origin},
        {"Access-Control-Expose-Headers", exchange->origin ? "X-Request-Id, Retry-After" : NULL},
        {"Vary", exchange->origin ? "Origin" : NULL},
    };
    for (size_t i = 0; i < FACED_COUNT(defaults); i++)
        if (!add_default(reply, response, defaults[i].name, defaults[i].value))
            return false;
    for (size_t i = 0; i < response->header_count; i++)
        if (!MHD_add_response_header(reply, response->headers[i].name, response->headers[i].value))
            return false;
    return true;
}

bool response_send(HttpExchange *exchange) {
    struct MHD_Response *reply = create_reply(&exchange->response, &exchange->sent);
    if (!reply)
        return false;
    exchange->replied =
        add_headers(reply, exchange) &&
        MHD_queue_response(exchange->connection, (unsigned)exchange->response.status, reply);
    MHD_destroy_response(reply);
    return exchange->replied;
}
