#include "server/service/keys.h"

#include "server/store/audit.h"

static void audit(const Call *call, Db *db, const char *action, const Key *key) {
    store_audit(db, &(AuditEvent){.actor = call->key->id.text,
                                  .action = action,
                                  .collection_id = key->collection_id,
                                  .subject = key->id.text});
}

bool keys_create(const Call *call, Key *key, IdText *secret) {
    const char *collection = *key->collection ? key->collection : NULL;
    if (!access_allows(call->key, ROLE_ADMIN, collection, call->error) ||
        !id_generate_text(&key->id, call->error) || !id_generate_text(secret, call->error))
        return false;
    access_hash(secret->text, key->hash);
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    if (collection && !(key->collection_id = store_find_collection(db, collection)))
        db_fail(db, FACED_NOT_FOUND, "collection_not_found",
                "There is no collection \"%s\". Create it before its keys.", collection);
    if (store_count_keys(db) >= MAX_KEYS)
        db_fail(db, FACED_CONFLICT, "too_many_keys", "There may be at most %d keys. Revoke some.",
                MAX_KEYS);
    store_add_key(db, key);
    audit(call, db, "create_key", key);
    return service_commit(call->service, db);
}

bool keys_revoke(const Call *call, const char *id) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    Key key;
    int64_t confined_to = call->key->collection_id;
    if (store_find_key(db, id, &key) && (!confined_to || key.collection_id == confined_to)) {
        store_delete_key(db, &key);
        audit(call, db, "revoke_key", &key);
    } else {
        db_fail(db, FACED_NOT_FOUND, "key_not_found", "There is no key with that id.");
    }
    return service_commit(call->service, db);
}
