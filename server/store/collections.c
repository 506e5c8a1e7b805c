#include "server/store/collections.h"

#include "server/store/db.h"
#include "server/store/outbox.h"

#include <pthread.h>

enum { FEATURES_DELETED_AT_ONCE = 2048 };

const char *const liveness_names[] = {"off", "report", "require", NULL};

// A column of the table `models`, and the field of a ModelRecord that it holds.
typedef struct {
    const char *name;
    enum { INT64, INT, BOOL, REAL, TEXT, CHOICE, FCLS } type;
    size_t offset, size;
    const char *const *choices; // the names of an enum's values, which are stored as text
} ModelColumn;

#define FIELD(member) .offset = offsetof(ModelRecord, member), .size = sizeof(ModelRecord){0}.member

// A new training option needs a line here, and a migration that adds its column.
static const ModelColumn MODEL_COLUMNS[] = {
    {"id", INT64, FIELD(id)},
    {"sequence", INT64, FIELD(sequence)},
    {"version", INT64, FIELD(version)},
    {"trained_at", INT64, FIELD(trained_at)},
    {"dimensions", INT64, FIELD(dimensions)},
    {"faces", INT64, FIELD(faces)},
    {"changes", INT64, FIELD(changes)},
    {"erasures", INT64, FIELD(erasures)},
    {"input", CHOICE, FIELD(spec.recipe.input), faced_input_names},
    {"descriptor", CHOICE, FIELD(spec.recipe.descriptor), faced_descriptor_names},
    {"size_rows", INT, FIELD(spec.recipe.size.rows)},
    {"size_columns", INT, FIELD(spec.recipe.size.columns)},
    {"normalization", CHOICE, FIELD(spec.recipe.normalize), faced_normalize_names},
    {"metric", CHOICE, FIELD(spec.recipe.metric), faced_metric_names},
    {"network", TEXT, FIELD(spec.network)},
    {"fingerprint", TEXT, FIELD(spec.fingerprint)},
    {"method", TEXT, FIELD(spec.options.method)},
    {"dims_1", INT, FIELD(spec.options.dims[0])},
    {"dims_2", INT, FIELD(spec.options.dims[1])},
    {"pca_dims", INT, FIELD(spec.options.pca_dims)},
    {"iterations", INT, FIELD(spec.options.iterations)},
    {"ridge", REAL, FIELD(spec.options.ridge)},
    {"whiten", BOOL, FIELD(spec.options.whiten)},
    {"alpha", REAL, FIELD(spec.options.alpha)},
    {"pca", BOOL, FIELD(spec.options.pca)},
    {"fcls", FCLS, FIELD(spec.options.unmixing)},
    {"seed", INT64, FIELD(spec.options.seed)},
};

static char select_model[2048], insert_model[2048];
static pthread_once_t statements_built = PTHREAD_ONCE_INIT;

static void build_statements(void) {
    char names[1024], parameters[512];
    for (size_t i = 0, named = 0, numbered = 0; i < FACED_COUNT(MODEL_COLUMNS); i++) {
        named += snprintf(names + named, sizeof names - named, "%s, ", MODEL_COLUMNS[i].name);
        numbered += snprintf(parameters + numbered, sizeof parameters - numbered, "?%zu, ", i + 1);
    }
    snprintf(select_model, sizeof select_model, "SELECT %scollection_id FROM models WHERE id = ?1",
             names);
    snprintf(insert_model, sizeof insert_model,
             "INSERT INTO models (%scollection_id) VALUES (%s?%zu)", names, parameters,
             FACED_COUNT(MODEL_COLUMNS) + 1);
}

bool store_model(Db *db, int64_t id, ModelRecord *model) {
    pthread_once(&statements_built, build_statements);
    *model = (ModelRecord){.id = id};
    if (!db_run(db, select_model, sql_integer(id)))
        return db_fail(db, FACED_INTERNAL, "database_damaged",
                       "The database is damaged (a model is missing). Restore a backup.");
    for (int i = 0; i < (int)FACED_COUNT(MODEL_COLUMNS); i++) {
        const ModelColumn *column = &MODEL_COLUMNS[i];
        void *field = (char *)model + column->offset;
        if (column->type == INT64)
            *(int64_t *)field = db_integer(db, i);
        else if (column->type == INT)
            *(int *)field = db_integer(db, i);
        else if (column->type == BOOL)
            *(bool *)field = db_integer(db, i);
        else if (column->type == REAL)
            *(double *)field = db_real(db, i);
        else if (column->type == TEXT)
            snprintf(field, column->size, "%s", db_text(db, i));
        else if (column->type == CHOICE)
            *(int *)field = db_choice(db, i, column->choices);
        else
            *(FacedUnmixing *)field = db_integer(db, i) ? FACED_UNMIXING_FCLS : FACED_UNMIXING_PINV;
    }
    return db_ok(db);
}

