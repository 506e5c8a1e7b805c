// A run has four steps, and holds the store's writer only briefly in each:
//
// 1. Plan: see whether the run is still needed, and settle the new model's spec.
// 2. Learn a recognizer from the stored samples.
// 3. Store every face's new features beside the old ones, a page at a time, and load them into a
//    staged gallery.
// 4. Swap: in one write, add the faces that came meanwhile and make the new model serve.
//
// A lock in the database keeps other replicas from training the same collection.
#include "server/jobs/training.h"

#include "server/base/clock.h"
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
    Cache *cache;
    Store *store;
    StoreLock *lock;
    const TrainingOrder *order;
    int erasure_seconds;
    const FacedProgress *progress;
    bool *erased;
    FacedError *error;

    GalleryStatus before;
    ModelRecord model;
    FacedRecipe recipe;
    FacedBuffer faces, people; // the int64_t ids of the faces, and of each one's person
    double learn_until;        // on clock_seconds()
    FacedRecognizer *recognizer;
    FacedBuffer learned; // the features of those faces, if learning gave them

    bool same_features; // as the old model gave
    Gallery *staged;    // NULL if the old features stay
    int64_t last_face;  // that has been projected
    size_t projected;
    // The page of faces that is being projected.
    size_t page_size, page_count;
    int64_t page[MAX_PAGE_FACES];
    float *matrices, *features;
    FacedSample samples[SAMPLES_AT_ONCE];
} Training;

static bool is_wanted(const Training *training, const Policy *policy) {
    return training->order->cause != TRAINING_AUTOMATIC || training->before.fault.code ||
           policy_allows_training(policy);
}

// Leaves `*needed` false if another run has done the work since this one was ordered.
static bool plan(Training *training, bool *needed) {
    const TrainingOrder *order = training->order;
    FacedError *error = training->error;
    Gallery *gallery = cache_sync(training->cache, error)
                           ? cache_gallery_by_id(training->cache, order->collection, error)
                           : NULL;
    if (!gallery)
        return false;
    training->before = gallery_status(gallery);
    gallery_release(gallery);
    const GalleryStatus *before = &training->before;
    const CollectionRecord *record = &before->record;

    bool same_model = record->model.sequence == order->model_sequence;
    if (order->cause == TRAINING_AUTOMATIC)
        *needed = same_model && is_wanted(training, &record->policy);
    else if (order->cause == TRAINING_ERASURE)
        *needed = same_model ? before->tainted : before->exposing;
    else
        *needed = true;
    if (!*needed)
        return true;
    // Only a request may replace a model that other replicas can run and this one cannot.
    if (order->cause != TRAINING_REQUESTED && before->fault.code && !before->mendable) {
        *error = before->fault;
        return false;
    }

    training->model = (ModelRecord){.id = record->model.id,
                                    .trained_at = time(NULL),
                                    .changes = record->changes,
                                    .erasures = record->erasures,
                                    .spec = record->model.spec};
    ModelSpec *spec = &training->model.spec;
    spec_apply(spec, &order->change);
    if (!spec_resolve(spec, cache_networks(training->cache), &training->recipe, error))
        return false;
    if (order->cause == TRAINING_REQUESTED && !order->keeps_options)
        spec->options = order->change.options;
    else if (order->keeps_options && *spec->options.method &&
             !faced_train_options_check(&spec->options, faced_recipe_shape(&training->recipe),
                                        &(FacedError){0}))
        spec->options = faced_train_options();
    return true;
}

// If a network had to be run on the sample, its output is stored for the next time. `writing` is
// the write that this thread has open, if any.
static bool describe(const Training *training, int64_t face, FacedSample *sample, float *matrix,
                     Db *writing, FacedError *error) {
    bool stale = faced_sample_is_stale(&training->recipe, sample);
    if (!faced_sample_describe(&training->recipe, sample, matrix, error))
        return false;
    if (!stale)
        return true;
    Db *db = writing ? writing : store_write(training->store, error);
    if (db)
        store_update_sample(db, face, sample);
    return writing ? db_ok(db) : store_end(db);
}

