#include "server/http/response.h"

#include "server/base/text.h"
#include "server/http/json.h"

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
    response->produce = NULL;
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
    // There was no memory even for that.
    response->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    response->content_type = "application/json";
    response->constant = text_bytes(
        "{\"error\":{\"code\":\"out_of_memory\",\"message\":\"Out of memory. Try again later.\"}}");
}

struct MHD_Response *response_whole(HttpResponse *response, size_t *size) {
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
    if (reply) // which closes the file
        response->file = 0;
    return reply;
}

bool response_send(struct MHD_Connection *mhd, const HttpResponse *response,
                   struct MHD_Response *reply, const HttpParameter *defaults,
                   size_t default_count) {
    if (!reply)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < default_count; i++) {
        bool wanted = defaults[i].value != NULL;
        for (size_t j = 0; wanted && j < response->header_count; j++)
            wanted = strcasecmp(response->headers[j].name, defaults[i].name) != 0;
        ok = !wanted || MHD_add_response_header(reply, defaults[i].name, defaults[i].value);
    }
    for (size_t i = 0; ok && i < response->header_count; i++)
        ok = MHD_add_response_header(reply, response->headers[i].name, response->headers[i].value);
    ok = ok && MHD_queue_response(mhd, (unsigned)response->status, reply);
    MHD_destroy_response(reply);
    return ok;
}
