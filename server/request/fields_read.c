// No message repeats a value: it could be an image or a key.
#include "server/base/text.h"
#include "server/request/base64.h"
#include "server/request/field_list.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define fail(fields, ...)                                                                          \
    ((fields)->failed = true, faced_fail((fields)->error, FACED_INVALID, __VA_ARGS__))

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
static const Field *take(Fields *fields, const char *name) {
    Field *field = fields->failed ? NULL : fields_find(fields, name);
    if (!field)
        return NULL;
    field->read = true;
    return cJSON_IsNull(field->json) ? NULL : field;
}

// NULL if the field is not text.
static const char *text_of(Fields *fields, const Field *field) {
    if (field->source == FIELD_JSON)
        return cJSON_GetStringValue(field->json);
    if (field->source == FIELD_ENCODED)
        return (const char *)field->bytes.data;
    return text_valid(field->bytes) ? fields_copy_text(fields, field->bytes) : NULL;
}

// NaN if the field is not a number.
static double number_of(Fields *fields, const Field *field) {
    if (field->source == FIELD_JSON)
        return cJSON_GetNumberValue(field->json);
    const char *text = text_of(fields, field);
    double value;
    return text && text_to_number(text, &value) ? value : NAN;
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
        if (field->source == FIELD_BODY)
            return fail(fields, "invalid_json", "The body is neither a JSON object nor a form.");
        return fail(fields, "unknown_field",
                    "This request takes no field \"%.40s\". /openapi.yaml lists those it takes.",
                    field->name);
    }
    return !fields->failed;
}

bool fields_require(Fields *fields, const char *name) {
    const Field *field = fields_find(fields, name);
    if (fields->failed || (field && !cJSON_IsNull(field->json)))
        return !fields->failed;
    if (fields->root && !cJSON_IsObject(fields->root))
        return fail_for_no_object(fields);
    return fail(fields, "missing_field", "The field \"%s\" is required.", name);
}

bool fields_null(Fields *fields, const char *name) {
    const Field *field = fields_find(fields, name);
    return !fields->failed && field && cJSON_IsNull(field->json) && !take(fields, name);
}

bool fields_is_word(Fields *fields, const char *name) {
    const Field *field = fields->failed ? NULL : fields_find(fields, name);
    const char *text = field ? text_of(fields, field) : NULL;
    return text && isalpha((unsigned char)*text);
}

bool fields_text(Fields *fields, const char *name, const char **value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    const char *text = text_of(fields, field);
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
    const char *text = field->json ? NULL : text_of(fields, field);
    return (text && text_to_flag(*text ? text : "true", value)) ||
           must_be(fields, name, "true or false");
}

bool fields_integer(Fields *fields, const char *name, int min, int max, int *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    double number = number_of(fields, field);
    if (!is_integer(number, min, max))
        return must_be(fields, name, "a whole number from %d to %d", min, max);
    *value = (int)number;
    return true;
}

bool fields_number(Fields *fields, const char *name, double min, double max, double *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    double number = number_of(fields, field);
    if (!(number >= min && number <= max))
        return must_be(fields, name, "a number from %g to %g", min, max);
    *value = number;
    return true;
}

bool fields_choice(Fields *fields, const char *name, const char *const *choices, int *value) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    const char *text = text_of(fields, field);
    if (text && text_to_choice(text, choices, value))
        return true;
    char list[sizeof fields->error->message];
    text_list_choices(list, sizeof list, choices);
    return must_be(fields, name, "%s", list);
}

// Gives how many numbers there are. In a query or form they are written 112,92 or 112x92.
static int numbers_of(Fields *fields, const Field *field, double numbers[2]) {
    if (cJSON_IsArray(field->json)) {
        for (int i = 0; i < 2; i++)
            numbers[i] = cJSON_GetNumberValue(cJSON_GetArrayItem(field->json, i));
        return cJSON_GetArraySize(field->json);
    }
    const char *text = field->json ? NULL : text_of(fields, field);
    char *second = text ? fields_copy_text(fields, text_bytes(text)) : NULL;
    if (!second) {
        numbers[0] = cJSON_GetNumberValue(field->json);
        return 1;
    }
    if (!text_to_number(strsep(&second, ",x"), &numbers[0]))
        return 0;
    return !second ? 1 : text_to_number(second, &numbers[1]) ? 2 : 0;
}

