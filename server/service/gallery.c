#include "server/service/gallery.h"

#include "core/pipeline/basis.h"
#include "server/base/clock.h"
#include "server/store/changes.h"
#include "server/store/faces.h"
#include "server/store/people.h"

#include <stdlib.h>
#include <string.h>

// Bounds what a driver that fetches whole results holds at once.
enum { PAGE_ROWS = 2048 };

bool spec_resolve(ModelSpec *spec, FacedNetworks *networks, FacedRecipe *recipe,
                  FacedError *error) {
    *recipe = spec->recipe;
    if (recipe->input == FACED_INPUT_PHOTO) {
        recipe->network =
            faced_networks_get(networks, *spec->network ? spec->network : NULL, error);
        if (!recipe->network)
            return false;
        copy_text(spec->network, faced_network_info(recipe->network)->name);
        copy_text(spec->fingerprint, faced_network_info(recipe->network)->fingerprint);
    } else if (*spec->network) {
        return faced_fail(error, FACED_INVALID, "invalid_field",
                          "Only a photo collection takes \"network\".");
    }
    return faced_recipe_check(recipe, error);
}

bool spec_same_recipe(const ModelSpec *a, const ModelSpec *b) {
    return a->recipe.input == b->recipe.input && a->recipe.descriptor == b->recipe.descriptor &&
           a->recipe.size.rows == b->recipe.size.rows &&
           a->recipe.size.columns == b->recipe.size.columns &&
           a->recipe.normalize == b->recipe.normalize && a->recipe.metric == b->recipe.metric &&
           strcmp(a->network, b->network) == 0 && strcmp(a->fingerprint, b->fingerprint) == 0;
}

// A missing or changed network puts one collection out of use, not the daemon.
static bool find_recipe(Gallery *gallery, const ModelSpec *stored, FacedNetworks *networks,
                        FacedError *error) {
    ModelSpec spec = *stored;
    if (!spec_resolve(&spec, networks, &gallery->recipe, error)) {
        gallery->fault = *error;
        gallery->fault.kind = FACED_UNAVAILABLE;
        return strcmp(error->code, "out_of_memory") != 0;
    }
    if (spec.recipe.descriptor == FACED_DESCRIPTOR_NETWORK && !spec_same_recipe(&spec, stored))
        faced_error_set(&gallery->fault, FACED_UNAVAILABLE, "network_changed",
                        "The files of the network \"%s\" are not those that made this collection's "
                        "features. Restore them, or train the collection again.",
                        spec.network);
    return true;
}

Gallery *gallery_new(const CollectionRecord *collection, const ModelRecord *model,
                     FacedNetworks *networks, const FacedIndexOptions *search, FacedError *error) {
    Gallery *gallery = malloc(sizeof *gallery);
    if (!gallery) {
        faced_out_of_memory(error);
        return NULL;
    }
    *gallery = (Gallery){.id = collection->id,
                         .model_id = model->id,
                         .dimensions = model->dimensions,
                         // Otherwise a steady stream of searches would hold writes off for ever.
                         .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                         .thresholds.status = "none",
                         .references = 1};
    copy_text(gallery->name, collection->name);
    if (find_recipe(gallery, &model->spec, networks, error) &&
        (gallery->index = faced_index_new(gallery->dimensions, search, error)))
        return gallery;
    gallery_release(gallery);
    return NULL;
}

Gallery *gallery_retain(Gallery *gallery) {
    gallery->references++;
    return gallery;
}

void gallery_release(Gallery *gallery) {
    if (!gallery || --gallery->references > 0)
        return;
    faced_recognizer_free(gallery->recognizer);
    faced_index_free(gallery->index);
    name_table_free(&gallery->names);
    pthread_rwlock_destroy(&gallery->lock);
    free(gallery);
}

static bool apply_change(Gallery *gallery, const Change *change, FacedError *error) {
    switch (change->kind) {
    case CHANGE_FACE_DELETED:
        faced_index_remove_face(gallery->index, change->face, change->person);
        return true;
    case CHANGE_RENAMED:
        return !*change->name ||
               name_table_rename(&gallery->names, change->person, change->name, error);
    case CHANGE_MERGED:
        if (!faced_index_merge(gallery->index, change->person, change->other, error))
            return false;
        break;
    case CHANGE_PERSON_DELETED:
        faced_index_remove_person(gallery->index, change->person);
        break;
    }
    name_table_remove(&gallery->names, change->person);
    return true;
}

static void follow_changes(Gallery *gallery, Db *db) {
    if (!gallery->last_person) // nothing is here to change
        return;
    store_list_changes(db, gallery->id, gallery->sequence);
    for (Change change; store_next_change(db, &change);)
        db_check(db, apply_change(gallery, &change, db_error(db)));
}

static void follow_people(Gallery *gallery, Db *db) {
    for (int rows = PAGE_ROWS; rows == PAGE_ROWS;) {
        store_list_names(db, gallery->id, gallery->last_person, PAGE_ROWS);
        int64_t id;
        const char *name;
        for (rows = 0; store_next_name(db, &id, &name); rows++)
            if (db_check(db, name_table_add(&gallery->names, id, name, db_error(db))))
                gallery->last_person = id;
    }
}

