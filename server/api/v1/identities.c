#include "server/api/v1/metadata.h"
#include "server/api/v1/page.h"
#include "server/api/v1/routes.h"
#include "server/service/people.h"
#include "server/store/people.h"

static void write_person(Json *json, const PersonRecord *person) {
    json_object(json, NULL);
    json_text(json, "name", person->name);
    json_integer(json, "faces", person->faces);
    json_raw(json, "metadata", person->metadata);
    write_time(json, "created_at", person->created_at);
    json_end(json);
}

static bool reply_person(Request *request, const PersonName *name, int status) {
    Db *db = request_read(request);
    PersonRecord person;
    if (db && store_person(db, store_require_person(db, request->gallery->id, name), &person))
        write_person(&request->json, &person);
    return store_end(db) && reply_json(request, status);
}

// Ends the reading of fields, and gives the name in the path.
static bool read_name(Request *request, PersonName *name) {
    return fields_done(request->fields) &&
           person_name_normalise(request->argument, name, &request->error);
}

bool list_identities(Request *request) {
    Page page = page_open(request, "identities");
    const char *search = "";
    fields_text(request->fields, "search", &search);
    PersonName after, part;
    Db *db;
    if (!fields_done(request->fields) || !page_name(request, &page, &after) ||
        !person_name_normalise(search, &part, &request->error) || !(db = request_read(request)))
        return false;
    store_list_people(db, request->gallery->id, &after, &part, page.limit + 1);
    for (PersonRecord person;
         store_next_person(db, &person) && page_takes_name(&page, person.name);)
        write_person(&request->json, &person);
    return store_end(db) && page_reply(request, &page);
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
    bool ok = people_change(&request->call, request->gallery, &name, &change, &created);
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
    return read_name(request, &name) &&
           people_delete(&request->call, request->gallery, &name, &faces) && reply_empty(request);
}