static bool read_matrix(void *context, size_t position, float *matrix, bool *gone,
                        FacedError *error) {
    const Training *training = context;
    int64_t face = ((const int64_t *)training->faces.data)[position];
    FacedSample sample = {0};
    Db *db = store_read(training->store, error);
    *gone = db && !store_sample(db, face, &sample);
    bool ok = store_end(db) && (*gone || describe(training, face, &sample, matrix, NULL, error));
    faced_sample_free(&sample);
    return ok;
}

static bool report_learning(void *context, double fraction) {
    const Training *training = context;
    return training->progress->report(training->progress->context, fraction * LEARNING_SHARE) &&
           clock_seconds() < training->learn_until;
}

static bool learn(Training *training) {
    FacedError *error = training->error;
    const TrainingOrder *order = training->order;
    if (!training_list_faces(training->store, order->collection, training->progress,
                             &training->faces, &training->people, error))
        return false;
    FacedTrainingSet set = {training->faces.size / sizeof(int64_t),
                            (const int64_t *)training->people.data, read_matrix, training,
                            &training->learned};
    training->model.faces = (int64_t)set.count;

    // A slow method may use half of the time that an erasure's period leaves for the run.
    const FacedTrainOptions *options = &training->model.spec.options;
    training->learn_until = INFINITY;
    if (order->cause == TRAINING_ERASURE && *options->method)
        training->learn_until =
            clock_seconds() + FACED_MAX(MIN_ERASURE_ALLOWANCE, training->erasure_seconds / 4);
    FacedProgress progress = {report_learning, training, training->progress->pool};
    training->recognizer =
        faced_recognizer_train(&training->recipe, options, &set, &progress, error);

    // A model that learned from a deleted face, or cannot run, must go even if its method fails.
    bool must_replace = order->cause != TRAINING_REQUESTED &&
                        (training->before.tainted || training->before.fault.code);
    if (!training->recognizer && must_replace &&
        (error->kind == FACED_UNUSABLE || error->kind == FACED_INVALID ||
         clock_seconds() >= training->learn_until)) {
        FacedTrainOptions defaults = faced_train_options();
        training->learn_until = INFINITY;
        training->recognizer =
            faced_recognizer_train(&training->recipe, &defaults, &set, &progress, error);
    }
    return training->recognizer;
}

// Begins a write, which has failed already if another replica has taken over the training.
static Db *begin_write(Training *training, CollectionRecord *record) {
    if (!store_check_lock(training->lock, training->error))
        return NULL;
    Db *db = store_write(training->store, training->error);
    if (db && store_collection(db, training->order->collection, record) &&
        (record->model.sequence != training->before.record.model.sequence ||
         (training->staged && record->pending_model != training->model.id)))
        db_fail(db, FACED_UNAVAILABLE, "cancelled", "Another training run has taken over.");
    return db;
}

// Counts more faces as projected. False once the run is cancelled.
static bool report_projected(Training *training, size_t count) {
    double done = (double)training->projected / (double)(training->model.faces + 1);
    training->projected += count;
    double fraction = LEARNING_SHARE + (1 - LEARNING_SHARE) * FACED_MIN(done, 0.99);
    return faced_progress_report(training->progress, fraction, training->error);
}

