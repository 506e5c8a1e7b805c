// Reads MJPEG and snapshot URLs alike: it takes every frame of a reply, and asks again when that
// ends.
#include "server/base/clock.h"
#include "server/cli/common/signals.h"
#include "server/cli/watch/readers.h"
#include "server/cli/watch/splitter.h"

#include <curl/curl.h>
#include <string.h>

typedef struct {
    const Reading *reading;
    CURL *curl;
    Splitter splitter;
    FacedBuffer other;    // a snapshot that is not a JPEG
    size_t frames, bytes; // of this reply, and since its last frame
    double heard_at;
    FacedError *error;
} Reply;

static long status_of(const Reply *reply) {
    long status = 0;
    curl_easy_getinfo(reply->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_other_image(const Reply *reply) {
    const char *type = NULL;
    curl_easy_getinfo(reply->curl, CURLINFO_CONTENT_TYPE, &type);
    return type && strncasecmp(type, "image/", strlen("image/")) == 0 && !strcasestr(type, "jp");
}

static bool deliver(Reply *reply, FacedBytes image) {
    reply->frames++;
    reply->bytes = 0;
    reply->heard_at = clock_seconds();
    return reply->reading->deliver(reply->reading->context, image, 0, reply->error);
}

static bool no_pictures(FacedError *error) {
    return faced_fail(error, FACED_UNUSABLE, "bad_camera",
                      "The camera sends no JPEG pictures at that URL. Use its MJPEG, snapshot or "
                      "RTSP address, or add --ffmpeg for another kind of video.");
}

static size_t on_data(char *data, size_t one, size_t size, void *context) {
    (void)one;
    Reply *reply = context;
    if (status_of(reply) >= 300)
        return size;
    if ((reply->bytes += size) > SPLITTER_MAX_FILE)
        return no_pictures(reply->error);
    if (is_other_image(reply))
        return faced_buffer_append(&reply->other, data, size, reply->error) ? size : 0;
    bool ok = splitter_add(&reply->splitter, (FacedBytes){(uint8_t *)data, size}, reply->error);
    for (FacedBytes image; ok && splitter_next(&reply->splitter, &image);)
        ok = deliver(reply, image);
    return ok ? size : 0;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const Reply *reply = context;
    return *reply->reading->stop || clock_seconds() > reply->heard_at + STALL_SECONDS;
}

static bool set_options(Reply *reply) {
    CURL *curl = reply->curl;
    const Source *source = reply->reading->source;
    const long verify = !reply->reading->insecure;
    return !curl_easy_setopt(curl, CURLOPT_URL, source->address) &&
           !curl_easy_setopt(curl, CURLOPT_USERAGENT, "faced/" FACED_VERSION) &&
           !curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) &&
           !curl_easy_setopt(curl, CURLOPT_PROXY, "") &&
           !curl_easy_setopt(curl, CURLOPT_HTTP09_ALLOWED, 1L) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, verify) &&
           !curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 2 * verify) &&
           (!*source->user ||
            (!curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BASIC | CURLAUTH_DIGEST) &&
             !curl_easy_setopt(curl, CURLOPT_USERNAME, source->user) &&
             !curl_easy_setopt(curl, CURLOPT_PASSWORD, source->password))) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data) &&
           !curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress) &&
           !curl_easy_setopt(curl, CURLOPT_XFERINFODATA, reply) &&
           !curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

static bool explain(const Reply *reply, CURLcode result) {
    FacedError *error = reply->error;
    const long status = status_of(reply);
    if (result == CURLE_WRITE_ERROR) // on_data() has set the error
        return false;
    if (status == 401 || status == 403)
        return refuse_password(error);
    if (status >= 300)
        return faced_fail(error,
                          status >= 500 || status == 429 ? FACED_UNAVAILABLE : FACED_UNUSABLE,
                          "bad_camera", "The camera answers with status %ld.%s", status,
                          status < 400   ? " Give the URL that it redirects to."
                          : status < 500 ? " Check the URL."
                                         : "");
    if (result == CURLE_OK)
        return no_pictures(error);
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return faced_fail(
            error, FACED_UNUSABLE, "bad_camera",
            "The camera's certificate cannot be checked. --insecure takes it anyway.");
    if (result == CURLE_URL_MALFORMAT || result == CURLE_UNSUPPORTED_PROTOCOL)
        return faced_fail(error, FACED_INVALID, "invalid_source", "The camera's URL is malformed.");
    return faced_fail(error, FACED_UNAVAILABLE, "bad_camera", "No picture from the camera: %s.",
                      result != CURLE_ABORTED_BY_CALLBACK ? curl_easy_strerror(result)
                      : reply->bytes && !reply->frames    ? "It sends no JPEG, so try --ffmpeg"
                                                          : "It has stalled");
}

bool read_http(const Reading *reading, FacedError *error) {
    Reply reply = {.reading = reading, .curl = curl_easy_init(), .error = error};
    bool ok = (reply.curl && set_options(&reply)) || faced_out_of_memory(error);
    for (double due = 0; ok && wait_until(due, reading->stop);) {
        reply.heard_at = clock_seconds();
        due = reply.heard_at + 1 / reading->fps;
        reply.frames = reply.bytes = reply.other.size = 0;
        const CURLcode result = curl_easy_perform(reply.curl);
        FacedBytes last = faced_buffer_bytes(&reply.other);
        if (result == CURLE_OK && (last.size || splitter_last(&reply.splitter, &last)))
            ok = deliver(&reply, last);
        else if (result != CURLE_OK || !reply.frames)
            ok = *reading->stop || explain(&reply, result);
        splitter_free(&reply.splitter);
    }
    curl_easy_cleanup(reply.curl);
    faced_buffer_free(&reply.other);
    return ok;
}
