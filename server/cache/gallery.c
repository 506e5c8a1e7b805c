// One piece of code fills a gallery at start-up and updates it after each write. Ids grow in the
// order of commits, so new people and faces are the rows above the last ids that it has seen.
// Deletions, updates and merges come from the store's log of changes.
#include "server/cache/gallery.h"

#include "core/recognizer/defaults.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/store/changes.h"
#include "server/store/faces.h"
#include "server/store/people.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // These bound one query's result, which some drivers fetch whole.
    PAGE_ROWS = 4096,
    PAGE_BYTES = 2 << 20,
    // A long run of changes lets waiting searches in after this many.
    STEPS_PER_LOCK = 32,
};

// A missing or changed network puts one collection out of use, not the daemon.
static bool find_recipe(Gallery *gallery, const ModelSpec *stored, FacedNetworks *networks,
                        FacedError *error) {
    ModelSpec spec = *stored;
    if (!spec_resolve(&spec, networks, &gallery->recipe, error)) {
        gallery->fault = *error;
        gallery->fault.kind = FACED_UNAVAILABLE;
        return strcmp(error->code, "out_of_memory") != 0;
    }
    const FacedEmbedder *network = gallery->recipe.embedder;
    if (network && faced_embedder_info(network)->fallback_reason)
        log_message(LOG_LEVEL_INFO, "The network \"%s\" runs on ONNX Runtime. %s.", spec.network,
                    faced_embedder_info(network)->fallback_reason);
    if (!spec_same_recipe(&spec, stored))
        faced_error_set(&gallery->fault, FACED_UNAVAILABLE, "network_changed",
                        "The files of the network \"%s\" are not those that made this collection's "
                        "features. Its faces are described anew unless another replica has those "
                        "files. Try again later.",
                        spec.network);
    return true;
}

Gallery *gallery_new(const CollectionRecord *collection, const ModelRecord *model,
                     FacedNetworks *networks, const FacedIndexOptions *search, FacedError *error) {
    Gallery *gallery = faced_allocate(sizeof *gallery, error);
    if (!gallery)
        return NULL;
    *gallery = (Gallery){.id = collection->id,
                         .model_id = model->id,
                         .dimensions = model->dimensions,
                         // Otherwise a steady stream of searches would hold writes off for ever.
                         .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                         .fill_lock = PTHREAD_MUTEX_INITIALIZER,
                         .rule.thresholds.status = "none",
                         .references = 1};
    copy_text(gallery->name, collection->name);
    if (find_recipe(gallery, &model->spec, networks, error) &&
        (gallery->index = faced_index_new(gallery->dimensions, search, error)))
        return gallery;
    gallery_release(gallery);
    return NULL;
}

Gallery *gallery_retain(Gallery *gallery) {
    if (gallery)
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
    pthread_mutex_destroy(&gallery->fill_lock);
    free(gallery);
}

// Holds the write lock for the step after `done` others.
static void begin_step(Gallery *gallery, size_t done) {
    if (done % STEPS_PER_LOCK)
        return;
    if (done)
        pthread_rwlock_unlock(&gallery->lock);
    pthread_rwlock_wrlock(&gallery->lock);
}

static void end_steps(Gallery *gallery, size_t done) {
    if (done)
        pthread_rwlock_unlock(&gallery->lock);
}

static void follow_people(Gallery *gallery, Db *db) {
    for (size_t rows = PAGE_ROWS; rows == PAGE_ROWS;) {
        store_list_summaries(db, gallery->id, gallery->last_person, PAGE_ROWS);
        PersonSummary person;
        for (rows = 0; store_next_summary(db, &person); rows++) {
            begin_step(gallery, rows);
            if (db_check(db, name_table_add(&gallery->names, &person, db_error(db))))
                gallery->last_person = person.id;
        }
        end_steps(gallery, rows);
    }
}

static bool set_groups(Gallery *gallery, const PersonSummary *person, FacedError *error) {
    int64_t ids[MAX_GROUPS];
    size_t count = 0;
    const char *list = person->groups;
    for (GroupName group; count < MAX_GROUPS && group_list_next(&list, &group);)
        ids[count++] = group_id(&group);
    return faced_index_set_groups(gallery->index, person->id, ids, count, error);
}

