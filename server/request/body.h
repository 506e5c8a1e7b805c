// Tells what a body is. Its content decides wherever that is plain, because clients often send no
// Content-Type or a wrong one: curl calls everything a form. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

typedef enum { BODY_EMPTY, BODY_JSON, BODY_MULTIPART, BODY_FORM, BODY_UTF16, BODY_RAW } BodyKind;

// `content_type` may be NULL.
BodyKind body_kind(const char *content_type, FacedBytes body);
