// Opening gathers the query and the body into one list of named fields, and the readers convert
// them. No message repeats a value: it could be an image or a key.
#include "server/request/fields.h"

#include "server/base/clock.h"
#include "server/base/text.h"
#include "server/http/url.h"
#include "server/request/base64.h"
#include "server/request/body.h"
#include "server/request/document.h"
#include "server/request/multipart.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FIELDS = URL_MAX_PARAMETERS };

typedef enum { FROM_JSON, FROM_URL_ENCODING, FROM_PART, FROM_WHOLE_BODY } Source;

typedef struct {
    const char *name;
    Source source;
    bool read;
    const cJSON *json; // if it is from JSON
    FacedBytes bytes;  // otherwise; a NUL follows them
    void *decoded;     // owned: the file or matrix that was made from it
} Field;

struct Fields {
    FacedError *error;
    bool failed;
    const cJSON *root; // the JSON that the fields come from, or NULL
    cJSON *tree;       // the same, if these fields own it
    size_t count;
    Field list[MAX_FIELDS];
};

#define fail(fields, ...)                                                                          \
    ((fields)->failed = true, faced_fail((fields)->error, FACED_INVALID, __VA_ARGS__))

// NULL if absent. A file that is the whole body answers to both "image" and "matrix".
static Field *find(Fields *fields, const char *name) {
    for (Field *field = fields->list; field < fields->list + fields->count; field++)
        if (strcmp(field->name, name) == 0 ||
            (field->source == FROM_WHOLE_BODY && strcmp(name, "matrix") == 0))
            return field;
    return NULL;
}

static bool add(Fields *fields, Field field) {
    if (fields->count == MAX_FIELDS)
        return fail(fields, "too_many_fields", "A request may have at most %d fields.", MAX_FIELDS);
    if (find(fields, field.name))
        return fail(fields, "duplicate_field", "The field \"%.40s\" is given twice. Keep one.",
                    field.name);
    fields->list[fields->count++] = field;
    return true;
}

static bool add_parameters(Fields *fields, const HttpParameter *parameters, size_t count) {
    for (const HttpParameter *each = parameters; count--; each++)
        if (!add(fields, (Field){each->name, FROM_URL_ENCODING, .bytes = text_bytes(each->value)}))
            return false;
    return true;
}

// A root that is no object becomes a field without a name, which only fields_json() can read.
static bool add_members(Fields *fields, const cJSON *root) {
    fields->root = root;
    if (!cJSON_IsObject(root))
        return add(fields, (Field){"", FROM_JSON, .json = root});
    for (const cJSON *member = root->child; member; member = member->next)
        if (!add(fields, (Field){member->string, FROM_JSON, .json = member}))
            return false;
    return true;
}

static bool add_form(Fields *fields, FacedBuffer *body) {
    if (!text_valid(faced_buffer_bytes(body)))
        return fail(fields, "invalid_url",
                    "The form holds bytes that are not text. Send a file as multipart.");
    // A form that was saved in a file ends with a line break.
    while (body->size && strchr("\r\n", body->data[body->size - 1]))
        body->data[--body->size] = 0;
    HttpParameter parameters[URL_MAX_PARAMETERS];
    size_t count;
    return url_parse_query((char *)body->data, parameters, &count, fields->error) &&
           add_parameters(fields, parameters, count);
}

static bool add_parts(Fields *fields, FacedBuffer *body) {
    Multipart reader;
    if (!multipart_open(&reader, faced_buffer_bytes(body), fields->error))
        return false;
    for (MultipartPart part; !reader.ended;) {
        if (!multipart_next(&reader, &part, fields->error))
            return false;
        // The reader has passed the bytes after both, so NULs can take their place.
        body->data[part.name.data + part.name.size - body->data] = 0;
        body->data[part.content.data + part.content.size - body->data] = 0;
        if (!add(fields, (Field){(const char *)part.name.data, FROM_PART, .bytes = part.content}))
            return false;
    }
    return true;
}