static void write_model(Db *db, int64_t collection, ModelRecord model) {
    pthread_once(&statements_built, build_statements);
    model.sequence = db->sequence;
    SqlValue values[FACED_COUNT(MODEL_COLUMNS) + 1];
    for (size_t i = 0; i < FACED_COUNT(MODEL_COLUMNS); i++) {
        const ModelColumn *column = &MODEL_COLUMNS[i];
        const void *field = (const char *)&model + column->offset;
        if (column->type == INT64)
            values[i] = sql_integer(*(const int64_t *)field);
        else if (column->type == INT)
            values[i] = sql_integer(*(const int *)field);
        else if (column->type == BOOL)
            values[i] = sql_integer(*(const bool *)field);
        else if (column->type == REAL)
            values[i] = sql_real(*(const double *)field);
        else if (column->type == TEXT)
            values[i] = sql_text(field);
        else if (column->type == CHOICE)
            values[i] = sql_text(column->choices[*(const int *)field]);
        else
            values[i] = sql_integer(*(const FacedUnmixing *)field == FACED_UNMIXING_FCLS);
    }
    values[FACED_COUNT(MODEL_COLUMNS)] = sql_integer(collection);
    db_run(db, "DELETE FROM models WHERE id = ?1", sql_integer(model.id));
    db_query_values(db, insert_model, values, FACED_COUNT(values));
    db_next(db);
}

bool store_collection(Db *db, int64_t id, CollectionRecord *collection) {
    *collection = (CollectionRecord){.id = id};
    if (!db_run(db,
                "SELECT name, false_match_rate, threshold, auto_train, model_id, pending_model_id, "
                "changes, erasures, erased_at, liveness, liveness_threshold, erase_expired_days, "
                "sighting_days, consent_text FROM collections WHERE id = ?1",
                sql_integer(id)))
        return db_fail(db, FACED_NOT_FOUND, "collection_not_found",
                       "The collection has been deleted.");
    copy_text(collection->name, db_text(db, 0));
    collection->policy = (Policy){.false_match_rate = db_real(db, 1),
                                  .threshold = db_is_null(db, 2) ? -1 : db_real(db, 2),
                                  .auto_train = db_integer(db, 3),
                                  .liveness = db_choice(db, 9, liveness_names),
                                  .liveness_threshold = db_real(db, 10),
                                  .erase_expired_days = db_is_null(db, 11) ? -1 : db_real(db, 11),
                                  .sighting_days = db_real(db, 12)};
    copy_text(collection->policy.consent_text, db_text(db, 13));
    collection->model.id = db_integer(db, 4);
    collection->pending_model = db_integer(db, 5);
    collection->changes = db_integer(db, 6);
    collection->erasures = db_integer(db, 7);
    collection->erased_at = db_integer(db, 8);
    return store_model(db, collection->model.id, &collection->model);
}

bool store_has_collection(Db *db, int64_t id) {
    return db_run(db, "SELECT id FROM collections WHERE id = ?1", sql_integer(id));
}

int64_t store_find_collection(Db *db, const char *name) {
    return db_scalar(db, "SELECT id FROM collections WHERE name = ?1", sql_text(name));
}

void store_collections_since(Db *db, int64_t sequence, FacedBuffer *ids) {
    db_query(db, "SELECT id FROM collections WHERE sequence > ?1 ORDER BY id",
             sql_integer(sequence));
    while (db_next(db)) {
        int64_t id = db_integer(db, 0);
        db_check(db, faced_buffer_append(ids, &id, sizeof id, db->error));
    }
}

int64_t store_next_in_training(Db *db, int64_t after) {
    return db_scalar(
        db,
        "SELECT id FROM collections WHERE id > ?1 AND pending_model_id <> 0 ORDER BY id LIMIT 1",
        sql_integer(after));
}

void store_add_collection(Db *db, CollectionRecord *collection, FacedBytes recognizer) {
    collection->id = db_new_id(db);
    collection->model.id = db_new_id(db);
    db_run(db,
           "INSERT INTO collections (id, name, false_match_rate, auto_train, model_id, sequence) "
           "VALUES (?1, ?2, 0, 0, 0, 0)",
           sql_integer(collection->id), sql_text(collection->name));
    store_set_policy(db, collection->id, &collection->policy);
    store_serve_model(db, collection->id, &collection->model, recognizer);
}

