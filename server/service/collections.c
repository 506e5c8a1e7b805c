#include "server/service/collections.h"

#include "core/recognizer/basis.h"
#include "server/service/liveness.h"
#include "server/service/people.h"
#include "server/service/timeline.h"

#include <math.h>
#include <string.h>
#include <time.h>

const FacedRecipe *collection_recipe(const Call *call) {
    return &call->gallery->recipe;
}

GalleryStatus collection_status(const Call *call) {
    return gallery_status(call->gallery);
}

TrainingStatus collection_training(const Call *call, const GalleryStatus *status) {
    return jobs_training_status(call->service->jobs, status);
}

int64_t collection_version(const Call *call) {
    pthread_rwlock_rdlock(&call->gallery->lock);
    int64_t version = call->gallery->record.model.version;
    pthread_rwlock_unlock(&call->gallery->lock);
    return version;
}

bool collection_usable(const Call *call) {
    return gallery_usable(call->gallery, call->error);
}

void collections_list(const Call *call, Page *page,
                      void (*visit)(void *context, const GalleryStatus *status), void *context) {
    const int64_t confined_to = call->key.collection_id;
    Gallery *gallery = NULL;
    while (!page->more && (gallery = cache_next(call->service->cache, gallery)))
        if (gallery->id > page->id && (!confined_to || gallery->id == confined_to) &&
            page_takes(page, gallery->id)) {
            GalleryStatus status = gallery_status(gallery);
            visit(context, &status);
        }
    gallery_release(gallery);
}

static bool apply_settings(ModelSpec *spec, const ModelSpec *change, FacedError *error) {
    spec_apply(spec, change);
    return spec->recipe.input == FACED_INPUT_MATRIX || spec->recipe.size.columns > 1 ||
           faced_fail(error, FACED_INVALID, "invalid_size",
                      "Give the size of a face as [rows, columns], such as [112, 92].");
}

// Refuses a change that the stored samples do not allow.
static bool change_settings(ModelSpec *spec, const ModelSpec *change, FacedError *error) {
    const FacedRecipe old = spec->recipe;
    if (!apply_settings(spec, change, error))
        return false;
    bool same_input = change->recipe.input == old.input;
    bool resized = memcmp(&spec->recipe.size, &old.size, sizeof old.size) != 0;
    if (same_input && (!resized || old.input == FACED_INPUT_PHOTO))
        return true;
    return faced_fail(error, FACED_CONFLICT, "setting_fixed",
                      "The \"%s\" of a %s collection cannot change, since its faces are stored in "
                      "that form. Create another collection.",
                      same_input ? "size" : "input", faced_input_names[old.input]);
}

// A client that makes sure of its collection at each start need not know what an admin has decided
// about people and their data, so those settings count only if it names them.
static bool same_settings(const CollectionRecord *found, const CollectionRecord *wanted,
                          const PolicyChange *named) {
    PolicyChange change = *named;
    change.policy = wanted->policy;
    change.false_match_rate = change.threshold = change.auto_train = true;
    Policy policy = found->policy;
    policy_apply(&policy, &change);
    return spec_same_settings(&found->model.spec, &wanted->model.spec) &&
           policy_equal(&policy, &found->policy);
}

static bool check_liveness(const Call *call, FacedInput input, const PolicyChange *change) {
    if (!change->liveness || change->policy.liveness == LIVENESS_OFF)
        return true;
    if (input != FACED_INPUT_PHOTO)
        return faced_fail(call->error, FACED_INVALID, "invalid_field",
                          "Only a photo collection takes \"liveness\", which is judged from the "
                          "face's surroundings.");
    return liveness_network(call);
}

static bool insert(const Call *call, CollectionRecord *record, const PolicyChange *policy,
                   FacedBytes encoded, bool *created) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    int64_t existing = store_find_collection(db, record->name);
    *created = !existing;
    if (existing) {
        CollectionRecord found;
        if (store_collection(db, existing, &found) && !same_settings(&found, record, policy))
            db_fail(db, FACED_CONFLICT, "collection_exists",
                    "The collection \"%s\" exists with other settings. Change them with PATCH, or "
                    "choose another name.",
                    record->name);
    } else {
        FacedBuffer ids = {0};
        store_collections_since(db, 0, &ids);
        if (ids.size / sizeof(int64_t) >= MAX_COLLECTIONS)
            db_fail(db, FACED_CONFLICT, "too_many_collections",
                    "There may be at most %d collections. Delete some.", MAX_COLLECTIONS);
        faced_buffer_free(&ids);
        store_add_collection(db, record, encoded);
        call_audit(call, db,
                   (AuditEvent){.action = "create_collection", .collection_id = record->id});
    }
    return cache_commit(call->service->cache, db);
}

