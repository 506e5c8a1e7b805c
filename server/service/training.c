#include "server/service/training.h"

#include "core/base/progress.h"
#include "server/base/clock.h"
#include "server/service/schedule.h"
#include "server/store/audit.h"
#include "server/store/faces.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LISTED_AT_ONCE = 4096,
    SAMPLES_AT_ONCE = 64,
    MAX_PAGE_FACES = 1024,
    MAX_PAGE_BYTES = 4 << 20,
    MAX_ATTEMPTS = 5,
    MIN_ERASURE_ALLOWANCE = 3, // seconds
};

// The share of the progress that learning stands for. Projecting is the rest.
static const double LEARNING_SHARE = 0.6;

typedef struct {
    Service *service;
    const TrainingOrder *order;
    const FacedProgress *progress;
    bool *erased;
    FacedError *error;
    StoreLock *lock;

    GalleryStatus before;
    ModelRecord model;
    FacedRecipe recipe;
    FacedBuffer faces, people; // the int64_t ids of the faces, and of each one's person
    FacedSample samples[SAMPLES_AT_ONCE];
    FacedRecognizer *recognizer;
    FacedBuffer learned; // the features of those faces, if learning gave them

    Gallery *successor;
    size_t page_size, projected;
    int64_t last_face;
    float *matrices, *features; // of a page
} Training;

static size_t id_count(const FacedBuffer *ids) {
    return ids->size / sizeof(int64_t);
}

static int64_t *id_array(const FacedBuffer *ids) {
    return (int64_t *)ids->data;
}

// Appends more faces to the lists, and says how many.
static bool list_faces(Training *training, size_t *listed) {
    Db *db = store_read(training->service->store, training->error);
    if (!db)
        return false;
    store_list_faces(db, training->order->collection, 0, training->last_face, LISTED_AT_ONCE);
    FaceRecord face;
    for (*listed = 0; store_next_face(db, &face); ++*listed) {
        db_check(db,
                 faced_buffer_append(&training->faces, &face.id, sizeof face.id, db_error(db)) &&
                     faced_buffer_append(&training->people, &face.person, sizeof face.person,
                                         db_error(db)));
        training->last_face = face.id;
    }
    return store_end(db);
}

// `writing` is the write that this thread has open, if any.
static bool describe(const Training *training, int64_t face, FacedSample *sample, float *matrix,
                     Db *writing, FacedError *error) {
    bool stale = faced_sample_is_stale(&training->recipe, sample);
    if (!faced_sample_describe(&training->recipe, sample, matrix, error))
        return false;
    if (!stale)
        return true;
    Db *db = writing ? writing : store_write(training->service->store, error);
    if (db)
        store_update_sample(db, face, sample);
    return writing ? db_ok(db) : store_end(db);
}

static bool read_matrix(void *context, size_t position, float *matrix, bool *gone,
                        FacedError *error) {
    const Training *training = context;
    int64_t face = id_array(&training->faces)[position];
    FacedSample sample = {0};
    Db *db = store_read(training->service->store, error);
    *gone = db && !store_sample(db, face, &sample);
    bool ok = store_end(db) && (*gone || describe(training, face, &sample, matrix, NULL, error));
    faced_sample_free(&sample);
    return ok;
}

typedef struct {
    const FacedProgress *whole;
    double until; // on clock_seconds()
} Allowance;

static bool report_in_time(void *context, double fraction) {
    const Allowance *allowance = context;
    return allowance->whole->report(allowance->whole->context, fraction) &&
           clock_seconds() < allowance->until;
}

// A slow method may use half of the time that an erasure's period leaves for the run.
static double time_limit(const Training *training) {
    if (training->order->cause != TRAINING_ERASURE || !*training->model.spec.options.method)
        return INFINITY;
    return clock_seconds() +
           FACED_MAX(MIN_ERASURE_ALLOWANCE, training->service->options.erasure_seconds / 4);
}

// A model that learned from a deleted face, or cannot run, must go even if its method now fails.
static bool must_replace(const Training *training) {
    return training->order->cause != TRAINING_REQUESTED &&
           (training->before.tainted || training->before.faulty);
}