static bool add_body(Fields *fields, const HttpRequest *request) {
    FacedBytes body = faced_buffer_bytes(request->body);
    if (!body.size)
        return true;
    // The transport has charged for the body. This is for one copy of what it holds: the strings
    // of a JSON tree, decoded base64, or the file in a decode worker.
    if (!budget_charge(request->memory, body.size, fields->error))
        return false;
    switch (body_kind(request->content_type, body)) {
    case BODY_EMPTY:
        return true;
    case BODY_JSON:
        fields->tree = document_parse(body, request->memory, fields->error);
        // The tree has its own strings, and what is decoded from them takes the text's place.
        faced_buffer_free(request->body);
        return fields->tree && add_members(fields, fields->tree);
    case BODY_MULTIPART:
        return add_parts(fields, request->body);
    case BODY_FORM:
        return add_form(fields, request->body);
    case BODY_UTF16:
        return fail(fields, "invalid_json", "The body is UTF-16. Send JSON as UTF-8.");
    default:
        return add(fields, (Field){"image", FROM_WHOLE_BODY, .bytes = body});
    }
}

static Fields *new_fields(FacedError *error) {
    Fields *fields = malloc(sizeof *fields);
    if (!fields) {
        faced_out_of_memory(error);
        return NULL;
    }
    memset(fields, 0, offsetof(Fields, list));
    fields->error = error;
    return fields;
}

Fields *fields_open(const HttpRequest *request, FacedError *error) {
    Fields *fields = new_fields(error);
    if (fields && add_parameters(fields, request->query, request->query_count) &&
        add_body(fields, request))
        return fields;
    fields_close(fields);
    return NULL;
}

Fields *fields_open_object(const cJSON *object, FacedError *error) {
    if (!cJSON_IsObject(object)) {
        faced_error_set(error, FACED_INVALID, "invalid_field", "This must be a JSON object.");
        return NULL;
    }
    Fields *fields = new_fields(error);
    if (fields && add_members(fields, object))
        return fields;
    fields_close(fields);
    return NULL;
}

void fields_close(Fields *fields) {
    if (!fields)
        return;
    for (size_t i = 0; i < fields->count; i++)
        free(fields->list[i].decoded);
    cJSON_Delete(fields->tree);
    free(fields);
}

__attribute__((format(printf, 3, 4))) static bool must_be(Fields *fields, const char *name,
                                                          const char *format, ...) {
    if (fields->failed)
        return false;
    char expectation[sizeof fields->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expectation, sizeof expectation, format, arguments);
    va_end(arguments);
    return fail(fields, "invalid_field", "The field \"%s\" must be %s.", name, expectation);
}

// Marks the field as read. NULL if it is absent or null, or after a failure.
static Field *take(Fields *fields, const char *name) {
    Field *field = fields->failed ? NULL : find(fields, name);
    if (!field)
        return NULL;
    field->read = true;
    return cJSON_IsNull(field->json) ? NULL : field;
}

// NULL if the field is not text.
static const char *text_of(const Field *field) {
    if (field->json)
        return cJSON_GetStringValue(field->json);
    return text_valid(field->bytes) ? (const char *)field->bytes.data : NULL;
}

// NaN if the field is not a number.
static double number_of(const Field *field) {
    if (field->json)
        return cJSON_GetNumberValue(field->json);
    double value;
    return text_of(field) && text_to_number(text_of(field), &value) ? value : NAN;
}

static bool is_integer(double value, int min, int max) {
    return value >= min && value <= max && value == floor(value);
}

bool fields_ok(const Fields *fields) {
    return !fields->failed;
}

static bool fail_for_no_object(Fields *fields) {
    return fail(fields, "invalid_json", "The body must be a JSON object.");
}

bool fields_done(Fields *fields) {
    for (size_t i = 0; i < fields->count && !fields->failed; i++) {
        const Field *field = &fields->list[i];
        if (field->read)
            continue;
        if (field->json && field->json == fields->root)
            return fail_for_no_object(fields);
        if (field->source == FROM_WHOLE_BODY)
            return fail(fields, "invalid_json", "The body is neither a JSON object nor a form.");
        return fail(fields, "unknown_field",
                    "This request takes no field \"%.40s\". /openapi.yaml lists those it takes.",
                    field->name);
    }
    return !fields->failed;
}

