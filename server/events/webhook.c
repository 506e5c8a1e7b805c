// Sends an event as Standard Webhooks 1.0.0 (standardwebhooks.com) has it: a POST whose headers
// give its id, the time of the attempt, and the HMAC-SHA256 of "id.time.body".
#include "server/events/link.h"
#include "server/events/message.h"

#include <curl/curl.h>
#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct curl_slist *make_headers(const Receiver *receiver, EventId id, FacedBytes body) {
    const long long now = time(NULL);
    char prefix[128], signature[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE) + 1] = "";
    snprintf(prefix, sizeof prefix, "%s.%lld.", id.text, now);
    uint8_t digest[SHA256_DIGEST_SIZE];
    struct hmac_sha256_ctx context;
    hmac_sha256_set_key(&context, sizeof receiver->secret, receiver->secret);
    hmac_sha256_update(&context, strlen(prefix), (const uint8_t *)prefix);
    hmac_sha256_update(&context, body.size, body.data);
    hmac_sha256_digest(&context, sizeof digest, digest);
    base64_encode_raw(signature, sizeof digest, digest);

    char lines[3][128];
    snprintf(lines[0], sizeof *lines, "webhook-id: %s", id.text);
    snprintf(lines[1], sizeof *lines, "webhook-timestamp: %lld", now);
    snprintf(lines[2], sizeof *lines, "webhook-signature: v1,%s", signature);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    for (size_t i = 0; headers && i < FACED_COUNT(lines); i++)
        if (!curl_slist_append(headers, lines[i])) {
            curl_slist_free_all(headers);
            headers = NULL;
        }
    return headers;
}

static size_t discard(const char *data, size_t size, size_t count, void *context) {
    (void)data, (void)context;
    return size * count;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    return *((const Link *)context)->stopping;
}

// libcurl follows no redirect unless it is told to.
static bool set_options(Link *link, FacedBytes body, struct curl_slist *headers) {
    const Receiver *receiver = link->receiver;
    const char *authorities = getenv("SSL_CERT_FILE"); // as OpenSSL reads it for MQTT
    CURL *curl = link->curl;
    return !curl_easy_setopt(curl, CURLOPT_URL, receiver->url) &&
           !curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https") &&
           !curl_easy_setopt(curl, CURLOPT_USERAGENT, "faced/" FACED_VERSION) &&
           !curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)LINK_SECONDS) &&
           !curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) &&
           (!authorities || !curl_easy_setopt(curl, CURLOPT_CAINFO, authorities)) &&
           (!*receiver->username ||
            (!curl_easy_setopt(curl, CURLOPT_USERNAME, receiver->username) &&
             !curl_easy_setopt(curl, CURLOPT_PASSWORD, receiver->password))) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size) &&
           !curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data) &&
           !curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFODATA, link) &&
           !curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

// The status decides, even if the body after it never ends.
static LinkOutcome judge(Link *link, CURLcode result, FacedError *error) {
    long status = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(link->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(link->curl, CURLINFO_RETRY_AFTER, &seconds);
    link->retry_after = (double)seconds;
    if (status / 100 == 2)
        return LINK_DELIVERED;
    if (status < 200) {
        faced_error_set(error, FACED_UNAVAILABLE, "not_delivered",
                        "The receiver did not answer: %s.", curl_easy_strerror(result));
        return LINK_DOWN;
    }
    faced_error_set(error, FACED_UNAVAILABLE, "not_delivered",
                    "The receiver answered with the status %ld.%s", status,
                    status / 100 == 3 ? " Redirects are not followed, so give it the final URL."
                    : status == 410   ? " That disables it, until an admin enables it again."
                                      : "");
    return status == 410                                       ? LINK_GONE
           : status == 429 || (status >= 502 && status <= 504) ? LINK_DOWN
                                                               : LINK_REFUSED;
}

LinkOutcome webhook_send(Link *link, const Event *event, FacedError *error) {
    if (!link->curl)
        link->curl = curl_easy_init();
    FacedBuffer body = {0};
    struct curl_slist *headers = NULL;
    LinkOutcome outcome = LINK_DOWN;
    if (link->curl && message_body(event, &body, error) &&
        (headers = make_headers(link->receiver, message_id(event), faced_buffer_bytes(&body))) &&
        set_options(link, faced_buffer_bytes(&body), headers))
        outcome = judge(link, curl_easy_perform(link->curl), error);
    else
        faced_out_of_memory(error);
    curl_slist_free_all(headers);
    faced_buffer_free(&body);
    return outcome;
}

void webhook_close(Link *link) {
    curl_easy_cleanup(link->curl);
    link->curl = NULL;
}