// For a gallery that is being loaded. Later, whoever joins a group is in the log of changes.
static void load_groups(Gallery *gallery, Db *db) {
    PersonSummary person = {0};
    for (size_t rows = PAGE_ROWS; rows == PAGE_ROWS;) {
        store_list_members(db, gallery->id, person.id, PAGE_ROWS);
        for (rows = 0; store_next_summary(db, &person); rows++) {
            begin_step(gallery, rows);
            db_check(db, set_groups(gallery, &person, db_error(db)));
        }
        end_steps(gallery, rows);
    }
}

static void follow_updates(Gallery *gallery, Db *db) {
    store_list_changed(db, gallery->id, gallery->sequence);
    size_t done = 0;
    for (PersonSummary person; store_next_summary(db, &person); done++) {
        begin_step(gallery, done);
        db_check(db, name_table_update(&gallery->names, &person, db_error(db)) &&
                         set_groups(gallery, &person, db_error(db)));
    }
    end_steps(gallery, done);
}

static void follow_changes(Gallery *gallery, Db *db) {
    FacedError *error = db_error(db);
    store_list_changes(db, gallery->id, gallery->sequence);
    size_t done = 0;
    bool updated = false;
    for (Change change; store_next_change(db, &change); done++) {
        begin_step(gallery, done);
        switch (change.kind) {
        case CHANGE_FACE_DELETED:
            faced_index_remove_face(gallery->index, change.face, change.person);
            break;
        case CHANGE_PERSON_UPDATED:
            updated = true;
            break;
        case CHANGE_MERGED:
            if (db_check(db, faced_index_merge(gallery->index, change.person, change.other, error)))
                name_table_remove(&gallery->names, change.person);
            break;
        case CHANGE_PERSON_DELETED:
            faced_index_remove_person(gallery->index, change.person);
            name_table_remove(&gallery->names, change.person);
            break;
        }
    }
    end_steps(gallery, done);
    if (updated)
        follow_updates(gallery, db);
}

// False after the last row, or after a failure.
static bool read_face(Gallery *gallery, Db *db, FaceRecord *face, float *features) {
    face->id = 0;
    bool read = store_next_features(db, face, features, gallery->dimensions);
    int finite = read;
    for (size_t i = 0; read && i < gallery->dimensions; i++)
        finite &= fabsf(features[i]) <= FLT_MAX;
    // A row of the wrong length fails, but gives its id. A failure of the database gives none.
    if (finite || !face->id)
        return read;
    gallery->found_damage = true;
    return db_fail(db, FACED_INTERNAL, "database_damaged", "A face's features are damaged.");
}

// Faces on their way from the store to the index.
typedef struct {
    Gallery *gallery;
    FacedBuffer faces, features;
    size_t count;
    FacedError error; // has a code if a face could not be added
} FacePage;

static void read_page(FacePage *page, Db *db, int64_t *last_read, size_t limit) {
    const size_t size = page->gallery->dimensions * sizeof(float);
    FacedBuffer *features = &page->features;
    page->count = page->faces.size = features->size = 0;
    store_list_features(db, page->gallery->model_id, *last_read, (int)limit);
    FaceRecord face;
    while (db_ok(db) && db_check(db, faced_buffer_reserve(features, size, db_error(db))) &&
           read_face(page->gallery, db, &face, (float *)(features->data + features->size)) &&
           db_check(db, faced_buffer_append(&page->faces, &face, sizeof face, db_error(db)))) {
        features->size += size;
        page->count++;
        *last_read = face.id;
    }
}

static void *index_page(void *context) {
    FacePage *page = context;
    Gallery *gallery = page->gallery;
    size_t done = 0;
    for (; done < page->count && !page->error.code; done++) {
        const FaceRecord *face = (const FaceRecord *)page->faces.data + done;
        const float *features = (const float *)page->features.data + done * gallery->dimensions;
        begin_step(gallery, done);
        if (faced_index_add(gallery->index, face->uuid, face->person, features, &page->error))
            gallery->last_face = face->id;
    }
    end_steps(gallery, done);
    return NULL;
}

