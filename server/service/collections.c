#include "server/service/collections.h"

#include "server/service/people.h"
#include "server/service/trainer.h"
#include "server/store/audit.h"

#include <time.h>

void policy_apply(Policy *policy, const PolicyChange *change) {
    if (change->false_match_rate)
        policy->false_match_rate = change->policy.false_match_rate;
    if (change->threshold)
        policy->threshold = change->policy.threshold;
    if (change->auto_train)
        policy->auto_train = change->policy.auto_train;
}

static void audit(const Call *call, Db *db, const char *action, int64_t collection) {
    store_audit(
        db,
        &(AuditEvent){.actor = call->key->id.text, .action = action, .collection_id = collection});
}

static bool encode_model_zero(const Call *call, ModelRecord *model, FacedBuffer *encoded) {
    FacedRecipe recipe;
    if (!spec_resolve(&model->spec, call->service->networks, &recipe, call->error))
        return false;
    FacedRecognizer *recognizer = faced_recognizer_untrained(&recipe, call->error);
    if (!recognizer)
        return false;
    model->dimensions = (int64_t)faced_recognizer_info(recognizer)->dimensions;
    model->trained_at = time(NULL);
    bool ok = faced_recognizer_save(recognizer, encoded, call->error);
    faced_recognizer_free(recognizer);
    return ok;
}

// A model reports its numbers as floats, and those may be sent back.
static void require_same(Db *db, int64_t id, const CollectionRecord *wanted) {
    CollectionRecord found;
    if (store_collection(db, id, &found) &&
        (!spec_same_settings(&found.model.spec, &wanted->model.spec) ||
         (float)found.policy.false_match_rate != (float)wanted->policy.false_match_rate ||
         (float)found.policy.threshold != (float)wanted->policy.threshold ||
         found.policy.auto_train != wanted->policy.auto_train))
        db_fail(db, FACED_CONFLICT, "collection_exists",
                "The collection \"%s\" exists with other settings. Change them with PATCH, or "
                "choose another name.",
                wanted->name);
}

static void require_room(Db *db) {
    FacedBuffer ids = {0};
    store_collections_since(db, 0, &ids);
    if (ids.size / sizeof(int64_t) >= MAX_COLLECTIONS)
        db_fail(db, FACED_CONFLICT, "too_many_collections",
                "There may be at most %d collections. Delete some.", MAX_COLLECTIONS);
    faced_buffer_free(&ids);
}

static bool insert(const Call *call, CollectionRecord *record, FacedBytes encoded, bool *created) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    int64_t existing = store_find_collection(db, record->name);
    if (existing) {
        require_same(db, existing, record);
    } else {
        require_room(db);
        store_add_collection(db, record, encoded);
        audit(call, db, "create_collection", record->id);
    }
    *created = !existing;
    return service_commit(call->service, db);
}

bool collections_create(const Call *call, const char *name, const ModelSpec *spec,
                        const Policy *policy, bool *created) {
    CollectionRecord record = {.policy = *policy, .model.spec = *spec};
    copy_text(record.name, name);
    FacedBuffer encoded = {0};
    bool ok = collection_name_check(name, call->error) &&
              encode_model_zero(call, &record.model, &encoded) &&
              insert(call, &record, faced_buffer_bytes(&encoded), created);
    faced_buffer_free(&encoded);
    return ok;
}

bool collections_set_policy(const Call *call, const Gallery *gallery, const PolicyChange *change) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    CollectionRecord record;
    store_collection(db, gallery->id, &record);
    if (change->threshold && change->policy.threshold >= 0 && record.model.id != gallery->model_id)
        db_fail(db, FACED_CONFLICT, "model_changed",
                "A new model has just come to serve, and its distances differ. Choose a threshold "
                "for that one.");
    policy_apply(&record.policy, change);
    store_set_policy(db, gallery->id, &record.policy);
    audit(call, db, "change_collection", gallery->id);
    return service_commit(call->service, db);
}

bool collections_delete(const Call *call, const Gallery *gallery) {
    Db *db = people_clear(call, gallery);
    if (!db)
        return false;
    CollectionRecord record;
    store_collection(db, gallery->id, &record);
    audit(call, db, "delete_collection", gallery->id);
    store_delete_collection(db, gallery->id);
    return service_commit(call->service, db) && trainer_erase(call, gallery->id);
}
