// Tells what kind a request's body is. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

typedef enum { BODY_EMPTY, BODY_JSON, BODY_MULTIPART, BODY_FORM, BODY_UTF16, BODY_FILE } BodyKind;

// A NUL must follow the body. `content_type` may be NULL.
BodyKind body_kind(const char *content_type, FacedBytes body);
