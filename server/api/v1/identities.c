// The routes of people, whom the API calls identities, and of their groups.
#include "server/api/v1/inputs.h"
#include "server/api/v1/records.h"
#include "server/api/v1/routes.h"
#include "server/service/people.h"

static bool reply_person(Request *request, const PersonName *name, int status) {
    return person_get(&request->call, name, write_person, &request->json) &&
           reply_json(request, status);
}

bool list_identities(Request *request) {
    Fields *fields = request->fields;
    const char *search = "";
    int state = STATE_ANY, sort = SORT_NAME;
    fields_text(fields, "search", &search);
    fields_choice(fields, "state", person_state_names, &state);
    fields_choice(fields, "sort", people_sort_names, &sort);
    PeopleQuery query = {.state = state, .sort = sort};
    Page page = {0};
    return read_group(request, &query.group) && read_page(request, "identities", true, &page) &&
           person_name_normalise(search, &query.part, &request->error) &&
           people_list(&request->call, &query, &page, write_person, &request->json) &&
           reply_page(request, &page);
}

bool get_identity(Request *request) {
    PersonName name;
    return read_path_name(request, &name) && reply_person(request, &name, 200);
}

static bool parse_groups(const cJSON *names, GroupList *groups, FacedError *error) {
    bool texts = cJSON_IsArray(names);
    for (const cJSON *item = names->child; texts && item; item = item->next) {
        GroupName name;
        if ((texts = cJSON_IsString(item)) && !(group_name_parse(item->valuestring, &name, error) &&
                                                group_list_add(groups, &name, error)))
            return false;
    }
    return texts || faced_fail(error, FACED_INVALID, "invalid_field",
                               "The field \"groups\" must be an array of names.");
}

static bool parse_display_name(const char *text, PersonName *name, FacedError *error) {
    if (!*text || person_name_parse(text, name, error))
        return true;
    const FacedError cause = *error;
    return faced_fail(error, cause.kind, cause.code, "In \"display_name\": %.300s", cause.message);
}

static bool change_person(Request *request, PersonChange change) {
    Fields *fields = request->fields;
    PersonName name, display_name = {"", ""};
    GroupList groups = {""};
    const char *display_text = "";
    const cJSON *group_names = NULL;
    bool enabled;
    int64_t expires_at = TIME_NEVER;
    if (fields_null(fields, "display_name") || fields_text(fields, "display_name", &display_text))
        change.update.display_name = &display_name;
    if (fields_null(fields, "groups") || fields_json(fields, "groups", &group_names))
        change.update.groups = &groups;
    if (fields_flag(fields, "enabled", &enabled))
        change.update.enabled = &enabled;
    if (fields_null(fields, "expires_at") || fields_time(fields, "expires_at", &expires_at))
        change.update.expires_at = &expires_at;
    change.sets_metadata =
        fields_null(fields, "metadata") || fields_json(fields, "metadata", &change.metadata);
    fields_json(fields, "metadata_patch", &change.metadata_patch);

    bool created = false;
    return read_path_name(request, &name) &&
           parse_display_name(display_text, &display_name, &request->error) &&
           (!group_names || parse_groups(group_names, &groups, &request->error)) &&
           person_change(&request->call, &name, &change, &created) &&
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
    return read_path_name(request, &name) && person_delete(&request->call, &name, &faces) &&
           reply_empty(request);
}

static void write_group(void *json, const char *name, int64_t people) {
    json_object(json, NULL);
    json_text(json, "name", name);
    json_integer(json, "identities", people);
    json_end(json);
}

bool list_groups(Request *request) {
    json_object(&request->json, NULL);
    json_array(&request->json, "groups");
    return fields_done(request->fields) &&
           groups_list(&request->call, write_group, &request->json) && reply_json(request, 200);
}