// Fails the snapshot with another thread's error, if that has a code.
static void pass_on(const FacedError *error, Db *db) {
    if (error->code)
        db_fail(db, error->kind, error->code, "%s", error->message);
}

// While a second thread indexes one page, this one reads the next.
static void follow_faces(Gallery *gallery, Db *db) {
    size_t limit = FACED_MIN(PAGE_ROWS, PAGE_BYTES / (gallery->dimensions * sizeof(float)) + 1);
    FacePage pages[2] = {{.gallery = gallery}, {.gallery = gallery}};
    int64_t last_read = gallery->last_face;
    read_page(&pages[0], db, &last_read, limit);
    bool more = true;
    for (int turn = 0; more && db_ok(db); turn = !turn) {
        more = pages[turn].count == limit;
        pthread_t thread;
        bool threaded = more && pthread_create(&thread, NULL, index_page, &pages[turn]) == 0;
        if (more)
            read_page(&pages[!turn], db, &last_read, limit);
        if (threaded)
            pthread_join(thread, NULL);
        else
            index_page(&pages[turn]);
        pass_on(&pages[turn].error, db);
    }
    for (FacePage *page = pages; page < pages + 2; page++) {
        faced_buffer_free(&page->faces);
        faced_buffer_free(&page->features);
    }
}

// The names of a large gallery, which are read while its faces are. Their snapshot is no older than
// the faces', so a face can lack its name only until the next sync removes or moves it.
typedef struct {
    Store *store;
    Gallery holder; // of the names alone
    FacedError error;
} NameReading;

static void *read_names(void *context) {
    NameReading *names = context;
    Db *db = store_read(names->store, &names->error);
    if (db)
        follow_people(&names->holder, db);
    if (store_end(db))
        names->error.code = NULL;
    return NULL;
}

// The two extra threads nearly halve the time of a restart with a large gallery.
static void follow_rows(Gallery *gallery, Store *store, Db *db) {
    bool was_empty = !gallery->last_person && !gallery->last_face;
    NameReading names = {store, .holder = {.id = gallery->id, .lock = PTHREAD_RWLOCK_INITIALIZER}};
    pthread_t thread;
    bool threaded = store && was_empty && gallery->record.changes > PAGE_ROWS &&
                    pthread_create(&thread, NULL, read_names, &names) == 0;
    // Searches go on in between, so names must come before the faces that move or come to them.
    if (!threaded)
        follow_people(gallery, db);
    if (!was_empty)
        follow_changes(gallery, db);
    if (!gallery->skips_features)
        follow_faces(gallery, db);
    if (threaded) {
        pthread_join(thread, NULL);
        gallery->names = names.holder.names;
        gallery->last_person = names.holder.last_person;
        pass_on(&names.error, db);
    }
    if (was_empty || !gallery->sequence)
        load_groups(gallery, db);
}

// NULL if the gallery needs no other than it has. A stored one that cannot be read puts this
// collection out of use, unless it was only to bring a newer calibration.
static FacedRecognizer *load_recognizer(Gallery *gallery, const ModelRecord *serving, Db *db) {
    bool has_it = gallery->recognizer && gallery->record.model.sequence == serving->sequence;
    if (serving->id != gallery->model_id || gallery->fault.code || has_it)
        return NULL;
    FacedBytes encoded = store_recognizer(db, gallery->id);
    if (!db_ok(db))
        return NULL;
    FacedError cause;
    FacedRecognizer *recognizer = faced_recognizer_load(&gallery->recipe, encoded, &cause);
    if (recognizer && faced_recognizer_info(recognizer)->dimensions == gallery->dimensions)
        return recognizer;
    if (!recognizer && strcmp(cause.code, "out_of_memory") == 0) {
        db_check(db, faced_out_of_memory(db_error(db)));
    } else if (!gallery->recognizer) {
        faced_error_set(&gallery->fault, FACED_UNAVAILABLE, "invalid_model",
                        "This collection's stored model is damaged, or is of another version. It "
                        "is trained anew from the stored faces, unless a newer replica uses it. "
                        "Try again later.");
        faced_bytes_take(&encoded, &gallery->encoding, sizeof gallery->encoding);
    }
    faced_recognizer_free(recognizer);
    return NULL;
}