bool fields_require(Fields *fields, const char *name) {
    const Field *field = find(fields, name);
    if (fields->failed || (field && !cJSON_IsNull(field->json)))
        return !fields->failed;
    if (fields->root && !cJSON_IsObject(fields->root))
        return fail_for_no_object(fields);
    return fail(fields, "missing_field", "The field \"%s\" is required.", name);
}

bool fields_null(Fields *fields, const char *name) {
    const Field *field = find(fields, name);
    return !fields->failed && field && cJSON_IsNull(field->json) && !take(fields, name);
}

bool fields_empty(Fields *fields, const char *name) {
    const Field *field = find(fields, name);
    return field && !field->json && !field->bytes.size && take(fields, name);
}

bool fields_is_word(Fields *fields, const char *name) {
    const Field *field = fields->failed ? NULL : find(fields, name);
    const char *text = field ? text_of(field) : NULL;
    return text && isalpha((unsigned char)*text);
}

bool fields_text(Fields *fields, const char *name, const char **value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    const char *text = text_of(field);
    if (!text)
        return must_be(fields, name, "a string of UTF-8");
    *value = text;
    return true;
}

bool fields_flag(Fields *fields, const char *name, bool *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    if (cJSON_IsBool(field->json)) {
        *value = cJSON_IsTrue(field->json);
        return true;
    }
    // A bare ?wait means true.
    const char *text = field->json ? NULL : text_of(field);
    return (text && text_to_flag(*text ? text : "true", value)) ||
           must_be(fields, name, "true or false");
}

bool fields_integer(Fields *fields, const char *name, int min, int max, int *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    double number = number_of(field);
    if (!is_integer(number, min, max))
        return must_be(fields, name, "a whole number from %d to %d", min, max);
    *value = (int)number;
    return true;
}

bool fields_number(Fields *fields, const char *name, double min, double max, double *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    double number = number_of(field);
    if (!(number >= min && number <= max))
        return must_be(fields, name, "a number from %g to %g", min, max);
    *value = number;
    return true;
}

bool fields_moment(Fields *fields, const char *name, double *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    const char *text = text_of(field);
    return (text && clock_parse(text, value)) ||
           must_be(fields, name, "a time with its zone, such as 2030-01-31T18:00:00Z");
}

bool fields_time(Fields *fields, const char *name, int64_t *value) {
    double moment = 0;
    const bool read = fields_moment(fields, name, &moment);
    if (read)
        *value = (int64_t)floor(moment);
    return read;
}

bool fields_choice(Fields *fields, const char *name, const char *const *choices, int *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    const char *text = text_of(field);
    if (text && text_to_choice(text, choices, value))
        return true;
    char list[sizeof fields->error->message];
    text_list_choices(list, sizeof list, choices);
    return must_be(fields, name, "%s", list);
}

// In a query or form, a pair is written 112,92 or 112x92.
bool fields_pair(Fields *fields, const char *name, int min, int max, int value[2]) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    double numbers[2] = {number_of(field), NAN};
    int count = 1;
    const char *text = field->json ? NULL : text_of(field);
    const char *separator = text ? strpbrk(text, ",x") : NULL;
    if (cJSON_IsArray(field->json)) {
        count = cJSON_GetArraySize(field->json);
        for (int i = 0; i < 2; i++)
            numbers[i] = cJSON_GetNumberValue(cJSON_GetArrayItem(field->json, i));
    } else if (separator) {
        char *end;
        numbers[0] = strtod(text, &end);
        count = end > text && end == separator && text_to_number(end + 1, &numbers[1]) ? 2 : 0;
    }
    if (count < 1 || count > 2 || !is_integer(numbers[0], min, max) ||
        (count == 2 && !is_integer(numbers[1], min, max)))
        return must_be(fields, name, "one or two whole numbers from %d to %d", min, max);
    value[0] = (int)numbers[0];
    value[1] = count == 2 ? (int)numbers[1] : 0;
    return true;
}

// Memory that the field owns. NULL if there is none, which fails the fields.
static void *allocate(Fields *fields, Field *field, size_t size) {
    free(field->decoded);
    field->decoded = malloc(size);
    if (!field->decoded)
        fields->failed = !faced_out_of_memory(fields->error);
    return field->decoded;
}