// Fills the page with the next faces and their features. Clears `*more` if they are the last.
static bool project_page(Training *training, Db *writing, bool *more) {
    const size_t size = faced_shape_size(faced_recipe_shape(&training->recipe));
    size_t filled = 0;
    while (*more && filled < training->page_size) {
        size_t limit = FACED_MIN(SAMPLES_AT_ONCE, training->page_size - filled), count = 0;
        Db *db = store_read(training->store, training->error);
        if (!db)
            return false;
        store_list_samples(db, training->order->collection, training->last_face, (int)limit);
        while (count < limit &&
               store_next_sample(db, &training->last_face, &training->samples[count]))
            training->page[filled + count++] = training->last_face;
        if (!store_end(db))
            return false;
        *more = count == limit;
        for (size_t i = 0; i < count; i++, filled++)
            if (!report_projected(training, 1) ||
                !describe(training, training->page[filled], &training->samples[i],
                          training->matrices + filled * size, writing, training->error))
                return false;
    }
    training->page_count = filled;
    return filled == 0 || faced_recognizer_project(training->recognizer, training->matrices, filled,
                                                   training->features, training->error);
}

static void write_features(const Training *training, const int64_t *faces, size_t count,
                           const float *features, Db *db) {
    size_t dimensions = training->model.dimensions;
    for (size_t i = 0; i < count; i++)
        store_add_features(db, training->model.id, faces[i], features + i * dimensions, dimensions);
}

// Commits the features, and loads them into the staged gallery.
static bool commit_features(Training *training, const int64_t *faces, size_t count,
                            const float *features) {
    CollectionRecord record;
    Db *db = begin_write(training, &record);
    if (db)
        write_features(training, faces, count, features, db);
    if (!store_end(db) || !(db = store_read(training->store, training->error)))
        return false;
    cache_fill(training->staged, db);
    return store_end(db);
}

static size_t page_size_for(size_t bytes_each) {
    return FACED_MIN(MAX_PAGE_FACES, MAX_PAGE_BYTES / bytes_each + 1);
}

static bool stage_features(Training *training) {
    const size_t dimensions = training->model.dimensions, size = dimensions * sizeof(float);
    size_t matrix_size = faced_shape_size(faced_recipe_shape(&training->recipe)) * sizeof(float);
    training->page_size = page_size_for(matrix_size);
    training->matrices = malloc(training->page_size * matrix_size);
    training->features = malloc(training->page_size * size);
    if (!training->matrices || !training->features)
        return faced_out_of_memory(training->error);

    CollectionRecord record;
    Db *db = begin_write(training, &record);
    if (db)
        store_begin_model(db, training->order->collection, &training->model);
    if (!store_end(db))
        return false;
    training->staged = cache_stage(training->cache, &record, &training->model, training->error);
    if (!training->staged)
        return false;

    // The features that learning gave need not be made again.
    const int64_t *faces = (const int64_t *)training->faces.data;
    for (size_t total = training->learned.size / size; training->projected < total;) {
        size_t first = training->projected, count = FACED_MIN(page_size_for(size), total - first);
        if (!report_projected(training, count) ||
            !commit_features(training, faces + first, count,
                             (const float *)training->learned.data + first * dimensions))
            return false;
        training->last_face = faces[first + count - 1];
    }
    faced_buffer_free(&training->learned);

    for (bool more = true; more;)
        if (!project_page(training, NULL, &more) ||
            (training->page_count &&
             !commit_features(training, training->page, training->page_count, training->features)))
            return false;
    return true;
}

static bool swap(Training *training, FacedBytes encoded) {
    const TrainingOrder *order = training->order;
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
    // No face can arrive during this write, so this takes in the last of them.
    for (bool more = training->staged; more && db_ok(db);)
        if (db_check(db, project_page(training, db, &more)))
            write_features(training, training->page, training->page_count, training->features, db);
    *training->erased = record.erasures != record.model.erasures;
    store_serve_model(db, record.id, &training->model, encoded);
    AuditEvent event = {.actor = order->actor.text,
                        .action = "train",
                        .collection_id = record.id,
                        .subject = info->options.method,
                        .faces = training->model.faces};
    store_audit(db, &event);

    // A threshold is a distance between the old features, and goes with them.
    if (!training->same_features)
        record.policy.threshold = -1;
    policy_apply(&record.policy, &order->policy);
    store_set_policy(db, record.id, &record.policy);
    if (order->keeps_options)
        store_audit(db, &(AuditEvent){.actor = event.actor,
                                      .action = "change_collection",
                                      .collection_id = record.id});
    return cache_commit(training->cache, db);
}

