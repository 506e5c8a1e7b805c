// The named inputs of a request, wherever the client put them: in a JSON object, a multipart or
// URL-encoded form, the query, or a raw body, which is the field "image" or "matrix".
// Belongs to one thread.
//
// Failure is sticky. The first one goes into the FacedError given to fields_open(), later reads
// do nothing, and fields_done() reports it. Each reader returns whether it stored a value, so an
// absent or null field leaves the caller's default. What they give lives until fields_close().
#pragma once

#include "core/base/common.h"
#include "server/http/http.h"

#include <cjson/cJSON.h>

typedef struct Fields Fields;

// NULL for a malformed body. `error` and the request must outlive the fields. The body is parsed in
// place or freed, so a request can be opened only once.
Fields *fields_open(const HttpRequest *request, FacedError *error);
// The members of one object of another Fields' JSON, with failures of its own.
Fields *fields_open_object(const cJSON *object, FacedError *error);
void fields_close(Fields *fields);

// False if a read failed, or if the request has a field that nobody read, which it names.
bool fields_done(Fields *fields);
// False if a read failed.
bool fields_ok(const Fields *fields);

// Fails if the field is absent or null.
bool fields_require(Fields *fields, const char *name);
// True for a JSON null, which counts as read.
bool fields_null(Fields *fields, const char *name);
// True for an empty field of a query or of either kind of form, which counts as read.
bool fields_empty(Fields *fields, const char *name);
// True for text that starts with a letter, which does not count as read.
bool fields_is_word(Fields *fields, const char *name);

bool fields_text(Fields *fields, const char *name, const char **value);
bool fields_flag(Fields *fields, const char *name, bool *value);
bool fields_integer(Fields *fields, const char *name, int min, int max, int *value);
bool fields_number(Fields *fields, const char *name, double min, double max, double *value);
// Unix time, from the form of RFC 3339. The second drops the fraction of a second.
bool fields_moment(Fields *fields, const char *name, double *value);
bool fields_time(Fields *fields, const char *name, int64_t *value);
// The position in `choices`, which ends with NULL.
bool fields_choice(Fields *fields, const char *name, const char *const *choices, int *value);
// One integer, or an array of one or two. The second is 0 if there is only one.
bool fields_pair(Fields *fields, const char *name, int min, int max, int value[2]);
// A multipart file or the whole body as it is; otherwise base64. Read a file or a matrix only once.
bool fields_file(Fields *fields, const char *name, FacedBytes *value);
// Finite floats of this shape, from an array of rows, a flat array, or little-endian float32, raw
// or as base64. The bytes are aligned for float.
bool fields_matrix(Fields *fields, const char *name, FacedShape shape, FacedBytes *value);
// A member of a JSON body as it is. The name NULL gives the whole body, which may be an array.
bool fields_json(Fields *fields, const char *name, const cJSON **value);