static bool decode_base64(Fields *fields, Field *field, FacedBytes *value) {
    const char *text = text_of(field);
    if (!text)
        return must_be(fields, field->name, "a string of base64");
    // To pass over these spaces would silently damage the file.
    if (field->source == FROM_URL_ENCODING && strchr(text, ' '))
        return fail(fields, "invalid_base64",
                    "The field \"%s\" has a space. In a form or query, write + as %%2B.",
                    field->name);
    FacedBytes digits = text_trim(text_bytes(text));
    uint8_t *data = allocate(fields, field, base64_room(digits.size));
    size_t size;
    if (!data)
        return false;
    if (!base64_decode(digits, data, &size))
        return fail(fields, "invalid_base64",
                    "The field \"%s\" is not base64, from character %zu on. Send the file's "
                    "content: a path or URL is never opened.",
                    field->name, size);
    *value = (FacedBytes){data, size};
    return true;
}

static bool is_upload(const Field *field) {
    return field->source == FROM_PART || field->source == FROM_WHOLE_BODY;
}

bool fields_file(Fields *fields, const char *name, FacedBytes *value) {
    Field *field = take(fields, name);
    if (!field || !is_upload(field))
        return field && decode_base64(fields, field, value);
    *value = field->bytes;
    return true;
}

// False unless the array has `count` items. One that is not a number becomes NaN.
static bool copy_numbers(const cJSON *array, size_t count, float *values) {
    size_t i = 0;
    const cJSON *item = cJSON_IsArray(array) ? array->child : NULL;
    for (; item && i < count; item = item->next)
        values[i++] = (float)cJSON_GetNumberValue(item);
    return i == count && !item;
}

static bool copy_rows(const cJSON *array, FacedShape shape, float *values) {
    if (!cJSON_IsArray(array->child))
        return copy_numbers(array, faced_shape_size(shape), values);
    // A vector may come as one row or as one column.
    if (!array->child->next && shape.columns == 1)
        return copy_numbers(array->child, (size_t)shape.rows, values);
    if (cJSON_GetArraySize(array) != shape.rows)
        return false;
    for (const cJSON *row = array->child; row; row = row->next, values += shape.columns)
        if (!copy_numbers(row, (size_t)shape.columns, values))
            return false;
    return true;
}

// Leaves the floats in `decoded`. False if the field is not a matrix of this shape.
static bool decode_matrix(Fields *fields, Field *field, FacedShape shape, size_t size) {
    if (cJSON_IsArray(field->json))
        return allocate(fields, field, size) && copy_rows(field->json, shape, field->decoded);
    // Base64 is longer than its floats, so the size tells the two apart. The copy aligns them.
    if (is_upload(field) && field->bytes.size == size)
        return allocate(fields, field, size) && memcpy(field->decoded, field->bytes.data, size);
    FacedBytes bytes = {0};
    return field->source != FROM_WHOLE_BODY && text_of(field) &&
           decode_base64(fields, field, &bytes) && bytes.size == size;
}

bool fields_matrix(Fields *fields, const char *name, FacedShape shape, FacedBytes *value) {
    Field *field = take(fields, name);
    if (!field)
        return false;
    size_t count = faced_shape_size(shape), size = count * sizeof(float);
    if (!decode_matrix(fields, field, shape, size))
        return must_be(fields, name,
                       "%d by %d, the collection's size: an array of rows, or base64 of %zu bytes "
                       "of little-endian float32",
                       shape.rows, shape.columns, size);
    const float *values = field->decoded;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i])) // NOLINT(clang-analyzer-core.CallAndMessage): all are set
            return must_be(fields, name, "finite numbers that fit a float, unlike element %zu", i);
    *value = (FacedBytes){field->decoded, size};
    return true;
}

bool fields_json(Fields *fields, const char *name, const cJSON **value) {
    if (!name) {
        if (fields->failed || !fields->root)
            return false;
        for (size_t i = 0; i < fields->count; i++)
            fields->list[i].read |= fields->list[i].source == FROM_JSON;
        *value = fields->root;
        return true;
    }
    const Field *field = take(fields, name);
    if (!field)
        return false;
    if (!field->json)
        return must_be(fields, name, "sent in a JSON body");
    *value = field->json;
    return true;
}