// Takes a copy, so that each attempt starts afresh.
static bool attempt(Training training) {
    FacedBuffer encoded = {0};
    bool needed = false;
    bool ok = plan(&training, &needed) && (!needed || learn(&training));
    if (ok && needed) {
        const FacedRecognizerInfo *info = faced_recognizer_info(training.recognizer);
        const ModelRecord *old = &training.before.record.model;
        // The same fixed projection gives the same features, so only its calibration is new.
        training.same_features = info->fixed && training.before.fixed &&
                                 spec_same_recipe(&training.model.spec, &old->spec) &&
                                 (int64_t)info->dimensions == old->dimensions;
        const bool keeps_features = training.same_features && !training.before.fault.code;
        training.model.dimensions = (int64_t)info->dimensions;
        training.model.version =
            old->version + (!keeps_features || training.order->cause == TRAINING_REQUESTED);
        ok = faced_recognizer_save(training.recognizer, &encoded, training.error) &&
             (keeps_features || stage_features(&training)) &&
             swap(&training, faced_buffer_bytes(&encoded));
    }
    cache_unstage(training.cache, training.staged);
    faced_buffer_free(&encoded);
    faced_buffer_free(&training.faces);
    faced_buffer_free(&training.people);
    faced_buffer_free(&training.learned);
    for (size_t i = 0; i < SAMPLES_AT_ONCE; i++)
        faced_sample_free(&training.samples[i]);
    faced_recognizer_free(training.recognizer);
    free(training.matrices);
    free(training.features);
    return ok;
}

// Deletes the features of replaced and abandoned models. What it leaves, the next run deletes.
static void delete_spare_models(const Training *training) {
    FacedError ignored;
    Db *db = store_read(training->store, &ignored);
    bool more = db && store_has_spare_models(db, training->order->collection);
    store_end(db);
    while (more && faced_progress_report(training->progress, 1, &ignored) &&
           store_check_lock(training->lock, &ignored)) {
        db = store_write(training->store, &ignored);
        more = db && store_delete_spare_models(db, training->order->collection);
        more &= store_end(db);
    }
}

bool training_run(Cache *cache, const TrainingOrder *order, int erasure_seconds,
                  const FacedProgress *progress, bool *erased, FacedError *error) {
    StoreLock *lock = store_lock(cache_store(cache), order->collection, progress, error);
    if (!lock)
        return false;
    const Training training = {.cache = cache,
                               .store = cache_store(cache),
                               .lock = lock,
                               .order = order,
                               .erasure_seconds = erasure_seconds,
                               .progress = progress,
                               .erased = erased,
                               .error = error};
    bool ok = attempt(training);
    for (int i = 1; !ok && i < MAX_ATTEMPTS && strcmp(error->code, "training_overtaken") == 0; i++)
        ok = attempt(training);
    delete_spare_models(&training);
    store_unlock(lock);
    return ok;
}

bool training_list_faces(Store *store, int64_t collection, const FacedProgress *progress,
                         FacedBuffer *faces, FacedBuffer *people, FacedError *error) {
    FaceRecord face = {0};
    for (size_t rows = LISTED_AT_ONCE; rows == LISTED_AT_ONCE;) {
        Db *db = faced_progress_report(progress, 0, error) ? store_read(store, error) : NULL;
        if (!db)
            return false;
        store_list_faces(db, collection, 0, face.id, LISTED_AT_ONCE);
        for (rows = 0; store_next_face(db, &face); rows++)
            db_check(db, faced_buffer_append(faces, &face.id, sizeof face.id, error) &&
                             faced_buffer_append(people, &face.person, sizeof face.person, error));
        if (!store_end(db))
            return false;
    }
    return true;
}
