#include "server/cli/common/target.h"

#include "server/base/names.h"
#include "server/base/text.h"
#include "server/config/settings.h"
#include "server/service/folder.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The data folder of the system's service.
static const char SERVICE_DATA[] = "/var/lib/faced";

typedef struct {
    char scheme[8], host[256], port[8], path[512];
} Address;

// NULL for one that is unset or empty.
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool copy_part(CURLU *url, CURLUPart which, char *part, size_t size) {
    char *text = NULL;
    bool ok = curl_url_get(url, which, &text, CURLU_DEFAULT_PORT) == CURLUE_OK &&
              (size_t)snprintf(part, size, "%s", text) < size;
    curl_free(text);
    return ok;
}

static bool parse_address(const char *text, Address *address, FacedError *error) {
    CURLU *url = curl_url();
    if (!url)
        return faced_out_of_memory(error);
    bool ok = curl_url_set(url, CURLUPART_URL, text, CURLU_GUESS_SCHEME) == CURLUE_OK &&
              copy_part(url, CURLUPART_SCHEME, address->scheme, sizeof address->scheme) &&
              copy_part(url, CURLUPART_HOST, address->host, sizeof address->host) &&
              copy_part(url, CURLUPART_PORT, address->port, sizeof address->port) &&
              copy_part(url, CURLUPART_PATH, address->path, sizeof address->path) &&
              strncmp(address->scheme, "http", 4) == 0;
    curl_url_cleanup(url);
    if (!ok)
        return faced_fail(error, FACED_INVALID, "invalid_url",
                          "A server's URL must look like http://HOST:PORT or https://HOST.");
    // A daemon that listens on every address is reached on loopback.
    if (strcmp(address->host, "0.0.0.0") == 0)
        copy_text(address->host, "127.0.0.1");
    if (strcmp(address->host, "[::]") == 0)
        copy_text(address->host, "[::1]");
    for (size_t size = strlen(address->path); size && address->path[size - 1] == '/';)
        address->path[--size] = '\0';
    return true;
}

static bool is_loopback(const Address *address) {
    uint8_t numbers[4];
    return strcasecmp(address->host, "localhost") == 0 || strcmp(address->host, "[::1]") == 0 ||
           (inet_pton(AF_INET, address->host, numbers) == 1 && numbers[0] == 127);
}

// Another port on loopback could be a tunnel to anywhere.
static bool is_same_daemon(const Address *a, const Address *b) {
    return strcmp(a->port, b->port) == 0 &&
           (strcmp(a->host, b->host) == 0 || (is_loopback(a) && is_loopback(b)));
}

static const char *data_folder(const TargetFlags *flags, const Settings *settings) {
    if (flags->data)
        return flags->data;
    bool chosen = flags->config || variable("FACED_CONFIG") || variable("FACED_DATA");
    bool has_service = access(SERVICE_DATA, F_OK) == 0;
    return !chosen && has_service && access("data/" URL_FILE, F_OK) != 0 ? SERVICE_DATA
                                                                         : settings->service.data;
}

static bool take_key(Target *target, const char *text, FacedError *error) {
    const FacedBytes key = text_first_line(text);
    if (key.size >= sizeof target->key)
        return faced_fail(error, FACED_INVALID, "invalid_key", "The key is too long to be one.");
    *(char *)mempcpy(target->key, key.data, key.size) = '\0';
    return true;
}

static void set_url(Target *target, const Address *address) {
    snprintf(target->url, sizeof target->url, "%s://%s:%s%s", address->scheme, address->host,
             address->port, address->path);
}

static bool choose(const TargetFlags *flags, const Settings *settings, Target *target,
                   FacedError *error) {
    // A running daemon leaves its URL and its key in its data folder.
    const char *folder = data_folder(flags, settings);
    char local_url[300], local_key[300];
    errno = 0;
    folder_read_line(folder, URL_FILE, local_url, sizeof local_url);
    const bool running = *local_url, private = errno == EACCES;
    folder_read_line(folder, "admin.key", local_key, sizeof local_key);

    const char *given_url = flags->url ? flags->url : variable("FACED_URL");
    const char *default_url = running ? local_url : settings->http.listen;
    Address local, address;
    if ((running && !parse_address(local_url, &local, error)) ||
        !parse_address(given_url ? given_url : default_url, &address, error))
        return false;
    set_url(target, &address);
    bool is_ours = running && is_same_daemon(&address, &local);
    target->local = is_ours || is_loopback(&address);
    target->announced = is_ours && !given_url;

    const char *key = variable("FACED_KEY");
    if (!key && (running ? is_ours : target->local))
        key = settings->service.admin_key;
    if (!key && is_ours && *local_key)
        key = local_key;
    if (key)
        return take_key(target, key, error);
    if (running || !target->local)
        return faced_fail(error, FACED_UNAUTHENTICATED, "no_key",
                          "Set FACED_KEY to a key of the daemon at %.200s.", target->url);
    if (private)
        return faced_fail(error, FACED_UNAUTHENTICATED, "no_key",
                          "Only its owner can read the key in %.200s. Run this as that user, or "
                          "set FACED_URL and FACED_KEY.",
                          folder);
    return faced_fail(error, FACED_UNAVAILABLE, "unreachable",
                      "No daemon is running on the data folder %.200s. Start one with `faced "
                      "serve`, name its folder with --data, or set FACED_URL and FACED_KEY.",
                      folder);
}

bool target_find(const TargetFlags *flags, Target *target, FacedError *error) {
    *target = (Target){.ca_file = flags->ca_file ? flags->ca_file : variable("FACED_CA_FILE")};
    Settings settings;
    bool ok =
        settings_find(&settings, flags->config, error) && choose(flags, &settings, target, error);
    settings_free(&settings);
    return ok;
}

bool target_compreface(const char *url, const char *ca_file, Target *target, FacedError *error) {
    Address address;
    if (!parse_address(url, &address, error))
        return false;
    *target = (Target){.ca_file = ca_file, .local = is_loopback(&address), .compreface = true};
    set_url(target, &address);
    const char *key = variable("COMPREFACE_KEY");
    return key ? take_key(target, key, error)
               : faced_fail(error, FACED_UNAUTHENTICATED, "no_key",
                            "Set COMPREFACE_KEY to the API key of the recognition service.");
}
