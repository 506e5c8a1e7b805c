// The text is written directly: building and printing a cJSON tree takes longer than a search.
#include "server/http/json.h"

#include "server/base/text.h"

#include <float.h>
#include <math.h>
#include <nettle/base64.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 1000, PUNCTUATION = 8, MAX_NUMBER = 32 };

static char *quote(char *end, FacedBytes text) {
    *end++ = '"';
    end = text_escape_json(end, text);
    *end++ = '"';
    return end;
}

// Writes the comma and the key, and returns room for `size` bytes of value, or NULL. It also
// reserves room for every closing bracket and a NUL, so that closing cannot fail.
static char *begin_value(Json *json, const char *key, size_t size) {
    FacedBytes name = text_bytes(key ? key : "");
    size += name.size * TEXT_ESCAPE_GROWTH + PUNCTUATION + JSON_MAX_DEPTH;
    FacedError error;
    if (json->failed || !faced_buffer_reserve(
                            &json->text, json->text.data ? size : size + FIRST_CAPACITY, &error)) {
        json->failed = true;
        return NULL;
    }
    char *end = (char *)json->text.data + json->text.size;
    if (json->text.size && end[-1] != '{' && end[-1] != '[')
        *end++ = ',';
    if (key) {
        end = quote(end, name);
        *end++ = ':';
    }
    return end;
}

static void end_value(Json *json, const char *end) {
    json->text.size = (size_t)(end - (char *)json->text.data);
}

void json_raw(Json *json, const char *key, const char *value) {
    FacedBytes text = text_bytes(value ? value : "null");
    char *end = begin_value(json, key, text.size);
    if (end)
        end_value(json, mempcpy(end, text.data, text.size));
}

void json_file(Json *json, const char *key, const char *media_type, FacedBytes file) {
    const size_t digits = BASE64_ENCODE_RAW_LENGTH(file.size);
    char *end = begin_value(json, key, sizeof "\"data:;base64,\"" + strlen(media_type) + digits);
    if (!end)
        return;
    end = stpcpy(stpcpy(stpcpy(end, "\"data:"), media_type), ";base64,");
    base64_encode_raw(end, file.size, file.data);
    end_value(json, stpcpy(end + digits, "\""));
}

static void open_container(Json *json, const char *key, const char *opener, char closer) {
    json->failed |= json->depth == JSON_MAX_DEPTH;
    json_raw(json, key, opener);
    if (!json->failed)
        json->closers[json->depth++] = closer;
}

void json_object(Json *json, const char *key) {
    open_container(json, key, "{", '}');
}

void json_array(Json *json, const char *key) {
    open_container(json, key, "[", ']');
}

void json_end(Json *json) {
    if (!json->failed && json->depth)
        json->text.data[json->text.size++] = (uint8_t)json->closers[--json->depth];
}

void json_text(Json *json, const char *key, const char *value) {
    if (!value) {
        json_raw(json, key, NULL);
        return;
    }
    FacedBytes text = text_bytes(value);
    char *end = begin_value(json, key, text.size * TEXT_ESCAPE_GROWTH);
    if (end)
        end_value(json, quote(end, text));
}

void write_optional(Json *json, const char *key, const char *text) {
    json_text(json, key, text && *text ? text : NULL);
}

void json_flag(Json *json, const char *key, bool value) {
    json_raw(json, key, value ? "true" : "false");
}

void json_integer(Json *json, const char *key, int64_t value) {
    char text[MAX_NUMBER] = "-";
    *text_digits(text + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value, 1) = 0;
    json_raw(json, key, text);
}

// Writes the fewest decimals that read back as the same float. False if it needs an exponent.
static bool write_decimal(char *text, float value) {
    if (value >= 1e15f)
        return false;
    uint64_t scale = 1;
    for (int decimals = 0; decimals <= 15; decimals++, scale *= 10) {
        uint64_t digits = (uint64_t)llrint((double)value * (double)scale);
        if ((float)((double)digits / (double)scale) != value)
            continue;
        text = text_digits(text, digits / scale, 1);
        if (decimals)
            text = text_digits(stpcpy(text, "."), digits % scale, decimals);
        *text = 0;
        return true;
    }
    return false;
}

void json_number(Json *json, const char *key, double value) {
    float rounded = (float)value;
    char text[MAX_NUMBER] = "-";
    if (isfinite(rounded) && !write_decimal(text + (rounded < 0), fabsf(rounded)))
        snprintf(text, sizeof text, "%.9g", value);
    json_raw(json, key, isfinite(rounded) ? text : NULL);
}

void json_double(Json *json, const char *key, double value) {
    char text[MAX_NUMBER];
    int digits = DBL_DIG;
    do
        snprintf(text, sizeof text, "%.*g", digits, value);
    while (digits++ < DBL_DECIMAL_DIG && strtod(text, NULL) != value);
    json_raw(json, key, isfinite(value) ? text : NULL);
}

void json_error(Json *json, const char *key, const FacedError *error) {
    json_object(json, key);
    json_text(json, "code", error->code);
    json_text(json, "message", error->message);
    json_end(json);
}

bool json_finish(Json *json, FacedBuffer *text, FacedError *error) {
    if (!json->text.size)
        json_raw(json, NULL, NULL);
    while (json->depth && !json->failed)
        json_end(json);
    bool ok = !json->failed || faced_out_of_memory(error);
    if (ok)
        json->text.data[json->text.size] = 0;
    if (ok && !text->data) {
        *text = json->text;
        json->text = (FacedBuffer){0};
    } else if (ok) {
        ok = faced_buffer_append(text, json->text.data, json->text.size + 1, error);
        text->size -= ok;
    }
    json_discard(json);
    return ok;
}

bool json_reply(Json *json, int status, HttpResponse *response, FacedError *error) {
    faced_buffer_free(&response->body);
    if (!json_finish(json, &response->body, error))
        return false;
    response->status = status;
    response->content_type = "application/json";
    return true;
}

void json_discard(Json *json) {
    faced_buffer_free(&json->text);
    *json = (Json){0};
}
