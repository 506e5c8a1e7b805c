#include "server/service/keys.h"

#include "server/api/v1/page.h"
#include "server/api/v1/routes.h"

#include <string.h>

static void write_key(Json *json, const Key *key, const char *secret) {
    json_object(json, NULL);
    json_text(json, "id", key->id.text);
    if (secret)
        json_text(json, "key", secret);
    json_text(json, "role", role_names[key->role]);
    write_optional(json, "collection", key->collection);
    write_optional(json, "label", key->label);
    if (key->created_at) // the admin key of the settings has no such time
        write_time(json, "created_at", key->created_at);
    json_end(json);
}

bool get_own_key(Request *request) {
    if (!fields_done(request->fields))
        return false;
    write_key(&request->json, &request->key, NULL);
    return reply_json(request, 200);
}

bool list_keys(Request *request) {
    Page page = page_open(request, "keys");
    int64_t after = 0;
    Db *db;
    if (!fields_done(request->fields) || !page_id(request, &page, &after) ||
        !(db = request_read(request)))
        return false;
    store_list_keys(db, request->key.collection_id, after, page.limit + 1);
    for (Key key; store_next_key(db, &key) && page_takes_id(&page, key.position);)
        write_key(&request->json, &key, NULL);
    return store_end(db) && page_reply(request, &page);
}

bool post_key(Request *request) {
    int role = ROLE_IDENTIFY;
    const char *collection = NULL, *label = "";
    fields_require(request->fields, "role");
    fields_choice(request->fields, "role", role_names, &role);
    fields_text(request->fields, "collection", &collection);
    fields_text(request->fields, "label", &label);
    if (!fields_done(request->fields) ||
        (collection && !collection_name_check(collection, &request->error)))
        return false;
    if (strlen(label) >= KEY_LABEL_SIZE)
        return faced_fail(&request->error, FACED_INVALID, "invalid_field",
                          "A key's label may have at most %d bytes.", KEY_LABEL_SIZE - 1);
    Key key = {.role = role};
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
