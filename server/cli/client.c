#include "server/cli/client.h"

#include "server/base/names.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECT_SECONDS = 10, BUSY_ATTEMPTS = 5, MAX_REPLY = 256 << 20 };

struct Client {
    const Target *target;
    CURL *curl;
    char code[64];
};

// One attempt at a request.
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
    request->waiting(request->context);
    return 0;
}

// Redirects are not followed, so the key goes to the target alone.
static bool configure(CURL *curl, const Target *target) {
    // On its own machine a daemon is known by its data folder, not by the name in its certificate.
    long verify = !target->announced;
    return !curl_easy_setopt(curl, CURLOPT_USERAGENT, "faced/" FACED_VERSION) &&
           !curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) &&
           !curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, verify) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 2 * verify) &&
           (!target->ca_file || !curl_easy_setopt(curl, CURLOPT_CAINFO, target->ca_file)) &&
           (!target->local || !curl_easy_setopt(curl, CURLOPT_PROXY, ""));
}

Client *client_open(const Target *target, FacedError *error) {
    Client *client = calloc(1, sizeof *client);
    if (client)
        *client = (Client){.target = target, .curl = curl_easy_init()};
    if (client && client->curl && configure(client->curl, target))
        return client;
    client_close(client);
    (void)faced_out_of_memory(error);
    return NULL;
}

void client_close(Client *client) {
    if (client)
        curl_easy_cleanup(client->curl);
    free(client);
}

static bool append_text(FacedBuffer *url, const char *text, FacedError *error) {
    return faced_buffer_append(url, text, strlen(text), error);
}

static bool append_escaped(FacedBuffer *url, const char *lead, const char *text,
                           FacedError *error) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    bool ok = escaped ? append_text(url, lead, error) && append_text(url, escaped, error)
                      : faced_out_of_memory(error);
    curl_free(escaped);
    return ok;
}

// Deleting the person ".." must not delete the collection.
static bool check_segment(const char *segment, FacedError *error) {
    return (*segment && strcmp(segment, ".") != 0 && strcmp(segment, "..") != 0) ||
           faced_fail(error, FACED_INVALID, "invalid_name", "Nothing can be called \"%s\".",
                      segment);
}

static bool build_url(const Target *target, const ClientRequest *request, FacedBuffer *url,
                      FacedError *error) {
    bool ok = append_text(url, target->url, error) &&
              append_text(url, target->compreface ? "/api/v1" : "/v1", error);
    for (const char *const *segment = request->path; ok && *segment; segment++)
        ok = check_segment(*segment, error) && append_escaped(url, "/", *segment, error);
    const char *lead = "?";
    for (const HttpParameter *field = request->query; ok && field && field->name;
         field++, lead = "&")
        ok = append_escaped(url, lead, field->name, error) &&
             append_escaped(url, "=", field->value, error);
    if (ok && request->cursor)
        ok =
            append_text(url, lead, error) && append_escaped(url, "cursor=", request->cursor, error);
    return ok && faced_buffer_append(url, "", 1, error);
}

static bool prepare(Transfer *transfer, const char *url, struct curl_slist *headers) {
    CURL *curl = transfer->client->curl;
    const ClientRequest *request = transfer->request;
    FacedBytes body = request->body;
    bool has_body = strcmp(request->method, "GET") != 0 && strcmp(request->method, "DELETE") != 0;
    return !curl_easy_setopt(curl, CURLOPT_URL, url) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.size ? (const char *)body.data : "") &&
           !curl_easy_setopt(curl, CURLOPT_POST, (long)has_body) &&
           !curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method) &&
           !curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer) &&
           !curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!request->waiting);
}

static bool explain_silence(const Target *target, CURLcode result, FacedError *error) {
    const char *remedy = result == CURLE_PEER_FAILED_VERIFICATION
                             ? "If its certificate is self-made, name that with --ca-file."
                         : target->compreface
                             ? "Check that CompreFace runs there."
                             : "Check that the daemon runs, and that FACED_URL names it.";
    return faced_fail(error, FACED_UNAVAILABLE, "unreachable", "No answer from %.200s: %s. %s",
                      target->url, curl_easy_strerror(result), remedy);
}

static bool perform(Transfer *transfer, const char *url) {
    const Target *target = transfer->client->target;
    const char *type = transfer->request->content_type;
    char type_line[100], key_line[sizeof target->key + 32];
    snprintf(type_line, sizeof type_line, "Content-Type: %s", type ? type : "");
    snprintf(key_line, sizeof key_line, "%s %s",
             target->compreface ? "x-api-key:" : "Authorization: Bearer", target->key);
    struct curl_slist *headers = curl_slist_append(NULL, type_line);
    CURLcode result =
        headers && curl_slist_append(headers, key_line) && prepare(transfer, url, headers)
            ? curl_easy_perform(transfer->client->curl)
            : CURLE_OUT_OF_MEMORY;
    curl_slist_free_all(headers);
    curl_easy_getinfo(transfer->client->curl, CURLINFO_RESPONSE_CODE, &transfer->status);
    if (result == CURLE_WRITE_ERROR) // on_data has said why
        return false;
    return result == CURLE_OK || explain_silence(target, result, transfer->error);
}

static bool perform_until_served(Transfer *transfer, const char *url) {
    for (int attempt = 1; perform(transfer, url); attempt++) {
        if (transfer->status != 503 || attempt == BUSY_ATTEMPTS)
            return true;
        curl_off_t seconds = 0;
        curl_easy_getinfo(transfer->client->curl, CURLINFO_RETRY_AFTER, &seconds);
        sleep((unsigned)FACED_MIN(seconds, CONNECT_SECONDS));
        transfer->reply.size = 0;
    }
    return false;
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

static bool judge(const Transfer *transfer, const cJSON *reply) {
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
    Transfer transfer = {.client = client, .request = request, .error = error};
    FacedBuffer url = {0};
    bool ok = build_url(client->target, request, &url, error) &&
              perform_until_served(&transfer, (const char *)url.data);
    cJSON *parsed = cJSON_ParseWithLength((const char *)transfer.reply.data, transfer.reply.size);
    ok = ok && judge(&transfer, parsed);
    if (reply)
        *reply = ok ? parsed : NULL;
    if (!reply || !ok)
        cJSON_Delete(parsed);
    faced_buffer_free(&transfer.reply);
    faced_buffer_free(&url);
    return ok;
}

cJSON *client_list(Client *client, ClientRequest request, const char *name, FacedError *error) {
    cJSON *items = cJSON_CreateArray(), *page = NULL;
    bool ok = items || faced_out_of_memory(error);
    do {
        cJSON *previous = page; // which holds the cursor
        page = NULL;
        ok = ok && client_call(client, &request, &page, error);
        cJSON_Delete(previous);
        for (cJSON *item; (item = cJSON_DetachItemFromArray(member(page, name), 0));)
            cJSON_AddItemToArray(items, item);
        request.cursor = cJSON_GetStringValue(member(page, "next_cursor"));
    } while (request.cursor);
    cJSON_Delete(page);
    if (ok)
        return items;
    cJSON_Delete(items);
    return NULL;
}
