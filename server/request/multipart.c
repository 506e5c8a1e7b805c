#include "server/request/multipart.h"

#include "core/base/common.h"
#include "server/base/text.h"

enum { MAX_PART_HEADERS = 8 << 10 };

static bool malformed(FacedError *error, const char *fault) {
    return faced_fail(error, FACED_INVALID, "invalid_multipart",
                      "The multipart body %s. Let an HTTP library build it, or send JSON.", fault);
}

static FacedBytes skip(FacedBytes bytes, size_t size) {
    return (FacedBytes){bytes.data + size, bytes.size - size};
}

static bool starts_with(FacedBytes bytes, const char *word) {
    size_t size = strlen(word);
    return bytes.size >= size && strncasecmp((const char *)bytes.data, word, size) == 0;
}

// Gives the text before the first separator, or all of it, and moves past that separator.
static FacedBytes take_until(FacedBytes *text, char separator) {
    const uint8_t *end = memchr(text->data, separator, text->size);
    FacedBytes front = {text->data, end ? (size_t)(end - text->data) : text->size};
    *text = skip(*text, front.size + (end != NULL));
    return front;
}

// The value of `name` in `type; a=1; b="2;3"`, or nothing. Forms escape a quote as %22.
static FacedBytes find_parameter(FacedBytes header, const char *name) {
    take_until(&header, ';');
    while (header.size) {
        FacedBytes key = text_trim(take_until(&header, '='));
        header = text_trim(header);
        bool quoted = starts_with(header, "\"");
        header = skip(header, quoted);
        FacedBytes value = text_trim(take_until(&header, quoted ? '"' : ';'));
        if (key.size == strlen(name) && starts_with(key, name))
            return value;
        if (quoted)
            take_until(&header, ';');
    }
    return (FacedBytes){0};
}

// Moves past the next delimiter, and gives what came before it. Text that only begins like the
// delimiter is content.
static bool take_content(Multipart *reader, FacedBytes *content) {
    for (FacedBytes rest = reader->rest;;) {
        const uint8_t *found =
            memmem(rest.data, rest.size, reader->delimiter, reader->delimiter_size);
        if (!found)
            return false;
        rest = skip(rest, (size_t)(found - rest.data) + reader->delimiter_size);
        if (!starts_with(rest, "--") && !(rest.size && strchr(" \t\r\n", *rest.data)))
            continue;
        *content = (FacedBytes){reader->rest.data, (size_t)(found - reader->rest.data)};
        reader->rest = rest;
        reader->ended = starts_with(rest, "--");
        return true;
    }
}

bool multipart_open(Multipart *reader, FacedBytes body, FacedError *error) {
    FacedBytes line = {0};
    while (body.size && !starts_with(line, "--"))
        line = text_trim(take_until(&body, '\n'));
    if (!starts_with(line, "--") || line.size == 2 || line.size > MULTIPART_MAX_BOUNDARY + 2)
        return malformed(error, "has no usable boundary");
    *reader = (Multipart){.rest = body, .delimiter = "\r\n", .delimiter_size = line.size + 2};
    memcpy(reader->delimiter + 2, line.data, line.size);
    // A form without fields is nothing but the closing delimiter.
    reader->ended = !body.size && starts_with(skip(line, line.size - 2), "--");
    return true;
}

bool multipart_next(Multipart *reader, MultipartPart *part, FacedError *error) {
    *part = (MultipartPart){0};
    FacedBytes whole;
    if (!take_content(reader, &whole))
        return malformed(error, "ends before its closing boundary, or its lines end without CR");
    const uint8_t *gap = memmem(whole.data, FACED_MIN(whole.size, MAX_PART_HEADERS), "\r\n\r\n", 4);
    if (!gap)
        return malformed(error, "has a part whose headers do not end");
    FacedBytes headers = {whole.data, (size_t)(gap - whole.data)};
    part->content = skip(whole, headers.size + 4);
    while (headers.size) {
        FacedBytes line = take_until(&headers, '\n');
        if (starts_with(line, "Content-Disposition:"))
            part->name = find_parameter(line, "name");
    }
    return (part->name.size && text_valid(part->name)) ||
           malformed(error, "has a part without a name");
}
