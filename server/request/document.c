// Three steps: a scan checks the text and counts its values before anything is allocated, cJSON
// parses it, and a walk checks the tree.
#include "server/request/document.h"

#include "core/base/common.h"
#include "server/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_DEPTH = 32, MAX_VALUES = 1 << 20, BLOCK = 128 };
// A value costs a node and up to two strings, each with the allocator's overhead.
enum { BYTES_PER_VALUE = sizeof(cJSON) + 16 + 2 * 32 };

static bool malformed(FacedError *error, const char *fault, size_t offset) {
    return faced_fail(error, FACED_INVALID, "invalid_json",
                      "The body is not valid JSON: it has %s at byte %zu.", fault, offset);
}

static bool is_space(uint8_t byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

// A control character, a byte beyond ASCII, a quote or a backslash.
static inline uint8_t is_special(uint8_t byte) {
    return ((int8_t)byte < ' ') | (byte == '"') | (byte == '\\');
}

// The length of the whole blocks at the front that hold no special byte. Nearly all of a usual
// body is base64, which this passes over with vector instructions.
FACED_VECTORISED static size_t plain_blocks(const uint8_t *text, size_t size) {
    size_t run = 0;
    for (; size - run >= BLOCK; run += BLOCK) {
        uint8_t special = 0;
        for (size_t i = 0; i < BLOCK; i++)
            special |= is_special(text[run + i]);
        if (special)
            break;
    }
    return run;
}

// The length of the escape at the front, or 0 if it is broken or stands for NUL.
static size_t escape_size(const uint8_t *text, size_t size) {
    if (size >= 2 && text[1] && strchr("\"\\/bfnrt", text[1]))
        return 2;
    if (size < 6 || text[1] != 'u' || memcmp(text + 2, "0000", 4) == 0)
        return 0;
    return isxdigit(text[2]) && isxdigit(text[3]) && isxdigit(text[4]) && isxdigit(text[5]) ? 6 : 0;
}

// Moves `position` from a string's opening quote to its closing one. Raw line breaks pass, since
// that is how a shell pastes in the output of `base64`.
static bool scan_string(FacedBytes text, size_t *position, FacedError *error) {
    size_t at = *position + 1;
    at += plain_blocks(text.data + at, text.size - at);
    for (size_t length; at < text.size && text.data[at] != '"'; at += length) {
        uint8_t byte = text.data[at];
        if (byte < ' ' && !is_space(byte))
            return malformed(error, "a control character", at);
        length = byte == '\\'  ? escape_size(text.data + at, text.size - at)
                 : byte < 0x80 ? 1
                               : text_character_size(text.data + at, text.size - at);
        if (!length)
            return malformed(
                error, byte == '\\' ? "a broken escape or \\u0000" : "text that is not UTF-8", at);
    }
    if (at == text.size)
        return malformed(error, "a string without an end", *position);
    *position = at;
    return true;
}

static bool scan(FacedBytes text, size_t *values, FacedError *error) {
    int depth = 0;
    for (size_t at = text_mark_size(text); at < text.size; at++) {
        uint8_t byte = text.data[at];
        bool opens = byte == '[' || byte == '{';
        if (byte == '"' && !scan_string(text, &at, error))
            return false;
        if ((int8_t)byte < ' ' && !is_space(byte))
            return malformed(error, "an unexpected character", at);
        *values += opens || byte == ',';
        depth += opens - (depth && (byte == ']' || byte == '}'));
        if (depth > MAX_DEPTH)
            return faced_fail(error, FACED_INVALID, "json_too_deep",
                              "The JSON is nested more than %d deep.", MAX_DEPTH);
        if (*values > MAX_VALUES)
            return faced_fail(error, FACED_TOO_LARGE, "json_too_large",
                              "The JSON has more than %d values. Send smaller batches, or "
                              "matrices as base64.",
                              MAX_VALUES);
    }
    return true;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Sorting finds a repeated key without comparing every pair.
static bool check_keys(const cJSON *object, FacedError *error) {
    size_t count = 0;
    const char **keys = malloc((size_t)cJSON_GetArraySize(object) * sizeof *keys);
    if (!keys)
        return faced_out_of_memory(error);
    for (const cJSON *member = object->child; member; member = member->next)
        keys[count++] = member->string;
    qsort(keys, count, sizeof *keys, compare_keys);
    bool ok = true;
    for (size_t i = 1; ok && i < count; i++)
        if (strcmp(keys[i - 1], keys[i]) == 0)
            ok = faced_fail(error, FACED_INVALID, "duplicate_field",
                            "The JSON has the key \"%.40s\" twice in one object. Keep one.",
                            keys[i]);
    free(keys);
    return ok;
}

static bool check_tree(const cJSON *value, FacedError *error) {
    if (cJSON_IsNumber(value) && !isfinite(value->valuedouble))
        return faced_fail(error, FACED_INVALID, "invalid_json",
                          "The JSON has a number that is too large to represent.");
    if (value->child && value->child->next && cJSON_IsObject(value) && !check_keys(value, error))
        return false;
    for (const cJSON *child = value->child; child; child = child->next)
        if (!check_tree(child, error))
            return false;
    return true;
}

cJSON *document_parse(FacedBytes text, BudgetShare *memory, FacedError *error) {
    size_t values = 0;
    if (!scan(text, &values, error) || !budget_charge(memory, values * BYTES_PER_VALUE, error))
        return NULL;
    const char *start = (const char *)text.data, *end = start;
    errno = 0;
    cJSON *root = cJSON_ParseWithLengthOpts(start, text.size + 1, &end, true);
    if (root && check_tree(root, error))
        return root;
    if (!root && errno == ENOMEM)
        faced_out_of_memory(error);
    else if (!root)
        malformed(error, *end ? "a syntax error" : "an early end", (size_t)(end - start));
    cJSON_Delete(root);
    return NULL;
}
