// Reads a whole multipart/form-data body (RFC 7578) without copying it. libmicrohttpd's reader
// loses unquoted names and boundaries that other parameters follow. Belongs to one thread.
#pragma once

#include "core/base/bytes.h"

enum { MULTIPART_MAX_BOUNDARY = 200 };

typedef struct {
    FacedBytes rest; // what follows the last delimiter
    char delimiter[MULTIPART_MAX_BOUNDARY + 4];
    size_t delimiter_size;
} Multipart;

typedef struct {
    FacedBytes name, content;
} MultipartPart;

// If `content_type` is NULL or names no boundary, the body's first line gives it.
bool multipart_open(Multipart *reader, const char *content_type, FacedBytes body,
                    FacedError *error);
// Whether the closing delimiter has been reached.
bool multipart_ended(const Multipart *reader);
bool multipart_next(Multipart *reader, MultipartPart *part, FacedError *error);
