#include "server/cli/common/client.h"

#include "server/base/names.h"
#include "server/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECT_SECONDS = 10, BUSY_ATTEMPTS = 5, MAX_REPLY = 256 << 20 };

// A request under way.
typedef struct {
    Client *client;
    const ClientRequest *request;
    FacedBuffer reply;
    long status;
    FacedError *error;
} Transfer;

static size_t on_data(char *data, size_t one, size_t size, void *context) {
    (void)one;
    Transfer *transfer = context;
    curl_easy_getinfo(transfer->client->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    bool ok;
    if (transfer->request->download && transfer->status == 200)
        ok = fwrite(data, 1, size, transfer->request->download) == size ||
             faced_fail(transfer->error, FACED_NO_SPACE, "cannot_write",
                        "Cannot write the download: %s.", strerror(errno));
    else if (transfer->reply.size + size > MAX_REPLY)
        ok = faced_fail(transfer->error, FACED_INTERNAL, "bad_reply", "The reply is over %d MB.",
                        MAX_REPLY >> 20);
    else
        ok = faced_buffer_append(&transfer->reply, data, size, transfer->error);
    return ok ? size : 0;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const ClientRequest *request = ((Transfer *)context)->request;
    if (request->waiting)
        request->waiting(request->context);
    return request->give_up && *request->give_up;
}

// Appends `lead` as it is, and then `text` percent-encoded.
static bool append(FacedBuffer *url, const char *lead, const char *text, FacedError *error) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    if (!escaped)
        return faced_out_of_memory(error);
    bool ok = faced_buffer_append(url, lead, strlen(lead), error) &&
              faced_buffer_append(url, escaped, strlen(escaped), error);
    curl_free(escaped);
    return ok;
}

static bool build_url(const Target *target, const ClientRequest *request, FacedBuffer *url,
                      FacedError *error) {
    bool ok = append(url, target->url, "", error) &&
              append(url, target->compreface ? "/api/v1" : "/v1", "", error);
    for (const char *const *segment = request->path; ok && *segment; segment++) {
        // Deleting the person ".." must not delete the collection.
        if (!**segment || strcmp(*segment, ".") == 0 || strcmp(*segment, "..") == 0)
            return faced_fail(error, FACED_INVALID, "invalid_name", "Nothing can be called \"%s\".",
                              *segment);
        ok = append(url, "/", *segment, error);
    }
    for (const HttpParameter *field = request->query; ok && field && field->name; field++)
        ok = append(url, field == request->query ? "?" : "&", field->name, error) &&
             append(url, "=", field->value, error);
    return ok && faced_buffer_append(url, "", 1, error);
}

static bool set_options(Transfer *transfer, const char *url, struct curl_slist *headers) {
    CURL *curl = transfer->client->curl;
    const Target *target = transfer->client->target;
    const ClientRequest *request = transfer->request;
    FacedBytes body = request->body;
    long has_body = strcmp(request->method, "GET") != 0 && strcmp(request->method, "DELETE") != 0;
    // On its own machine a daemon is known by its data folder, not by the name in its certificate.
    long verify = !target->announced;
    return !curl_easy_setopt(curl, CURLOPT_URL, url) &&
           !curl_easy_setopt(curl, CURLOPT_USERAGENT, "faced/" FACED_VERSION) &&
           !curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) &&
           !curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->patience) &&
           !curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, verify) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 2 * verify) &&
           (!target->ca_file || !curl_easy_setopt(curl, CURLOPT_CAINFO, target->ca_file)) &&
           (!target->local || !curl_easy_setopt(curl, CURLOPT_PROXY, "")) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.size ? (const char *)body.data : "") &&
           !curl_easy_setopt(curl, CURLOPT_POST, has_body) &&
           !curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method) &&
           !curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer) &&
           !curl_easy_setopt(curl, CURLOPT_NOPROGRESS,
                             (long)!(request->waiting || request->give_up));
}

