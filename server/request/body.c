#include "server/request/body.h"

#include "core/base/common.h"
#include "server/base/text.h"

#include <ctype.h>

enum { SAMPLE_SIZE = 64, MAX_BOUNDARY_LINE = 128 };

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

// A few floats can be text by chance, so there the type is believed.
static bool is_text(FacedBytes body, const char *content_type) {
    bool few_floats = body.size < SAMPLE_SIZE && body.size % sizeof(float) == 0 &&
                      is_type(content_type, "application/octet-stream");
    return !few_floats && begins_as_text(body) && !begins_as_pnm(body);
}

// Raw floats may begin with any bytes, but only one above 1e17 ends in a closing bracket.
static bool is_json(FacedBytes body, bool text, const char *content_type) {
    if (*body.data != '{' && *body.data != '[')
        return false;
    while (isspace(body.data[body.size - 1]))
        body.size--;
    return text || is_type(content_type, "application/json") ||
           body.data[body.size - 1] == (*body.data == '{' ? '}' : ']');
}

// Two dashes and a line break prove nothing either, unless a part's header follows.
static bool begins_as_multipart(FacedBytes body, bool text, const char *content_type) {
    static const char header[] = "\ncontent-";
    if (body.size <= 2 || memcmp(body.data, "--", 2) != 0)
        return false;
    const uint8_t *end = memchr(body.data, '\n', FACED_MIN(body.size, MAX_BOUNDARY_LINE));
    size_t line = end ? (size_t)(end - body.data) : body.size;
    bool has_header = body.size - line >= strlen(header) &&
                      strncasecmp((const char *)body.data + line, header, strlen(header)) == 0;
    return text || ((has_header || is_type(content_type, "multipart/")) &&
                    begins_as_text((FacedBytes){body.data, line}));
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
    bool text = is_text(body, content_type);
    if (is_json(rest, text, content_type))
        return BODY_JSON;
    if (begins_as_multipart(rest, text, content_type) ||
        (text && is_type(content_type, "multipart/")))
        return BODY_MULTIPART;
    if (text && begins_as_form(body))
        return BODY_FORM;
    return text && is_type(content_type, "application/json") ? BODY_JSON : BODY_RAW;
}