static bool learn(Training *training) {
    for (size_t listed = LISTED_AT_ONCE; listed == LISTED_AT_ONCE;)
        if (!faced_progress_report(training->progress, 0, training->error) ||
            !list_faces(training, &listed))
            return false;
    FacedTrainingSet set = {id_count(&training->faces), id_array(&training->people), read_matrix,
                            training, &training->learned};
    FacedStage stage;
    const FacedProgress *progress = faced_stage(&stage, training->progress, 0, LEARNING_SHARE);
    training->model.faces = (int64_t)set.count;
    Allowance allowance = {progress, time_limit(training)};
    training->recognizer = faced_recognizer_train(
        &training->recipe, &training->model.spec.options, &set,
        &(FacedProgress){report_in_time, &allowance, progress->pool}, training->error);
    if (!training->recognizer && must_replace(training) &&
        (training->error->kind == FACED_UNUSABLE || training->error->kind == FACED_INVALID ||
         clock_seconds() >= allowance.until)) {
        FacedTrainOptions defaults = faced_train_options();
        training->recognizer =
            faced_recognizer_train(&training->recipe, &defaults, &set, progress, training->error);
    }
    return training->recognizer;
}

// Begins a write, provided that no other daemon has taken over the training.
static Db *begin_write(Training *training, CollectionRecord *record) {
    if (!store_check_lock(training->lock, training->error))
        return NULL;
    Db *db = store_write(training->service->store, training->error);
    if (db && store_collection(db, training->order->collection, record) &&
        (record->model.sequence != training->before.record.model.sequence ||
         (training->successor && record->pending_model != training->model.id)))
        db_fail(db, FACED_UNAVAILABLE, "cancelled", "Another training run has taken over.");
    return db;
}

static size_t page_size_for(size_t bytes_each) {
    return FACED_MIN(MAX_PAGE_FACES, MAX_PAGE_BYTES / bytes_each + 1);
}

static bool begin_successor(Training *training) {
    size_t matrix_size = faced_shape_size(faced_recipe_shape(&training->recipe)) * sizeof(float);
    training->page_size = page_size_for(matrix_size);
    training->matrices = malloc(training->page_size * matrix_size);
    training->features = malloc(training->page_size * training->model.dimensions * sizeof(float));
    if (!training->matrices || !training->features)
        return faced_out_of_memory(training->error);
    if (!training->learned.size)
        training->last_face = 0;
    CollectionRecord record;
    Db *db = begin_write(training, &record);
    if (db)
        store_begin_model(db, training->order->collection, &training->model);
    return store_end(db) &&
           (training->successor = mirror_prepare(training->service->mirror, &record,
                                                 &training->model, training->error));
}

// Appends the next faces to the list, and reads their samples.
static bool read_samples(Training *training, size_t limit, size_t *count) {
    Db *db = store_read(training->service->store, training->error);
    if (!db)
        return false;
    store_list_samples(db, training->order->collection, training->last_face, (int)limit);
    int64_t *face = &training->last_face;
    for (*count = 0; *count < limit && store_next_sample(db, face, &training->samples[*count]);
         ++*count)
        db_check(db, faced_buffer_append(&training->faces, face, sizeof *face, db_error(db)));
    return store_end(db);
}

// Counts more faces as projected. False once the run is cancelled.
static bool report_projected(Training *training, size_t count) {
    double done = (double)training->projected / (double)(training->model.faces + 1);
    training->projected += count;
    FacedStage stage;
    return faced_progress_report(faced_stage(&stage, training->progress, LEARNING_SHARE, 1),
                                 FACED_MIN(done, 0.99), training->error);
}

static bool describe_next(Training *training, Db *writing, bool *more) {
    size_t first = id_count(&training->faces), count;
    size_t limit = FACED_MIN(SAMPLES_AT_ONCE, training->page_size - first);
    if (!read_samples(training, limit, &count))
        return false;
    *more = count == limit;
    size_t size = faced_shape_size(faced_recipe_shape(&training->recipe));
    for (size_t i = 0; i < count; i++) {
        if (!report_projected(training, 1) ||
            !describe(training, id_array(&training->faces)[first + i], &training->samples[i],
                      training->matrices + (first + i) * size, writing, training->error))
            return false;
    }
    return true;
}

// Makes the features of the next faces, and leaves their ids in the list.
static bool project_page(Training *training, Db *writing, bool *more) {
    training->faces.size = 0;
    while (*more && id_count(&training->faces) < training->page_size)
        if (!describe_next(training, writing, more))
            return false;
    size_t count = id_count(&training->faces);
    return count == 0 || faced_recognizer_project(training->recognizer, training->matrices, count,
                                                  training->features, training->error);
}

