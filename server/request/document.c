// Three steps: a scan checks and measures the text, cJSON parses it, and a walk checks the tree.
// Nearly all of a usual body is base64, which cJSON would copy a byte at a time. So the scan lifts
// long plain strings out, cJSON sees a marker in their place, and the walk puts them back.
#include "server/request/document.h"

#include "core/base/common.h"
#include "server/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

// A value costs a node and up to two strings, each with the allocator's overhead.
enum { LONG_STRING = 256, BLOCK = 128, BYTES_PER_VALUE = sizeof(cJSON) + 16 + 2 * 32 };
// No UTF-8 text holds this byte.
enum { MARKER = 0xFF };

typedef struct {
    const uint8_t *text;
    size_t size, at, values, lifted_size;
    int depth;
    FacedBuffer *lifted;
    FacedError *error;
} Scan;

typedef struct {
    const FacedBytes *next_lifted;
    FacedBuffer keys;
    FacedError *error;
} Walk;

static bool malformed(FacedError *error, const char *fault, size_t offset) {
    return faced_fail(error, FACED_INVALID, "invalid_json",
                      "The body is not valid JSON: it has %s at byte %zu.", fault, offset);
}

static inline uint8_t is_special(uint8_t byte) {
    return ((int8_t)byte < ' ') | (byte == '"') | (byte == '\\');
}

// How many bytes at the front are printable ASCII other than a quote or a backslash.
FACED_VECTORISED static size_t plain_run(const uint8_t *text, size_t size) {
    size_t run = 0;
    for (; size - run >= BLOCK; run += BLOCK) {
        uint8_t special = 0;
        for (size_t i = 0; i < BLOCK; i++)
            special |= is_special(text[run + i]);
        if (special)
            break;
    }
    while (run < size && !is_special(text[run]))
        run++;
    return run;
}

