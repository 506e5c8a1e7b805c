#include "server/api/compreface/inputs.h"
#include "server/api/compreface/routes.h"
#include "server/service/people.h"
#include "server/store/people.h"

#include <limits.h>
#include <string.h>

static bool reply_subject(Request *request, const PersonName *name, int status) {
    json_object(&request->json, NULL);
    json_text(&request->json, "subject", name->text);
    return reply_json(request, status);
}

static bool reply_deleted(Request *request, int64_t count) {
    json_object(&request->json, NULL);
    json_integer(&request->json, "deleted", count);
    return reply_json(request, 200);
}

static bool find_subject_of_path(Request *request, PersonName *name) {
    bool exists;
    return compreface_find_subject(request, request->argument, name, &exists) &&
           (exists || faced_fail(&request->error, FACED_NOT_FOUND, "identity_not_found",
                                 "Subject %s not found", name->text));
}

bool compreface_list_subjects(Request *request) {
    Db *db = request_read(request);
    if (!db)
        return false;
    json_object(&request->json, NULL);
    json_array(&request->json, "subjects");
    store_list_names(db, request->gallery->id, 0, INT_MAX);
    int64_t id;
    for (const char *name; store_next_name(db, &id, &name);)
        json_text(&request->json, NULL, name);
    return store_end(db) && reply_json(request, 200);
}

bool compreface_add_subject(Request *request) {
    const char *subject = "";
    fields_text(request->fields, "subject", &subject);
    PersonName name;
    bool exists, created = false;
    if (!fields_ok(request->fields) || !compreface_find_subject(request, subject, &name, &exists) ||
        !people_change(&request->call, request->gallery, &name, &(PersonChange){.create = true},
                       &created))
        return false;
    return created ? reply_subject(request, &name, 201)
                   : faced_fail(&request->error, FACED_CONFLICT, "identity_exists", "It exists.");
}

bool compreface_rename_subject(Request *request) {
    const char *subject = "";
    fields_text(request->fields, "subject", &subject);
    PersonName name, new_name;
    bool exists, created;
    if (!fields_ok(request->fields) || !find_subject_of_path(request, &name) ||
        !compreface_find_subject(request, subject, &new_name, &exists))
        return false;
    // Finding the same person again means that only the case is to change.
    if (strcmp(name.text, new_name.text) == 0 &&
        !person_name_parse(subject, &new_name, &request->error))
        return false;
    PersonChange change = {.new_name = &new_name, .merge = true};
    json_object(&request->json, NULL);
    json_flag(&request->json, "updated", strcmp(name.text, new_name.text) != 0);
    return people_change(&request->call, request->gallery, &name, &change, &created) &&
           reply_json(request, 200);
}

bool compreface_delete_subject(Request *request) {
    PersonName name;
    int64_t faces;
    return find_subject_of_path(request, &name) &&
           people_delete(&request->call, request->gallery, &name, &faces) &&
           reply_subject(request, &name, 200);
}

bool compreface_delete_subjects(Request *request) {
    // The SDKs ask for this path when they are told to delete the subject "".
    if (request->http->trailing_slash)
        return faced_fail(&request->error, FACED_INVALID, "invalid_name",
                          "The subject is empty. To delete all subjects, leave out the last slash");
    int64_t people;
    return people_delete_all(&request->call, request->gallery, &people) &&
           reply_deleted(request, people);
}

bool compreface_delete_examples_of_subject(Request *request) {
    const char *subject = "";
    fields_text(request->fields, "subject", &subject);
    if (!fields_ok(request->fields))
        return false;
    if (!*subject)
        return faced_fail(&request->error, FACED_INVALID, "invalid_name",
                          "Name a subject. To delete them all, use DELETE /recognition/subjects");
    PersonName name;
    bool exists;
    int64_t faces = 0;
    return compreface_find_subject(request, subject, &name, &exists) &&
           (!exists || people_delete(&request->call, request->gallery, &name, &faces)) &&
           reply_deleted(request, faces);
}