static void follow_faces(Gallery *gallery, Db *db) {
    float *features = malloc(gallery->dimensions * sizeof *features);
    if (!features)
        db_check(db, db_ok(db) && faced_out_of_memory(db_error(db)));
    for (int rows = PAGE_ROWS; rows == PAGE_ROWS;) {
        store_list_features(db, gallery->model_id, gallery->last_face, PAGE_ROWS);
        FaceRecord face;
        for (rows = 0; store_next_features(db, &face, features, gallery->dimensions); rows++)
            if (db_check(db, faced_index_add(gallery->index, face.uuid, face.person, features,
                                             db_error(db))))
                gallery->last_face = face.id;
    }
    free(features);
}

// NULL if the gallery needs no other than it has.
static FacedRecognizer *load_recognizer(const Gallery *gallery, const ModelRecord *serving,
                                        Db *db) {
    bool has_it = gallery->recognizer && gallery->record.model.sequence == serving->sequence;
    if (serving->id != gallery->model_id || gallery->fault.code || has_it)
        return NULL;
    FacedBytes encoded = store_recognizer(db, gallery->id);
    FacedRecognizer *recognizer =
        db_ok(db) ? faced_recognizer_load(&gallery->recipe, encoded, db_error(db)) : NULL;
    if (db_check(db, recognizer) &&
        faced_recognizer_info(recognizer)->dimensions != gallery->dimensions)
        db_fail(db, FACED_INTERNAL, "database_damaged",
                "The database is damaged (a model does not fit its features). Restore a backup.");
    return recognizer;
}

static void adopt_record(Gallery *gallery, const CollectionRecord *record) {
    double now = clock_seconds();
    const CollectionRecord *old = &gallery->record;
    if (old->changes == old->model.changes || old->model.sequence != record->model.sequence)
        gallery->unsettled_at = now;
    if (old->changes != record->changes)
        gallery->changed_at = now;
    gallery->record = *record;
}

// Only the follower changes the index, so it can measure it without holding searches up.
static void set_thresholds(Gallery *gallery, Db *db) {
    const Policy *policy = &gallery->record.policy;
    FacedThresholds thresholds = {policy->threshold, policy->threshold, "setting", ""};
    if (policy->threshold < 0 &&
        !(gallery->recognizer && db_ok(db) &&
          db_check(db, faced_recognizer_thresholds(gallery->recognizer, gallery->index,
                                                   policy->false_match_rate, &thresholds,
                                                   db_error(db)))))
        return;
    pthread_rwlock_wrlock(&gallery->lock);
    gallery->thresholds = thresholds;
    pthread_rwlock_unlock(&gallery->lock);
}

bool gallery_follow(Gallery *gallery, Db *db) {
    int64_t head = store_state(db).head;
    CollectionRecord record;
    if (!store_collection(db, gallery->id, &record))
        return false;
    FacedRecognizer *spare = load_recognizer(gallery, &record.model, db);
    if (db_ok(db)) {
        pthread_rwlock_wrlock(&gallery->lock);
        if (spare) {
            FacedRecognizer *old = gallery->recognizer;
            gallery->recognizer = spare;
            spare = old;
        }
        adopt_record(gallery, &record);
        follow_changes(gallery, db);
        follow_people(gallery, db);
        follow_faces(gallery, db);
        pthread_rwlock_unlock(&gallery->lock);
        set_thresholds(gallery, db);
    }
    faced_recognizer_free(spare);
    if (db_ok(db))
        gallery->sequence = head;
    return db_ok(db);
}

static void describe_model(const FacedRecognizerInfo *info, GalleryStatus *status) {
    status->options = info->options;
    status->input = faced_model_input(info->model);
    status->output = faced_model_output(info->model);
    status->trained_faces = info->faces;
    status->trained_people = info->people;
    status->fixed = info->fixed;
    status->tainted = !info->fixed && status->record.erasures > status->record.model.erasures;
    status->exposing = status->tainted && faced_model_reveals_faces(info->model);
}

GalleryStatus gallery_status(Gallery *gallery) {
    pthread_rwlock_rdlock(&gallery->lock);
    GalleryStatus status = {.record = gallery->record,
                            .faces = faced_index_faces(gallery->index),
                            .people = gallery->names.people,
                            .thresholds = gallery->thresholds,
                            .changed_at = gallery->changed_at,
                            .unsettled_at = gallery->unsettled_at};
    if (gallery->recognizer)
        describe_model(faced_recognizer_info(gallery->recognizer), &status);
    pthread_rwlock_unlock(&gallery->lock);
    return status;
}

bool gallery_usable(const Gallery *gallery, FacedError *error) {
    if (gallery->fault.code)
        *error = gallery->fault;
    return !gallery->fault.code;
}

bool gallery_project(Gallery *gallery, const float *matrix, float *features, FacedError *error) {
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_recognizer_project(gallery->recognizer, matrix, 1, features, error);
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}

int64_t gallery_version(Gallery *gallery) {
    pthread_rwlock_rdlock(&gallery->lock);
    int64_t version = gallery->record.model.version;
    pthread_rwlock_unlock(&gallery->lock);
    return version;
}

bool gallery_draw_basis(Gallery *gallery, size_t index, FacedBuffer *file, FacedError *error) {
    if (!gallery_usable(gallery, error))
        return false;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok =
        faced_draw_basis(faced_recognizer_info(gallery->recognizer)->model, index, file, error);
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}