// Only this thread changes the index, so it can read it without the lock.
static void update_rule(Gallery *gallery, Db *db) {
    const Policy *policy = &gallery->record.policy;
    FacedRule rule = {.thresholds = {policy->threshold, policy->threshold, "setting", ""},
                      .dimensions = gallery->dimensions,
                      .of_network = gallery->recipe.descriptor == FACED_DESCRIPTOR_NETWORK};
    if (policy->threshold < 0 &&
        !(gallery->recognizer && db_ok(db) &&
          db_check(db, faced_recognizer_rule(gallery->recognizer, gallery->index,
                                             policy->false_match_rate, &rule, db_error(db)))))
        return;
    pthread_rwlock_wrlock(&gallery->lock);
    gallery->rule = rule;
    pthread_rwlock_unlock(&gallery->lock);
}

bool gallery_follow(Gallery *gallery, Store *store, Db *db) {
    int64_t head = store_state(db).head;
    CollectionRecord record;
    if (!store_collection(db, gallery->id, &record))
        return false;
    FacedRecognizer *loaded = load_recognizer(gallery, &record.model, db);
    if (!db_ok(db))
        return false;
    if (gallery->skips_features && !gallery->fault.code)
        faced_error_set(&gallery->fault, FACED_UNAVAILABLE, "invalid_model",
                        "This collection's stored features are damaged. It is trained anew from "
                        "the stored faces. Try again later.");

    const CollectionRecord *old = &gallery->record;
    FacedRecognizer *replaced = loaded ? gallery->recognizer : NULL;
    pthread_rwlock_wrlock(&gallery->lock);
    if (loaded)
        gallery->recognizer = loaded;
    if (old->changes == old->model.changes || old->model.sequence != record.model.sequence)
        gallery->unsettled_at = clock_seconds();
    if (old->changes != record.changes)
        gallery->changed_at = clock_seconds();
    gallery->record = record;
    pthread_rwlock_unlock(&gallery->lock);
    faced_recognizer_free(replaced);

    follow_rows(gallery, store, db);
    update_rule(gallery, db);
    if (db_ok(db))
        gallery->sequence = head;
    return db_ok(db);
}

GalleryStatus gallery_status(Gallery *gallery) {
    pthread_rwlock_rdlock(&gallery->lock);
    GalleryStatus status = {.record = gallery->record,
                            .faces = faced_index_faces(gallery->index),
                            .people = gallery->names.people,
                            .thresholds = gallery->rule.thresholds,
                            .changed_at = gallery->changed_at,
                            .unsettled_at = gallery->unsettled_at,
                            .fault = gallery->fault,
                            .mendable = gallery->mendable};
    const ModelRecord *model = &status.record.model;
    bool predates_erasure = status.record.erasures > model->erasures;
    if (gallery->recognizer) {
        const FacedRecognizerInfo *info = faced_recognizer_info(gallery->recognizer);
        status.options = info->options;
        status.input = faced_model_input(info->model);
        status.output = faced_model_output(info->model);
        status.trained_faces = info->faces;
        status.trained_people = info->people;
        status.fixed = info->fixed;
        status.tainted = predates_erasure && !info->fixed;
        status.exposing = status.tainted && faced_model_reveals_faces(info->model);
    } else {
        // The model cannot be read, so assume the worst that its record allows.
        status.exposing = status.tainted =
            predates_erasure && model->version > 0 &&
            (*model->spec.options.method || *faced_default_options(&model->spec.recipe).method);
    }
    pthread_rwlock_unlock(&gallery->lock);
    return status;
}

bool gallery_usable(const Gallery *gallery, FacedError *error) {
    if (gallery->fault.code)
        *error = gallery->fault;
    return !gallery->fault.code;
}

bool gallery_has_fault(const Gallery *gallery, const char *code) {
    return gallery->fault.code && strcmp(gallery->fault.code, code) == 0;
}

bool gallery_project(Gallery *gallery, const float *matrix, float *features, FacedError *error) {
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_recognizer_project(gallery->recognizer, matrix, 1, features, error);
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}
