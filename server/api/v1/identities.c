// The routes of people, whom the API calls identities.
#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"
#include "server/service/people.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// cJSON would round numbers as it prints them, so they become text that reads back the same.
static bool keep_digits(cJSON *item, FacedError *error) {
    for (cJSON *child = item->child; child; child = child->next)
        if (!keep_digits(child, error))
            return false;
    if (!cJSON_IsNumber(item))
        return true;
    double value = item->valuedouble;
    if (!(fabs(value) < 0x1p53))
        return faced_fail(error, FACED_INVALID, "invalid_metadata",
                          "A number in the metadata is too large to keep exactly. Send it as a "
                          "string.");
    enum { SIZE = 32, LEAST_DIGITS = 15, MOST_DIGITS = 17 };
    if (!(item->valuestring = cJSON_malloc(SIZE)))
        return faced_out_of_memory(error);
    item->type = cJSON_Raw | (item->type & cJSON_StringIsConst);
    for (int digits = value == trunc(value) ? MOST_DIGITS : LEAST_DIGITS;; digits++) {
        snprintf(item->valuestring, SIZE, "%.*g", digits, value);
        if (digits == MOST_DIGITS || strtod(item->valuestring, NULL) == value)
            return true;
    }
}

static char *print_within_limit(const cJSON *metadata, FacedError *error) {
    char *text = cJSON_PrintUnformatted(metadata);
    if (text && strlen(text) <= MAX_METADATA_SIZE)
        return text;
    if (text)
        faced_error_set(error, FACED_TOO_LARGE, "metadata_too_large",
                        "The metadata takes %zu bytes as JSON. Keep it within %d.", strlen(text),
                        MAX_METADATA_SIZE);
    else
        faced_out_of_memory(error);
    cJSON_free(text);
    return NULL;
}

// Refuses all but an object within the size limit. The caller frees the text with cJSON_free().
static char *metadata_print(const cJSON *metadata, FacedError *error) {
    if (!cJSON_IsObject(metadata)) {
        faced_error_set(error, FACED_INVALID, "invalid_metadata",
                        "\"metadata\" must be a JSON object, or null for none.");
        return NULL;
    }
    // The first printing refuses a huge object before it is copied.
    char *text = print_within_limit(metadata, error);
    if (!text)
        return NULL;
    cJSON_free(text);
    cJSON *copy = cJSON_Duplicate(metadata, true);
    bool ok = copy ? keep_digits(copy, error) : faced_out_of_memory(error);
    text = ok ? print_within_limit(copy, error) : NULL;
    cJSON_Delete(copy);
    return text;
}

static void write_person(void *json, const PersonRecord *person) {
    json_object(json, NULL);
    json_text(json, "name", person->name);
    json_integer(json, "faces", person->faces);
    json_raw(json, "metadata", person->metadata);
    write_time(json, "created_at", person->created_at);
    json_end(json);
}

static bool reply_person(Request *request, const PersonName *name, int status) {
    return person_get(&request->call, name, write_person, &request->json) &&
           reply_json(request, status);
}

// Ends the reading of fields, and gives the name in the path.
static bool read_name(Request *request, PersonName *name) {
    return fields_done(request->fields) &&
           person_name_normalise(request->argument, name, &request->error);
}

bool list_identities(Request *request) {
    const char *search = "";
    fields_text(request->fields, "search", &search);
    Page page = {0};
    PersonName part;
    if (!read_page(request, "identities", true, &page) ||
        !person_name_normalise(search, &part, &request->error))
        return false;
    return people_list(&request->call, &part, &page, write_person, &request->json) &&
           reply_page(request, &page);
}

bool get_identity(Request *request) {
    PersonName name;
    return read_name(request, &name) && reply_person(request, &name, 200);
}

static bool change_person(Request *request, PersonChange change) {
    const cJSON *metadata = NULL;
    change.sets_metadata = fields_null(request->fields, "metadata") ||
                           fields_json(request->fields, "metadata", &metadata);
    PersonName name;
    char *text = NULL;
    if (!read_name(request, &name) ||
        (metadata && !(text = metadata_print(metadata, &request->error))))
        return false;
    change.metadata = text;
    bool created = false;
    bool ok = person_change(&request->call, &name, &change, &created);
    cJSON_free(text);
    return ok &&
           reply_person(request, change.new_name ? change.new_name : &name, created ? 201 : 200);
}

bool put_identity(Request *request) {
    PersonName name;
    return person_name_parse(request->argument, &name, &request->error) &&
           change_person(request, (PersonChange){.create = true});
}

bool patch_identity(Request *request) {
    PersonChange change = {0};
    PersonName new_name;
    const char *text;
    if (fields_text(request->fields, "name", &text)) {
        if (!person_name_parse(text, &new_name, &request->error))
            return false;
        change.new_name = &new_name;
    }
    fields_flag(request->fields, "merge", &change.merge);
    return change_person(request, change);
}

bool delete_identity(Request *request) {
    PersonName name;
    int64_t faces;
    return read_name(request, &name) && person_delete(&request->call, &name, &faces) &&
           reply_empty(request);
}