// True if there is an answer, whatever its status.
static bool perform(Transfer *transfer, const char *url) {
    CURL *curl = transfer->client->curl;
    const Target *target = transfer->client->target;
    const char *type = transfer->request->content_type;
    char type_line[100], key_line[sizeof target->key + 32];
    snprintf(type_line, sizeof type_line, "Content-Type: %s", type ? type : "");
    snprintf(key_line, sizeof key_line, "%s %s",
             target->compreface ? "x-api-key:" : "Authorization: Bearer", target->key);
    struct curl_slist *headers = curl_slist_append(NULL, type_line);
    CURLcode result = CURLE_OUT_OF_MEMORY;
    const char *more = transfer->request->header;
    if (headers && curl_slist_append(headers, key_line) &&
        (!more || curl_slist_append(headers, more)) && set_options(transfer, url, headers))
        result = curl_easy_perform(curl);
    for (int attempt = 1; result == CURLE_OK; attempt++) {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->status);
        if (transfer->status != 503 || attempt == BUSY_ATTEMPTS)
            break;
        curl_off_t seconds = 0;
        curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
        sleep((unsigned)FACED_MIN(seconds, CONNECT_SECONDS));
        transfer->reply.size = 0;
        result = curl_easy_perform(curl);
    }
    curl_slist_free_all(headers);
    if (result == CURLE_OK || result == CURLE_WRITE_ERROR) // on_data() has set the error
        return result == CURLE_OK;
    const char *remedy = target->compreface
                             ? "Check that CompreFace runs there."
                             : "Check that the daemon runs, and that FACED_URL names it.";
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        remedy = "If its certificate is self-made, name that with --ca-file.";
    return faced_fail(transfer->error, FACED_UNAVAILABLE, "unreachable",
                      "No answer from %.200s: %s. %s", target->url, curl_easy_strerror(result),
                      remedy);
}

static FacedErrorKind kind_of(long status) {
    for (FacedError error = {.kind = FACED_INTERNAL}; error.kind <= FACED_NO_SPACE; error.kind++)
        if (http_status_of(&error) == status)
            return error.kind;
    return FACED_INTERNAL;
}

static bool explain_compreface(const Transfer *transfer, const cJSON *reply) {
    enum { UNKNOWN_KEY = 10, MALFORMED_KEY = 26 };
    double code = member_number(reply, "code");
    // Its own message would repeat the key.
    if (code == UNKNOWN_KEY || code == MALFORMED_KEY)
        return faced_fail(
            transfer->error, FACED_UNAUTHENTICATED, "compreface_refused",
            "CompreFace does not know COMPREFACE_KEY as a recognition service's key.");
    return faced_fail(transfer->error, FACED_INTERNAL, "compreface_refused",
                      "%.150s answered with status %ld, where CompreFace would give data. %.150s",
                      transfer->client->target->url, transfer->status,
                      member_text(reply, "message"));
}

// Turns anything but a complete success into an error.
static bool check_reply(const Transfer *transfer, const cJSON *reply) {
    Client *client = transfer->client;
    bool complete = cJSON_IsObject(reply) || transfer->status == 204 || transfer->request->download;
    if (transfer->status / 100 == 2 && complete)
        return true;
    if (client->target->compreface)
        return explain_compreface(transfer, reply);
    const cJSON *problem = member(reply, "error");
    copy_text(client->code, member_text(problem, "code"));
    if (*client->code)
        return faced_fail(transfer->error, kind_of(transfer->status), client->code, "%s",
                          member_text(problem, "message"));
    // A proxy in between has a limit of its own on bodies.
    return faced_fail(transfer->error, transfer->status == 413 ? FACED_TOO_LARGE : FACED_INTERNAL,
                      "bad_reply", "%.200s answered with status %ld, and not as faced does.",
                      client->target->url, transfer->status);
}

bool client_call(Client *client, const ClientRequest *request, cJSON **reply, FacedError *error) {
    ClientRequest sent = *request;
    char *json = request->json ? cJSON_PrintUnformatted(request->json) : NULL;
    if (json) {
        sent.content_type = "application/json";
        sent.body = text_bytes(json);
    }
    Transfer transfer = {.client = client, .request = &sent, .error = error};
    FacedBuffer url = {0};
    if (!client->curl)
        client->curl = curl_easy_init();
    bool ok = (client->curl && (json || !request->json)) || faced_out_of_memory(error);
    ok = ok && build_url(client->target, request, &url, error) &&
         perform(&transfer, (const char *)url.data);
    cJSON *parsed = cJSON_ParseWithLength((const char *)transfer.reply.data, transfer.reply.size);
    ok = ok && check_reply(&transfer, parsed);
    if (reply)
        *reply = ok ? parsed : NULL;
    if (!reply || !ok)
        cJSON_Delete(parsed);
    faced_buffer_free(&transfer.reply);
    faced_buffer_free(&url);
    cJSON_free(json);
    return ok;
}

void client_close(Client *client) {
    curl_easy_cleanup(client->curl);
}
