#include "server/http/origin.h"

#include <string.h>

static const char SEPARATORS[] = ", \t";

// Moves `list` to its next entry and gives that entry's length, which is 0 at the end.
static size_t next_entry(const char **list) {
    *list += strspn(*list, SEPARATORS);
    return strcspn(*list, SEPARATORS);
}

static size_t without_suffix(const char *text, size_t size, const char *suffix) {
    size_t length = strlen(suffix);
    return size > length && memcmp(text + size - length, suffix, length) == 0 ? size - length
                                                                              : size;
}

// Whether `text` spells `part`, which is all of `origin` or its host. A browser leaves out the
// scheme's usual port, which people and proxies may write.
static bool names_origin(const char *text, size_t size, const char *origin, const char *part) {
    size = without_suffix(text, size, "/");
    size = without_suffix(text, size, strncmp(origin, "https:", 6) == 0 ? ":443" : ":80");
    return size == strlen(part) && strncasecmp(text, part, size) == 0;
}

bool origin_check_list(const char *allowed, FacedError *error) {
    for (size_t size; allowed && (size = next_entry(&allowed)); allowed += size) {
        const char *host = memmem(allowed, size, "://", 3);
        const char *end = allowed + without_suffix(allowed, size, "/");
        bool valid = host && host + 3 + strcspn(host + 3, "/*, \t") == end;
        if (!valid && !(size == 1 && *allowed == '*'))
            return faced_fail(error, FACED_INVALID, "invalid_setting",
                              "allowed_origins has \"%.*s\". Write each origin as "
                              "https://HOST[:PORT], with no path, or * for all.",
                              (int)size, allowed);
    }
    return true;
}

bool origin_listed(const char *allowed, const char *origin) {
    for (size_t size; allowed && (size = next_entry(&allowed)); allowed += size)
        if ((size == 1 && *allowed == '*') || names_origin(allowed, size, origin, origin))
            return true;
    return false;
}

// A page cannot forge these headers: setting X-Forwarded-Host needs a preflight, which is refused.
bool origin_is_own(const char *origin, const char *fetch_site, const char *forwarded_host,
                   const char *host) {
    if (fetch_site)
        return strcmp(fetch_site, "same-origin") == 0;
    const char *authority = strstr(origin, "://");
    host = forwarded_host ? forwarded_host : host;
    return authority && host &&
           names_origin(host, strcspn(host, SEPARATORS), origin, authority + 3);
}
