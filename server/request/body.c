// Clients often send no Content-Type or a wrong one: curl calls everything a form. So the content
// decides. Text that opens with a bracket is JSON, with "--" multipart, and with "name=" a form.
// Anything else is a file. No image opens in those ways, and raw floats that do are not text.
#include "server/request/body.h"

#include "core/base/common.h"
#include "server/base/text.h"

#include <ctype.h>

// How many bytes at the front must be text. A multipart body's first header reaches past them.
enum { TEXT_SAMPLE = 32 };

static bool is_type(const char *content_type, const char *type) {
    return content_type && strncasecmp(content_type, type, strlen(type)) == 0;
}

static bool is_text(const char *content_type, FacedBytes body) {
    // A few floats can be text by chance, so there the type is believed.
    if (body.size < TEXT_SAMPLE && body.size % sizeof(float) == 0 &&
        is_type(content_type, "application/octet-stream"))
        return false;
    for (size_t at = 0, length; at < FACED_MIN(body.size, TEXT_SAMPLE); at += length) {
        length = text_character_size(body.data + at, body.size - at);
        if (!length || (body.data[at] < ' ' && !isspace(body.data[at])))
            return false;
    }
    return true;
}

BodyKind body_kind(const char *content_type, FacedBytes body) {
    size_t mark = text_mark_size(body);
    FacedBytes rest = text_trim((FacedBytes){body.data + mark, body.size - mark});
    if (!rest.size)
        return BODY_EMPTY;
    const char *start = (const char *)rest.data;
    char last = start[rest.size - 1];
    bool text = is_text(content_type, body);
    // JSON with a stray byte still closes its bracket, as only a float above 1e17 would.
    if ((*start == '{' && (text || last == '}')) || (*start == '[' && (text || last == ']')))
        return BODY_JSON;
    if (!text) // Windows PowerShell saves JSON as UTF-16, which gets a refusal of its own.
        return strcmp(start, "\xFF\xFE{") == 0 ? BODY_UTF16 : BODY_FILE;
    // A preamble may come before the first delimiter.
    if (strncmp(start, "--", 2) == 0 ||
        (is_type(content_type, "multipart/") && strstr(start, "\n--")))
        return BODY_MULTIPART;
    size_t name = strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return name && start[name] == '=' ? BODY_FORM : BODY_FILE;
}
