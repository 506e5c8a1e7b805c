// Reads a whole multipart/form-data body (RFC 7578) without copying it. libmicrohttpd's reader
// loses unquoted names, and needs a correct Content-Type. A reader belongs to one thread.
#pragma once

#include "core/base/bytes.h"

enum { MULTIPART_MAX_BOUNDARY = 200 };

typedef struct {
    FacedBytes rest; // what follows the last delimiter
    bool ended;      // that was the closing one, so there are no more parts
    char delimiter[MULTIPART_MAX_BOUNDARY + 4];
    size_t delimiter_size;
} Multipart;

typedef struct {
    FacedBytes name, content; // both point into the body, and end before `rest`
} MultipartPart;

// The first line that begins with "--" gives the boundary.
bool multipart_open(Multipart *reader, FacedBytes body, FacedError *error);
bool multipart_next(Multipart *reader, MultipartPart *part, FacedError *error);
