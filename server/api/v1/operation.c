// The routes for whoever runs the daemon: health, metrics, backups, the audit trail and keys.
#include "server/api/v1/inputs.h"
#include "server/api/v1/records.h"
#include "server/api/v1/routes.h"
#include "server/base/embedded.h"
#include "server/service/keys.h"

#include <string.h>

static bool reply_status(Request *request, const char *status) {
    json_object(&request->json, NULL);
    json_text(&request->json, "status", status);
    json_text(&request->json, "version", FACED_VERSION);
    return reply_json(request, 200);
}

bool get_health(Request *request) {
    return reply_status(request, "ok");
}

bool get_readiness(Request *request) {
    // Anyone may ask, so the reply does not say where the database is or what ails it.
    if (!service_ready(&request->call))
        return faced_fail(&request->error, FACED_UNAVAILABLE, "not_ready",
                          "The server is stopping, or cannot read its database.");
    return reply_status(request, "ready");
}

bool get_metrics(Request *request) {
    return service_metrics(&request->call, &request->response->body) &&
           reply_body(request, "text/plain; version=0.0.4; charset=utf-8");
}

bool get_specification(Request *request) {
    const EmbeddedFile *file = embedded_file("schema/openapi.yaml");
    request->response->constant = (FacedBytes){(const uint8_t *)file->data, file->size};
    return reply_body(request, "application/yaml");
}

bool get_backup(Request *request) {
    if (!fields_done(request->fields) || !service_backup(&request->call, &request->response->file))
        return false;
    http_add_header(request->response, "Content-Disposition", "attachment; filename=\"faced.db\"");
    return reply_body(request, "application/vnd.sqlite3");
}

bool list_audit(Request *request) {
    Call *call = &request->call;
    const char *collection = NULL, *identity = NULL;
    PersonName name;
    AuditQuery query = {.since = INT64_MIN, .until = TIME_NEVER};
    fields_text(request->fields, "collection", &collection);
    if (fields_text(request->fields, "identity", &identity))
        query.name = &name;
    fields_time(request->fields, "since", &query.since);
    fields_time(request->fields, "until", &query.until);
    Page page = {.id = INT64_MAX};
    if (!read_page(request, "events", false, &page) ||
        (identity && !person_name_normalise(identity, &name, &request->error)) ||
        (collection && !(access_allows(&call->key, ROLE_ADMIN, collection, &request->error) &&
                         call_open(call, collection))))
        return false;
    query.collection = collection ? call->gallery->id : 0;
    return service_list_audit(call, query, &page, write_event, &request->json) &&
           reply_page(request, &page);
}

static void write_key(Json *json, const Key *key, const char *secret) {
    json_object(json, NULL);
    json_text(json, "id", key->id.text);
    if (secret)
        json_text(json, "key", secret);
    json_text(json, "role", role_names[key->role]);
    write_optional(json, "collection", key->collection);
    write_optional(json, "group", key->group.text);
    json_flag(json, "metadata", key->sees_metadata);
    write_optional(json, "label", key->label);
    write_time(json, "expires_at", key->expires_at);
    if (key->created_at) // the admin key of the settings has no such time
        write_time(json, "created_at", key->created_at);
    json_end(json);
}

static void write_listed_key(void *json, const Key *key) {
    write_key(json, key, NULL);
}

bool get_own_key(Request *request) {
    if (!fields_done(request->fields))
        return false;
    write_key(&request->json, &request->call.key, NULL);
    return reply_json(request, 200);
}

bool list_keys(Request *request) {
    Page page = {0};
    return read_page(request, "keys", false, &page) &&
           keys_list(&request->call, &page, write_listed_key, &request->json) &&
           reply_page(request, &page);
}

bool post_key(Request *request) {
    int role = ROLE_IDENTIFY;
    const char *collection = NULL, *label = "";
    fields_require(request->fields, "role");
    fields_choice(request->fields, "role", role_names, &role);
    fields_text(request->fields, "collection", &collection);
    fields_text(request->fields, "label", &label);
    Key key = {.role = role, .expires_at = TIME_NEVER};
    fields_time(request->fields, "expires_at", &key.expires_at);
    fields_flag(request->fields, "metadata", &key.sees_metadata);
    if (!read_group(request, &key.group) || !fields_done(request->fields) ||
        (collection && !collection_name_check(collection, &request->error)))
        return false;
    if (strlen(label) >= KEY_LABEL_SIZE)
        return faced_fail(&request->error, FACED_INVALID, "invalid_field",
                          "A key's label may have at most %d bytes.", KEY_LABEL_SIZE - 1);
    if (*key.group.text && role == ROLE_ADMIN)
        return faced_fail(&request->error, FACED_INVALID, "invalid_field",
                          "An admin key cannot be confined to a group. Choose another role.");
    copy_text(key.collection, collection ? collection : "");
    copy_text(key.label, label);
    IdText secret;
    if (!keys_create(&request->call, &key, &secret))
        return false;
    write_key(&request->json, &key, secret.text);
    return reply_json(request, 201);
}

bool delete_key(Request *request) {
    return fields_done(request->fields) && keys_revoke(&request->call, request->argument) &&
           reply_empty(request);
}
