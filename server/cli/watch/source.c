#include "server/cli/watch/source.h"

#include "server/base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <nettle/sha2.h>
#include <stdlib.h>

#define refuse(error, ...) faced_fail(error, FACED_INVALID, "invalid_source", __VA_ARGS__)

// Cuts at the end of a character, and replaces what is not text.
static void set_name(Source *source, const char *text, size_t length, size_t most) {
    size_t used = 0;
    for (size_t size; used < length; used += size) {
        size = text_character_size((const uint8_t *)text + used, length - used);
        const bool is_text = size && !iscntrl((unsigned char)text[used]);
        size = is_text ? size : 1;
        if (used + size > most)
            break;
        memcpy(source->name + used, is_text ? text + used : "_", size);
    }
    source->name[used] = '\0';
}

// A recorder's channels differ only in their paths, and must not pass for one camera.
static void name_camera(Source *source, const char *host) {
    const size_t length = strcspn(host, "/?#");
    struct sha256_ctx context;
    uint8_t hash[2];
    sha256_init(&context);
    sha256_update(&context, strlen(host), (const uint8_t *)host);
    sha256_digest(&context, sizeof hash, hash);
    set_name(source, host, length, sizeof source->name - sizeof "-abcd");
    snprintf(strchr(source->name, '\0'), sizeof "-abcd", "-%02x%02x", hash[0], hash[1]);
}

static bool unescape(const char *start, const char *end, char secret[static SECRET_SIZE],
                     FacedError *error) {
    if (start >= end)
        return true;
    char *text = curl_easy_unescape(NULL, start, (int)(end - start), NULL);
    const bool ok = (text || faced_out_of_memory(error)) &&
                    (snprintf(secret, SECRET_SIZE, "%s", text) < SECRET_SIZE ||
                     refuse(error, "The camera's user or password is too long."));
    curl_free(text);
    return ok;
}

static bool parse_url(const char *text, size_t scheme, Source *source, FacedError *error) {
    for (const char *next = text; *next; next++)
        if (*next == ' ' || iscntrl((unsigned char)*next))
            return refuse(error,
                          "The URL has a space or a control character. Write a space as %%20.");
    const char *start = text + scheme + strlen("://");
    const size_t length = strcspn(start, "/?#");
    // In admin:a/b@camera, a part of the password would be taken for the host.
    if (strchr(start + length, '@') && strcspn(start, ":@") < length)
        return refuse(error, "It is not clear where the URL's password ends. Give it in "
                             "FACED_CAMERA_PASSWORD, or write / ? # @ as %%2F %%3F %%23 %%40.");
    const char *at = memrchr(start, '@', length), *host = at ? at + 1 : start;
    const char *colon = at ? start + strcspn(start, ":") : NULL;
    if (at && !(unescape(start, FACED_MIN(colon, at), source->user, error) &&
                unescape(colon + 1, at, source->password, error)))
        return false;
    // Without its "@camera", admin:secret would be shown as a host and a port.
    const char *port = memrchr(host, ':', (size_t)(start + length - host));
    if (host == start + length || (port && start[length - 1] != ']' &&
                                   port + 1 + strspn(port + 1, "0123456789") != start + length))
        return refuse(error, "A camera's URL looks like rtsp://USER:PASSWORD@HOST:PORT/PATH.");
    snprintf(source->address, sizeof source->address, "%.*s%s", (int)(start - text), text, host);
    for (size_t i = 0; i < scheme; i++)
        source->address[i] = (char)tolower((unsigned char)text[i]);
    source->kind = strncmp(source->address, "http", 4) == 0 ? SOURCE_HTTP : SOURCE_STREAM;
    name_camera(source, host);
    return true;
}

static void set_file(Source *source, const char *path) {
    copy_text(source->address, path);
    set_name(source, basename(path), strlen(basename(path)), sizeof source->name - 1);
}

static bool parse_file_url(const char *text, Source *source, FacedError *error) {
    char *path = curl_easy_unescape(NULL, text + strlen("file://"), 0, NULL);
    if (!path)
        return faced_out_of_memory(error);
    set_file(source, path);
    curl_free(path);
    return true;
}

bool source_parse(const char *text, const char *password, Source *source, FacedError *error) {
    *source = (Source){.kind = SOURCE_FILE};
    if (strlen(text) >= sizeof source->address || (password && strlen(password) >= SECRET_SIZE))
        return refuse(error, "The source or its password is too long.");
    if (strncasecmp(text, "file:///", strlen("file:///")) == 0)
        return parse_file_url(text, source, error);
    size_t scheme = 0;
    while (isalpha((unsigned char)text[scheme]))
        scheme++;
    if (!scheme || strncmp(text + scheme, "://", 3) != 0) {
        set_file(source, text);
        return true;
    }
    if (!parse_url(text, scheme, source, error))
        return false;
    if (password)
        copy_text(source->password, password);
    return *source->user || !*source->password ||
           refuse(error, "There is a password, but no user. Put that in the URL, as in "
                         "rtsp://admin@HOST/PATH.");
}

char *source_whole_url(const Source *source) {
    if (!*source->user)
        return strdup(source->address);
    char *user = curl_easy_escape(NULL, source->user, 0),
         *password = curl_easy_escape(NULL, source->password, 0), *url;
    const char *host = strstr(source->address, "://") + 3;
    if (!user || !password ||
        asprintf(&url, "%.*s%s:%s@%s", (int)(host - source->address), source->address, user,
                 password, host) < 0)
        url = NULL;
    curl_free(user);
    curl_free(password);
    return url;
}

// Not even the length is left.
static void blot(char *start, size_t length) {
    const size_t stars = FACED_MIN(length, 3);
    memset(start, '*', stars);
    memmove(start + stars, start + length, strlen(start + length) + 1);
}

static void blot_all(char *line, const char *secret) {
    for (char *found = line; *secret && *found && (found = strstr(found, secret)); found++)
        blot(found, strlen(secret));
}

void source_hide(const Source *source, char *line) {
    if (source->kind == SOURCE_FILE || source->kind == SOURCE_WEBCAM)
        return;
    for (char *url = line; (url = strstr(url, "://"));) {
        url += 3;
        blot(url, strcspn(url, " "));
    }
    const char *host = strstr(source->address, "://") + 3, *path = host + strcspn(host, "/?#");
    blot_all(line, path + (*path != '\0'));
    blot_all(line, source->password);
}