void store_set_policy(Db *db, int64_t collection, const Policy *policy) {
    db_run(db,
           "UPDATE collections SET false_match_rate = ?2, threshold = ?3, auto_train = ?4, "
           "sequence = ?5, liveness = ?6, liveness_threshold = ?7, erase_expired_days = ?8, "
           "sighting_days = ?9, consent_text = ?10 WHERE id = ?1",
           sql_integer(collection), sql_real(policy->false_match_rate),
           policy->threshold < 0 ? sql_null() : sql_real(policy->threshold),
           sql_integer(policy->auto_train), sql_integer(db->sequence),
           sql_text(liveness_names[policy->liveness]), sql_real(policy->liveness_threshold),
           policy->erase_expired_days < 0 ? sql_null() : sql_real(policy->erase_expired_days),
           sql_real(policy->sighting_days), sql_text(policy->consent_text));
}

void store_touch_collection(Db *db, int64_t collection, int64_t faces, bool erased) {
    db_run(
        db,
        "UPDATE collections SET sequence = ?2, changes = changes + ?3, erasures = erasures + ?4, "
        "erased_at = CASE erased_at WHEN 0 THEN ?5 ELSE erased_at END WHERE id = ?1",
        sql_integer(collection), sql_integer(db->sequence), sql_integer(faces), sql_integer(erased),
        sql_integer(erased ? db->now : 0));
}

void store_delete_collection(Db *db, int64_t collection) {
    store_retract_collection(db, collection);
    db_run(
        db,
        "DELETE FROM features WHERE model_id IN (SELECT id FROM models WHERE collection_id = ?1)",
        sql_integer(collection));
    db_run(db, "DELETE FROM collections WHERE id = ?1", sql_integer(collection));
    db_touch_catalogue(db);
}

FacedBytes store_recognizer(Db *db, int64_t collection) {
    bool found = db_run(db, "SELECT encoded FROM recognizers WHERE collection_id = ?1",
                        sql_integer(collection));
    return found ? db_blob(db, 0) : (FacedBytes){0};
}

void store_begin_model(Db *db, int64_t collection, ModelRecord *model) {
    model->id = db_new_id(db);
    write_model(db, collection, *model);
    db_run(db, "UPDATE collections SET pending_model_id = ?2 WHERE id = ?1",
           sql_integer(collection), sql_integer(model->id));
}

void store_serve_model(Db *db, int64_t collection, const ModelRecord *model,
                       FacedBytes recognizer) {
    write_model(db, collection, *model);
    db_run(db,
           "INSERT INTO recognizers (collection_id, encoded) VALUES (?1, ?2) "
           "ON CONFLICT (collection_id) DO UPDATE SET encoded = excluded.encoded",
           sql_integer(collection), sql_blob(recognizer.data, recognizer.size));
    // If faces were erased during training, the model may hold traces of them. The start of the
    // training is the earliest that this can have happened.
    db_run(db,
           "UPDATE collections SET model_id = ?2, pending_model_id = 0, sequence = ?3, "
           "erased_at = CASE erasures WHEN ?4 THEN CAST(0 AS BIGINT) ELSE ?5 END WHERE id = ?1",
           sql_integer(collection), sql_integer(model->id), sql_integer(db->sequence),
           sql_integer(model->erasures), sql_integer(model->trained_at));
}

// One of the collection's models that does not serve, or 0.
static int64_t spare_model(Db *db, int64_t collection) {
    return db_scalar(db,
                     "SELECT m.id FROM models m JOIN collections c ON c.id = m.collection_id "
                     "WHERE c.id = ?1 AND m.id <> c.model_id LIMIT 1",
                     sql_integer(collection));
}

bool store_has_spare_models(Db *db, int64_t collection) {
    return spare_model(db, collection) != 0;
}

bool store_delete_spare_models(Db *db, int64_t collection) {
    int64_t model = spare_model(db, collection);
    if (!model)
        return false;
    db_run(db, "UPDATE collections SET pending_model_id = 0 WHERE id = ?1",
           sql_integer(collection));
    bool more = db_run(
        db, "SELECT face_id FROM features WHERE model_id = ?1 ORDER BY face_id LIMIT 1 OFFSET ?2",
        sql_integer(model), sql_integer(FEATURES_DELETED_AT_ONCE));
    int64_t first_kept = more ? db_integer(db, 0) : INT64_MAX;
    db_run(db, "DELETE FROM features WHERE model_id = ?1 AND face_id < ?2", sql_integer(model),
           sql_integer(first_kept));
    if (!more)
        db_run(db, "DELETE FROM models WHERE id = ?1", sql_integer(model));
    return store_has_spare_models(db, collection);
}

void store_claim_network(Db *db, const ModelSpec *spec) {
    db_run(db, db->driver->try_claim, sql_text(spec->network), sql_text(spec->fingerprint));
}

bool store_network_is_claimed(Db *db, const ModelSpec *spec) {
    return !db_scalar(db, db->driver->try_exclude, sql_text(spec->network),
                      sql_text(spec->fingerprint));
}
