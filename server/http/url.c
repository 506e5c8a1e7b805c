#include "server/http/url.h"

#include "server/base/text.h"

#include <ctype.h>

static int hex_value(char digit) {
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

// Decodes in place, with `plus` for each +. A % that begins no escape stands for itself, since
// some clients escape nothing.
static bool decode(char *text, char plus, FacedError *error) {
    char *end = text;
    for (const char *at = text; *at; at++) {
        if (*at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            *end++ = (char)(hex_value(at[1]) << 4 | hex_value(at[2]));
            at += 2;
        } else {
            *end++ = *at == '+' ? plus : *at;
        }
    }
    *end = 0;
    return text_valid((FacedBytes){(uint8_t *)text, (size_t)(end - text)}) ||
           faced_fail(error, FACED_INVALID, "invalid_url",
                      "The URL or form holds a NUL or bytes that are not UTF-8. Percent-encode "
                      "text as UTF-8.");
}

bool url_parse_query(char *query, HttpParameter parameters[URL_MAX_PARAMETERS], size_t *count,
                     FacedError *error) {
    *count = 0;
    while (query) {
        char *value = strsep(&query, "&");
        if (!*value)
            continue;
        if (*count == URL_MAX_PARAMETERS)
            return faced_fail(error, FACED_INVALID, "too_many_fields",
                              "A query or form may have at most %d fields.", URL_MAX_PARAMETERS);
        char *name = strsep(&value, "=");
        if (!decode(name, ' ', error) || (value && !decode(value, ' ', error)))
            return false;
        parameters[(*count)++] = (HttpParameter){name, value ? value : ""};
    }
    return true;
}

// The path is split before it is decoded, so that a name may hold a slash.
static bool parse_path(char *path, HttpRequest *request, FacedError *error) {
    // A request that was meant for a proxy names the host first.
    if (strncasecmp(path, "http://", 7) == 0 || strncasecmp(path, "https://", 8) == 0)
        path = strchrnul(strchr(path, ':') + 3, '/');
    else if (*path != '/')
        return faced_fail(error, FACED_INVALID, "invalid_url", "The path must start with a slash.");
    path += *path == '/';
    for (request->segment_count = 0; path && *path;) {
        if (request->segment_count == HTTP_MAX_SEGMENTS)
            return faced_fail(
                error, FACED_NOT_FOUND, "no_route",
                "No route has more than %d segments. Write a slash in a name as %%2F.",
                HTTP_MAX_SEGMENTS);
        char *segment = strsep(&path, "/");
        request->trailing_slash = path && !*path;
        if (!decode(segment, '+', error))
            return false;
        request->segments[request->segment_count++] = segment;
    }
    return true;
}

bool url_parse_target(char *target, HttpParameter parameters[URL_MAX_PARAMETERS],
                      HttpRequest *request, FacedError *error) {
    char *path = strsep(&target, "?");
    request->query = parameters;
    return parse_path(path, request, error) &&
           url_parse_query(target, parameters, &request->query_count, error);
}