bool collection_create(Call *call, const char *name, const ModelSpec *change,
                       const PolicyChange *policy, bool *created) {
    const FacedInput input = change->recipe.input;
    CollectionRecord record = {.policy = policy_default(input), .model.trained_at = time(NULL)};
    copy_text(record.name, name);
    policy_apply(&record.policy, policy);
    ModelSpec *spec = &record.model.spec;
    spec->recipe = faced_default_recipe(input);
    spec->options = faced_train_options();
    FacedRecipe recipe;
    if (!apply_settings(spec, change, call->error) || !collection_name_check(name, call->error) ||
        !check_liveness(call, input, policy) ||
        !spec_resolve(spec, call->service->networks, &recipe, call->error))
        return false;

    FacedRecognizer *model_zero = faced_recognizer_untrained(&recipe, call->error);
    if (!model_zero)
        return false;
    record.model.dimensions = (int64_t)faced_recognizer_info(model_zero)->dimensions;
    FacedBuffer encoded = {0};
    bool ok = faced_recognizer_save(model_zero, &encoded, call->error) &&
              insert(call, &record, policy, faced_buffer_bytes(&encoded), created);
    faced_buffer_free(&encoded);
    faced_recognizer_free(model_zero);
    return ok && call_refresh(call) && call_open(call, name);
}

static bool set_policy(const Call *call, const PolicyChange *change) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    CollectionRecord record;
    store_collection(db, call->gallery->id, &record);
    if (change->threshold && change->policy.threshold >= 0 &&
        record.model.id != call->gallery->model_id)
        db_fail(db, FACED_CONFLICT, "model_changed",
                "A new model has just come to serve, and its distances differ. Choose a threshold "
                "for that one.");
    policy_apply(&record.policy, change);
    store_set_policy(db, record.id, &record.policy);
    call_audit(call, db, (AuditEvent){.action = "change_collection"});
    return cache_commit(call->service->cache, db);
}

// A requested run, with the serving model's spec.
static TrainingOrder new_order(const Call *call) {
    return (TrainingOrder){.collection = call->gallery->id,
                           .cause = TRAINING_REQUESTED,
                           .actor = call->key.id,
                           .change = collection_status(call).record.model.spec};
}

static bool change_settings_and_policy(Call *call, const ModelSpec *change,
                                       const PolicyChange *policy) {
    TrainingOrder order = new_order(call);
    const ModelSpec old = order.change;
    if (!change_settings(&order.change, change, call->error) ||
        !check_liveness(call, old.recipe.input, policy))
        return false;
    if (spec_same_settings(&order.change, &old))
        return set_policy(call, policy) && call_reopen(call);
    order.keeps_options = true;
    order.policy = *policy;
    FacedRecipe recipe;
    return spec_resolve(&order.change, call->service->networks, &recipe, call->error) &&
           jobs_train(call->service->jobs, &order, true, call->error) && call_reopen(call);
}

bool collection_change(Call *call, const ModelSpec *change, const PolicyChange *policy) {
    const bool shortens =
        policy->sighting_days &&
        policy->policy.sighting_days < collection_status(call).record.policy.sighting_days;
    // Housekeeping may get to the sightings first, and not have cleared the files yet.
    return change_settings_and_policy(call, change, policy) &&
           (!policy->sighting_days || timeline_expire(call, INFINITY)) &&
           (!shortens ||
            jobs_erase(call->service->jobs, call->gallery->id, call->key.id, call->error));
}

bool collection_delete(const Call *call) {
    Db *db = timeline_clear(call) ? people_clear(call) : NULL;
    if (!db)
        return false;
    CollectionRecord record;
    store_collection(db, call->gallery->id, &record);
    call_audit(call, db, (AuditEvent){.action = "delete_collection"});
    store_delete_collection(db, record.id);
    return cache_commit(call->service->cache, db) &&
           jobs_erase(call->service->jobs, record.id, call->key.id, call->error);
}

// Refuses at once what no gallery could be trained on.
static bool check_choice(const Call *call, ModelSpec *spec, const ModelSpec *change,
                         FacedRecipe *recipe) {
    spec->options = change->options;
    if (!change_settings(spec, change, call->error) ||
        !spec_resolve(spec, call->service->networks, recipe, call->error))
        return false;
    return !*spec->options.method ||
           faced_train_options_check(&spec->options, faced_recipe_shape(recipe), call->error);
}

bool collection_train(Call *call, const ModelSpec *change, bool wait) {
    TrainingOrder order = new_order(call);
    FacedRecipe recipe;
    return check_choice(call, &order.change, change, &recipe) &&
           jobs_train(call->service->jobs, &order, wait, call->error) && call_reopen(call);
}

bool collection_preview(const Call *call, const ModelSpec *change, Preview *preview) {
    ModelSpec spec = collection_status(call).record.model.spec;
    PreviewOrder order = {
        .collection = call->gallery->id, .options = change->options, .result = preview};
    return check_choice(call, &spec, change, &order.recipe) &&
           jobs_preview(call->service->jobs, &order, call->share, call->error);
}

bool collection_draw_basis(const Call *call, size_t index, FacedBuffer *file) {
    Gallery *gallery = call->gallery;
    if (index >= gallery->dimensions)
        return faced_fail(call->error, FACED_NOT_FOUND, "basis_not_found",
                          "This model's bases are numbered from 0 to %zu.",
                          gallery->dimensions - 1);
    if (!collection_usable(call))
        return false;
    pthread_rwlock_rdlock(&gallery->lock);
    const FacedModel *model = faced_recognizer_info(gallery->recognizer)->model;
    bool ok = faced_draw_basis(model, index, file, call->error);
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}
