#include "server/service/keys.h"

static void audit(const Call *call, Db *db, const char *action, const Key *key) {
    call_audit(call, db,
               (AuditEvent){
                   .action = action, .collection_id = key->collection_id, .subject = key->id.text});
}

bool key_mint(const Call *call, Key *key, IdText *secret) {
    if (!id_generate_text(&key->id, call->error) || !id_generate_text(secret, call->error))
        return false;
    access_hash(secret->text, key->hash);
    key->expires_at = FACED_MIN(key->expires_at, call->key.expires_at);
    return true;
}

bool keys_create(const Call *call, Key *key, IdText *secret) {
    const char *collection = *key->collection ? key->collection : NULL;
    if (!access_allows(&call->key, ROLE_ADMIN, collection, call->error) ||
        !key_mint(call, key, secret))
        return false;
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
    return cache_commit(call->service->cache, db);
}

bool keys_list(const Call *call, Page *page, void (*visit)(void *context, const Key *key),
               void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    store_list_keys(db, call->key.collection_id, page->id, page->limit + 1);
    for (Key key; store_next_key(db, &key) && page_takes(page, key.position);)
        visit(context, &key);
    return store_end(db);
}

bool keys_revoke(const Call *call, const char *id) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    Key key;
    int64_t confined_to = call->key.collection_id;
    if (store_find_key(db, id, &key) && (!confined_to || key.collection_id == confined_to)) {
        store_delete_key(db, &key);
        audit(call, db, "revoke_key", &key);
    } else {
        db_fail(db, FACED_NOT_FOUND, "key_not_found", "There is no key with that id.");
    }
    return cache_commit(call->service->cache, db);
}