static void write_features(const Training *training, const int64_t *faces, size_t count,
                           const float *features, Db *db) {
    size_t dimensions = training->model.dimensions;
    for (size_t i = 0; i < count; i++)
        store_add_features(db, training->model.id, faces[i], features + i * dimensions, dimensions);
}

static void write_page(const Training *training, Db *db) {
    write_features(training, id_array(&training->faces), id_count(&training->faces),
                   training->features, db);
}

// Commits the features, and shows them to the successor.
static bool store_features(Training *training, const int64_t *faces, size_t count,
                           const float *features) {
    CollectionRecord record;
    Db *db = begin_write(training, &record);
    if (db)
        write_features(training, faces, count, features, db);
    if (!store_end(db) || !(db = store_read(training->service->store, training->error)))
        return false;
    gallery_follow(training->successor, db);
    return store_end(db);
}

static bool store_learned(Training *training) {
    size_t dimensions = training->model.dimensions, size = dimensions * sizeof(float);
    size_t total = training->learned.size / size, page = page_size_for(size);
    while (training->projected < total) {
        size_t first = training->projected, count = FACED_MIN(page, total - first);
        if (!report_projected(training, count) ||
            !store_features(training, id_array(&training->faces) + first, count,
                            (const float *)training->learned.data + first * dimensions))
            return false;
    }
    faced_buffer_free(&training->learned);
    return true;
}

static bool fill_successor(Training *training) {
    if (!store_learned(training))
        return false;
    for (bool more = true; more;) {
        if (!project_page(training, NULL, &more))
            return false;
        size_t count = id_count(&training->faces);
        if (count &&
            !store_features(training, id_array(&training->faces), count, training->features))
            return false;
    }
    return true;
}

static bool is_wanted(const Training *training, const Policy *policy) {
    return training->order->cause != TRAINING_AUTOMATIC || training->before.faulty ||
           schedule_allows(policy);
}

static void settle_policy(const Training *training, Policy policy, Db *db) {
    const TrainingOrder *order = training->order;
    // A threshold is a distance between the old features, and goes with them.
    if (training->successor)
        policy.threshold = -1;
    policy_apply(&policy, &order->policy);
    store_set_policy(db, order->collection, &policy);
    if (order->keeps_options)
        store_audit(db, &(AuditEvent){.actor = order->actor.text,
                                      .action = "change_collection",
                                      .collection_id = order->collection});
}

static bool swap(Training *training, FacedBytes encoded) {
    CollectionRecord record;
    Db *db = begin_write(training, &record);
    if (!db)
        return false;
    const FacedRecognizerInfo *info = faced_recognizer_info(training->recognizer);
    if (record.erasures != training->model.erasures && !info->fixed &&
        faced_model_reveals_faces(info->model))
        db_fail(db, FACED_CONFLICT, "training_overtaken",
                "Faces kept being deleted during training, and the model could reveal them. Train "
                "again when the deletions have ended.");
    if (!is_wanted(training, &record.policy))
        db_fail(db, FACED_UNAVAILABLE, "cancelled", "Automatic training has been put to rest.");
    // No face can arrive now, so this takes in the last of them.
    for (bool more = training->successor; more && db_ok(db);)
        if (db_check(db, project_page(training, db, &more)))
            write_page(training, db);
    *training->erased = record.erasures != record.model.erasures;
    store_serve_model(db, record.id, &training->model, encoded);
    store_audit(db, &(AuditEvent){.actor = training->order->actor.text,
                                  .action = "train",
                                  .collection_id = record.id,
                                  .subject = info->options.method,
                                  .faces = training->model.faces});
    settle_policy(training, record.policy, db);
    return service_commit(training->service, db);
}

static bool swap_with_successor(Training *training, FacedBytes encoded) {
    Offers *offers = mirror_offers(training->service->mirror);
    if (!begin_successor(training) || !offers_add(offers, training->successor, training->error))
        return false;
    bool ok = fill_successor(training) && swap(training, encoded);
    offers_withdraw(offers, training->successor);
    return ok;
}

