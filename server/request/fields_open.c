#include "server/base/text.h"
#include "server/request/body.h"
#include "server/request/field_list.h"
#include "server/request/multipart.h"

#include <stdlib.h>

struct FieldMemory {
    FieldMemory *next;
    max_align_t data[];
};

void *fields_allocate(Fields *fields, size_t size) {
    FieldMemory *memory = malloc(sizeof *memory + size);
    if (!memory) {
        fields->failed = !faced_out_of_memory(fields->error);
        return NULL;
    }
    memory->next = fields->memory;
    fields->memory = memory;
    return memory->data;
}

char *fields_copy_text(Fields *fields, FacedBytes text) {
    char *copy = fields_allocate(fields, text.size + 1);
    if (copy)
        *(char *)mempcpy(copy, text.data, text.size) = 0;
    return copy;
}

Field *fields_find(Fields *fields, const char *name) {
    for (Field *field = fields->list; field < fields->list + fields->count; field++)
        if (strcmp(field->name, name) == 0 ||
            (field->source == FIELD_BODY && strcmp(name, "matrix") == 0))
            return field;
    return NULL;
}

static bool add(Fields *fields, Field field) {
    if (fields->count == MAX_FIELDS)
        return faced_fail(fields->error, FACED_INVALID, "too_many_fields",
                          "A request may have at most %d fields.", MAX_FIELDS);
    if (fields_find(fields, field.name))
        return faced_fail(fields->error, FACED_INVALID, "duplicate_field",
                          "The field \"%.40s\" is given twice. Keep one.", field.name);
    fields->list[fields->count++] = field;
    return true;
}

static bool add_parameters(Fields *fields, const HttpParameter *parameters, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!add(fields, (Field){parameters[i].name, FIELD_ENCODED,
                                 .bytes = text_bytes(parameters[i].value)}))
            return false;
    return true;
}

// A root that is no object is a field without a name, which only fields_json() can read.
static bool add_members(Fields *fields, const cJSON *root) {
    fields->root = root;
    if (!cJSON_IsObject(root))
        return add(fields, (Field){"", FIELD_JSON, .json = root});
    for (const cJSON *member = root->child; member; member = member->next)
        if (!add(fields, (Field){member->string, FIELD_JSON, .json = member}))
            return false;
    return true;
}

static bool add_form(Fields *fields, const HttpRequest *request) {
    FacedBytes body = request->body;
    if (!text_valid(body))
        return faced_fail(fields->error, FACED_INVALID, "invalid_url",
                          "The form holds bytes that are not text. Send a file as multipart.");
    if (!budget_charge(request->memory, 2 * body.size, fields->error))
        return false;
    // A file that is sent as it was saved ends with a line break.
    while (body.size && strchr("\r\n", body.data[body.size - 1]))
        body.size--;
    HttpParameter parameters[URL_MAX_PARAMETERS];
    size_t count;
    char *form = fields_copy_text(fields, body);
    return form && url_parse_query(form, parameters, &count, fields->error) &&
           add_parameters(fields, parameters, count);
}

static bool add_parts(Fields *fields, const HttpRequest *request) {
    Multipart reader;
    if (!multipart_open(&reader, request->content_type, request->body, fields->error))
        return false;
    while (!multipart_ended(&reader)) {
        MultipartPart part;
        if (!multipart_next(&reader, &part, fields->error))
            return false;
        const char *name = fields_copy_text(fields, part.name);
        if (!name || !add(fields, (Field){name, FIELD_PART, .bytes = part.content}))
            return false;
    }
    return true;
}

static bool add_body(Fields *fields, const HttpRequest *request) {
    FacedBytes body = request->body;
    // What is decoded from the body is no larger than it.
    if (!budget_charge(request->memory, body.size, fields->error))
        return false;
    switch (body_kind(request->content_type, body)) {
    case BODY_EMPTY:
        return true;
    case BODY_JSON:
        return document_parse(&fields->document, (uint8_t *)body.data, body.size, request->memory,
                              fields->error) &&
               add_members(fields, fields->document.root);
    case BODY_MULTIPART:
        return add_parts(fields, request);
    case BODY_FORM:
        return add_form(fields, request);
    case BODY_UTF16:
        return faced_fail(fields->error, FACED_INVALID, "invalid_json",
                          "The body is UTF-16. Send JSON as UTF-8.");
    default:
        return add(fields, (Field){"image", FIELD_BODY, .bytes = body});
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
    for (FieldMemory *memory = fields->memory, *next; memory; memory = next) {
        next = memory->next;
        free(memory);
    }
    document_close(&fields->document);
    free(fields);
}