bool fields_pair(Fields *fields, const char *name, int min, int max, int value[2]) {
    const Field *field = take(fields, name);
    if (!field)
        return false;
    double numbers[2];
    int count = numbers_of(fields, field, numbers);
    if (count < 1 || count > 2 || !is_integer(numbers[0], min, max) ||
        (count == 2 && !is_integer(numbers[1], min, max)))
        return must_be(fields, name, "one or two whole numbers from %d to %d", min, max);
    value[0] = (int)numbers[0];
    value[1] = count == 2 ? (int)numbers[1] : 0;
    return true;
}

static bool decode(Fields *fields, const char *name, FacedBytes text, FacedBytes *value) {
    uint8_t *data = fields_allocate(fields, base64_room(text.size));
    size_t size;
    if (!data)
        return false;
    if (!base64_decode(text, data, &size))
        return fail(fields, "invalid_base64",
                    "The field \"%s\" is not base64, from character %zu on. Send the file's "
                    "content: a path or URL is never opened.",
                    name, size);
    *value = (FacedBytes){data, size};
    return true;
}

static bool file_of(Fields *fields, const Field *field, const char *name, FacedBytes *value) {
    if (field->source == FIELD_JSON) {
        const char *text = cJSON_GetStringValue(field->json);
        return text ? decode(fields, name, text_bytes(text), value)
                    : must_be(fields, name, "a string of base64");
    }
    if (field->source == FIELD_ENCODED) {
        // Each space was a + that the client did not escape.
        char *text = fields_copy_text(fields, field->bytes);
        for (char *space = text; space && (space = strchr(space, ' '));)
            *space = '+';
        return text && decode(fields, name, text_bytes(text), value);
    }
    if (base64_likely(field->bytes))
        return decode(fields, name, field->bytes, value);
    *value = field->bytes;
    return true;
}

bool fields_file(Fields *fields, const char *name, FacedBytes *value) {
    const Field *field = take(fields, name);
    return field && file_of(fields, field, name, value);
}

// What is no number becomes NaN.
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

static bool copy_floats(Fields *fields, const Field *field, const char *name, size_t size,
                        float *values) {
    FacedBytes bytes = field->bytes;
    bool is_binary =
        (field->source == FIELD_PART || field->source == FIELD_BODY) && bytes.size == size;
    if (!is_binary && (field->json && !cJSON_IsString(field->json)))
        return false;
    if ((!is_binary && !file_of(fields, field, name, &bytes)) || bytes.size != size)
        return false;
    memcpy(values, bytes.data, size);
    return true;
}

bool fields_matrix(Fields *fields, const char *name, FacedShape shape, FacedBytes *value) {
    const Field *field = take(fields, name);
    size_t count = faced_shape_size(shape), size = count * sizeof(float);
    float *values = field ? fields_allocate(fields, size) : NULL;
    if (!values)
        return false;
    if (cJSON_IsArray(field->json) ? !copy_rows(field->json, shape, values)
                                   : !copy_floats(fields, field, name, size, values))
        return must_be(fields, name,
                       "%d by %d, the collection's size: an array of rows, or base64 of %zu bytes "
                       "of little-endian float32",
                       shape.rows, shape.columns, size);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return must_be(fields, name, "finite numbers that fit a float, unlike element %zu", i);
    *value = (FacedBytes){(const uint8_t *)values, size};
    return true;
}

bool fields_json(Fields *fields, const char *name, const cJSON **value) {
    if (!name) {
        if (fields->failed || !fields->root)
            return false;
        for (size_t i = 0; i < fields->count; i++)
            fields->list[i].read |= fields->list[i].source == FIELD_JSON;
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