static bool serve(Training *training) {
    const FacedRecognizerInfo *info = faced_recognizer_info(training->recognizer);
    const ModelRecord *old = &training->before.record.model;
    // The same fixed projection gives the same features, so only its calibration is new.
    bool keeps_features = info->fixed && training->before.fixed &&
                          spec_same_recipe(&training->model.spec, &old->spec) &&
                          (int64_t)info->dimensions == old->dimensions;
    training->model.dimensions = (int64_t)info->dimensions;
    training->model.version =
        old->version + (!keeps_features || training->order->cause == TRAINING_REQUESTED);
    FacedBuffer encoded = {0};
    bool ok = faced_recognizer_save(training->recognizer, &encoded, training->error) &&
              (keeps_features ? swap : swap_with_successor)(training, faced_buffer_bytes(&encoded));
    faced_buffer_free(&encoded);
    return ok;
}

// False if another run has done the job since this one was ordered.
static bool is_needed(const Training *training) {
    const GalleryStatus *before = &training->before;
    bool same_model = before->record.model.sequence == training->order->model_sequence;
    switch (training->order->cause) {
    case TRAINING_AUTOMATIC:
        return same_model && is_wanted(training, &before->record.policy);
    case TRAINING_ERASURE:
        return same_model ? before->tainted : before->exposing;
    default:
        return true;
    }
}

static bool choose_spec(Training *training) {
    const TrainingOrder *order = training->order;
    ModelSpec *spec = &training->model.spec;
    spec_apply(spec, &order->change);
    if (!spec_resolve(spec, training->service->networks, &training->recipe, training->error))
        return false;
    FacedError ignored;
    if (order->cause == TRAINING_REQUESTED && !order->keeps_options)
        spec->options = order->change.options;
    else if (order->keeps_options && *spec->options.method &&
             !faced_train_options_check(&spec->options, faced_recipe_shape(&training->recipe),
                                        &ignored))
        spec->options = faced_train_options();
    return true;
}

static bool plan(Training *training, bool *needed) {
    Mirror *mirror = training->service->mirror;
    const TrainingOrder *order = training->order;
    Gallery *gallery = mirror_sync(mirror, training->error)
                           ? mirror_gallery_by_id(mirror, order->collection, training->error)
                           : NULL;
    if (!gallery)
        return false;
    training->before = gallery_status(gallery);
    *needed = is_needed(training);
    // Only a request may take a collection away from network files that other replicas have.
    bool allowed = !*needed || order->cause == TRAINING_REQUESTED || gallery->mendable ||
                   gallery_usable(gallery, training->error);
    gallery_release(gallery);
    const CollectionRecord *record = &training->before.record;
    training->model = (ModelRecord){.id = record->model.id,
                                    .trained_at = time(NULL),
                                    .changes = record->changes,
                                    .erasures = record->erasures,
                                    .spec = record->model.spec};
    return allowed && (!*needed || choose_spec(training));
}

static bool attempt(Training training) {
    bool needed;
    bool ok = plan(&training, &needed) && (!needed || (learn(&training) && serve(&training)));
    faced_buffer_free(&training.faces);
    faced_buffer_free(&training.people);
    faced_buffer_free(&training.learned);
    for (size_t i = 0; i < SAMPLES_AT_ONCE; i++)
        faced_sample_free(&training.samples[i]);
    faced_recognizer_free(training.recognizer);
    gallery_release(training.successor);
    free(training.matrices);
    free(training.features);
    return ok;
}

// Deletes the features of replaced and abandoned models. What it leaves, the next run takes.
static void sweep(const Training *training) {
    FacedError ignored;
    Db *db = store_read(training->service->store, &ignored);
    bool more = db && store_has_spare_models(db, training->order->collection);
    store_end(db);
    while (more && training->progress->report(training->progress->context, 1) &&
           store_check_lock(training->lock, &ignored)) {
        db = store_write(training->service->store, &ignored);
        more = db && store_sweep_models(db, training->order->collection);
        more &= store_end(db);
    }
}

bool training_run(Service *service, const TrainingOrder *order, const FacedProgress *progress,
                  bool *erased, FacedError *error) {
    StoreLock *lock = store_lock(service->store, order->collection, progress, error);
    if (!lock)
        return false;
    const Training training = {.service = service,
                               .order = order,
                               .progress = progress,
                               .erased = erased,
                               .error = error,
                               .lock = lock};
    bool ok = attempt(training);
    for (int i = 1; !ok && i < MAX_ATTEMPTS && strcmp(error->code, "training_overtaken") == 0; i++)
        ok = attempt(training);
    sweep(&training);
    store_unlock(lock);
    return ok;
}
