#include "server/http/body.h"

#include "core/base/common.h"
#include "server/base/text.h"

#include <ctype.h>

enum { SAMPLE_SIZE = 64 };

static bool is_type(const char *content_type, const char *type) {
    return content_type && strncasecmp(content_type, type, strlen(type)) == 0;
}

static bool begins_as_text(FacedBytes body) {
    for (size_t at = 0, length; at < FACED_MIN(body.size, SAMPLE_SIZE); at += length) {
        length = text_character_size(body.data + at, body.size - at);
        if (!length || (body.data[at] < ' ' && !isspace(body.data[at])))
            return false;
    }
    return true;
}

// PGM and PPM are the only images that begin with text.
static bool begins_as_pnm(FacedBytes body) {
    return body.size > 2 && body.data[0] == 'P' && isdigit(body.data[1]) &&
           (isspace(body.data[2]) || body.data[2] == '#');
}

static bool begins_as_form(FacedBytes body) {
    size_t at = 0, limit = FACED_MIN(body.size, SAMPLE_SIZE);
    while (at < limit && (islower(body.data[at]) || isdigit(body.data[at]) || body.data[at] == '_'))
        at++;
    return at > 0 && at < limit && body.data[at] == '=';
}

static bool begins_as_utf16_object(FacedBytes body) {
    return body.size >= 4 &&
           (memcmp(body.data, "\xFF\xFE{\0", 4) == 0 || memcmp(body.data, "\xFE\xFF\0{", 4) == 0);
}

// Raw floats may begin with any byte, so one brace or two dashes prove nothing.
static bool begins_as_json(FacedBytes body, bool text, const char *content_type) {
    if (*body.data != '{' && *body.data != '[')
        return false;
    bool has_key = body.size > 1 && body.data[1] == '"';
    return text || is_type(content_type, "application/json") ||
           (has_key && !is_type(content_type, "application/octet-stream"));
}

static bool begins_as_multipart(FacedBytes body) {
    const uint8_t *end = memchr(body.data, '\n', FACED_MIN(body.size, SAMPLE_SIZE));
    FacedBytes line = {body.data, end ? (size_t)(end - body.data) : body.size};
    return line.size > 2 && memcmp(line.data, "--", 2) == 0 && begins_as_text(line);
}

BodyKind body_kind(const char *content_type, FacedBytes body) {
    size_t start = text_mark_size(body);
    while (start < body.size && isspace(body.data[start]))
        start++;
    if (start == body.size)
        return BODY_EMPTY;
    if (begins_as_utf16_object(body))
        return BODY_UTF16;
    FacedBytes rest = {body.data + start, body.size - start};
    bool text = begins_as_text(body) && !begins_as_pnm(body);
    if (begins_as_json(rest, text, content_type))
        return BODY_JSON;
    if (begins_as_multipart(rest) || (text && is_type(content_type, "multipart/")))
        return BODY_MULTIPART;
    if (text && begins_as_form(body))
        return BODY_FORM;
    return text && is_type(content_type, "application/json") ? BODY_JSON : BODY_RAW;
}