static bool is_space(uint8_t byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

// The length of the escape at the front, or 0 if it is broken or stands for NUL.
static size_t escape_size(const uint8_t *text, size_t size) {
    if (size >= 2 && text[1] && strchr("\"\\/bfnrt", text[1]))
        return 2;
    if (size < 6 || text[1] != 'u' || memcmp(text + 2, "0000", 4) == 0)
        return 0;
    return isxdigit(text[2]) && isxdigit(text[3]) && isxdigit(text[4]) && isxdigit(text[5]) ? 6 : 0;
}

static bool lift_unless_key(Scan *scan, FacedBytes string) {
    size_t next = scan->at + 1;
    while (next < scan->size && is_space(scan->text[next]))
        next++;
    if (next < scan->size && scan->text[next] == ':')
        return true;
    scan->lifted_size += string.size - 1;
    return faced_buffer_append(scan->lifted, &string, sizeof string, scan->error);
}

// The length of the character or escape at the front, or 0 with what is wrong. Raw line breaks
// pass, since that is how a shell pastes in the output of `base64`.
static size_t element_size(const uint8_t *text, size_t size, const char **fault) {
    if (!is_special(*text) || is_space(*text))
        return 1;
    if (*text == '\\') {
        *fault = "a broken escape or \\u0000";
        return escape_size(text, size);
    }
    *fault = *text < ' ' ? "a control character" : "text that is not UTF-8";
    return *text < ' ' ? 0 : text_character_size(text, size);
}

// From the opening quote to the closing one.
static bool scan_string(Scan *scan) {
    size_t start = ++scan->at;
    bool escaped = false;
    scan->at += plain_run(scan->text + start, scan->size - start);
    while (scan->at < scan->size && scan->text[scan->at] != '"') {
        const char *fault = NULL;
        size_t length = element_size(scan->text + scan->at, scan->size - scan->at, &fault);
        if (!length)
            return malformed(scan->error, fault, scan->at);
        escaped |= scan->text[scan->at] == '\\';
        scan->at += length;
    }
    if (scan->at == scan->size)
        return malformed(scan->error, "a string without an end", start - 1);
    FacedBytes string = {scan->text + start, scan->at - start};
    return escaped || string.size < LONG_STRING || lift_unless_key(scan, string);
}

static bool scan_text(Scan *scan) {
    for (; scan->at < scan->size; scan->at++) {
        uint8_t byte = scan->text[scan->at];
        bool opens = byte == '[' || byte == '{';
        if (byte == '"' && !scan_string(scan))
            return false;
        if ((int8_t)byte < ' ' && !is_space(byte))
            return malformed(scan->error, "an unexpected character", scan->at);
        scan->values += opens || byte == ',';
        scan->depth += opens - (scan->depth && (byte == ']' || byte == '}'));
        if (scan->depth > DOCUMENT_MAX_DEPTH)
            return faced_fail(scan->error, FACED_INVALID, "json_too_deep",
                              "The JSON is nested more than %d deep.", DOCUMENT_MAX_DEPTH);
        if (scan->values > DOCUMENT_MAX_VALUES)
            return faced_fail(scan->error, FACED_TOO_LARGE, "json_too_large",
                              "The JSON has more than %d values. Send smaller batches, or "
                              "matrices as base64.",
                              DOCUMENT_MAX_VALUES);
    }
    return true;
}

static size_t lifted_strings(const Document *document, const FacedBytes **strings) {
    *strings = (const FacedBytes *)document->lifted.data;
    return document->lifted.size / sizeof **strings;
}

// Copies the text with a marker for each lifted string.
static void write_skeleton(const Document *document, FacedBytes text, uint8_t *skeleton) {
    const FacedBytes *strings;
    const uint8_t *from = text.data;
    for (size_t i = 0, count = lifted_strings(document, &strings); i < count; i++) {
        skeleton = mempcpy(skeleton, from, (size_t)(strings[i].data - from));
        *skeleton++ = MARKER;
        from = strings[i].data + strings[i].size;
    }
    memcpy(skeleton, from, (size_t)(text.data + text.size - from));
}

static size_t offset_in_text(const Document *document, const uint8_t *text, size_t in_skeleton) {
    const FacedBytes *strings;
    for (size_t i = 0, count = lifted_strings(document, &strings); i < count; i++)
        if (strings[i].data < text + in_skeleton)
            in_skeleton += strings[i].size - 1;
    return in_skeleton;
}

static bool build_tree(Document *document, const Scan *scan, BudgetShare *memory) {
    size_t size = scan->size - scan->lifted_size;
    if (!budget_charge(memory, 2 * size + scan->values * BYTES_PER_VALUE, scan->error))
        return false;
    char *skeleton = malloc(size + 1);
    if (!skeleton)
        return faced_out_of_memory(scan->error);
    write_skeleton(document, (FacedBytes){scan->text, scan->size}, (uint8_t *)skeleton);
    skeleton[size] = 0;
    const char *end = skeleton;
    errno = 0;
    document->root = cJSON_ParseWithLengthOpts(skeleton, size + 1, &end, true);
    if (!document->root && errno == ENOMEM)
        faced_out_of_memory(scan->error);
    else if (!document->root)
        malformed(scan->error, *end ? "a syntax error" : "an early end",
                  offset_in_text(document, scan->text, (size_t)(end - skeleton)));
    free(skeleton);
    return document->root != NULL;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_keys(Walk *walk, const cJSON *object) {
    size_t count = 0;
    walk->keys.size = 0;
    for (const cJSON *member = object->child; member; member = member->next, count++)
        if (!faced_buffer_append(&walk->keys, &member->string, sizeof member->string, walk->error))
            return false;
    const char **keys = (const char **)walk->keys.data;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (strcmp(keys[i - 1], keys[i]) == 0)
            return faced_fail(walk->error, FACED_INVALID, "duplicate_field",
                              "The JSON has the key \"%.40s\" twice in one object. Keep one.",
                              keys[i]);
    return true;
}

static bool walk_tree(Walk *walk, cJSON *value) {
    if (cJSON_IsNumber(value) && !isfinite(value->valuedouble))
        return faced_fail(walk->error, FACED_INVALID, "invalid_json",
                          "The JSON has a number that is too large to represent.");
    if (value->valuestring && (uint8_t)*value->valuestring == MARKER) {
        const FacedBytes *string = walk->next_lifted++;
        cJSON_free(value->valuestring);
        value->type |= cJSON_IsReference;
        value->valuestring = (char *)string->data;
        value->valuestring[string->size] = 0;
    }
    if (value->child && value->child->next && cJSON_IsObject(value) && !check_keys(walk, value))
        return false;
    for (cJSON *child = value->child; child; child = child->next)
        if (!walk_tree(walk, child))
            return false;
    return true;
}

bool document_parse(Document *document, uint8_t *text, size_t size, BudgetShare *memory,
                    FacedError *error) {
    *document = (Document){0};
    Scan scan = {.text = text, .size = size, .lifted = &document->lifted, .error = error};
    scan.at = text_mark_size((FacedBytes){text, size});
    bool ok = scan_text(&scan) && build_tree(document, &scan, memory);
    Walk walk = {.error = error};
    lifted_strings(document, &walk.next_lifted);
    ok = ok && walk_tree(&walk, document->root);
    faced_buffer_free(&walk.keys);
    if (!ok)
        document_close(document);
    return ok;
}

void document_close(Document *document) {
    const FacedBytes *strings;
    for (size_t i = 0, count = lifted_strings(document, &strings); i < count; i++)
        ((uint8_t *)strings[i].data)[strings[i].size] = '"';
    cJSON_Delete(document->root);
    faced_buffer_free(&document->lifted);
    document->root = NULL;
}
