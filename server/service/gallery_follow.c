// Brings a gallery up to a snapshot of the store: at start-up from nothing, and after each write.
#include "server/base/clock.h"
#include "server/service/gallery.h"
#include "server/store/changes.h"
#include "server/store/faces.h"
#include "server/store/people.h"

#include <string.h>

enum {
    // These bound what is held at once, also by a driver that fetches whole results.
    PAGE_ROWS = 4096,
    PAGE_BYTES = 2 << 20,
    STEPS_PER_LOCK = 32,
};

// A long run of small changes lets waiting searches in now and then.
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
    store_list_changes(db, gallery->id, gallery->sequence);
    size_t done = 0;
    for (Change change; store_next_change(db, &change); done++) {
        begin_step(gallery, done);
        db_check(db, apply_change(gallery, &change, db_error(db)));
    }
    end_steps(gallery, done);
}

static void follow_people(Gallery *gallery, Db *db) {
    for (size_t rows = PAGE_ROWS; rows == PAGE_ROWS;) {
        store_list_names(db, gallery->id, gallery->last_person, PAGE_ROWS);
        int64_t id;
        const char *name;
        for (rows = 0; store_next_name(db, &id, &name); rows++) {
            begin_step(gallery, rows);
            if (db_check(db, name_table_add(&gallery->names, id, name, db_error(db))))
                gallery->last_person = id;
        }
        end_steps(gallery, rows);
    }
}

// The names of a large gallery, which are read while its faces are. They come from a snapshot no
// older than the faces', so a face can lack its name only until the next sync removes or moves it.
typedef struct {
    Store *store;
    Gallery holder; // of the names alone
    bool read;
    FacedError error;
} NameReading;

static void *read_names(void *context) {
    NameReading *names = context;
    Db *db = store_read(names->store, &names->error);
    if (db)
        follow_people(&names->holder, db);
    names->read = store_end(db);
    return NULL;
}

// Faces on their way from the store to the index.
typedef struct {
    Gallery *gallery;
    FacedBuffer faces, features;
    size_t count;
    bool failed;
    FacedError error;
    pthread_t thread;
    bool threaded;
} Page;

static void read_page(Page *page, Db *db, int64_t *last_face, size_t limit) {
    size_t dimensions = page->gallery->dimensions, size = dimensions * sizeof(float);
    page->count = page->faces.size = page->features.size = 0;
    store_list_features(db, page->gallery->model_id, *last_face, (int)limit);
    FaceRecord face;
    while (db_ok(db) && db_check(db, faced_buffer_reserve(&page->features, size, db_error(db))) &&
           store_next_features(db, &face, (float *)page->features.data + page->count * dimensions,
                               dimensions) &&
           db_check(db, faced_buffer_append(&page->faces, &face, sizeof face, db_error(db)))) {
        page->features.size += size;
        page->count++;
        *last_face = face.id;
    }
}

static void *add_page(void *context) {
    Page *page = context;
    Gallery *gallery = page->gallery;
    size_t done = 0;
    for (; done < page->count && !page->failed; done++) {
        const FaceRecord *face = (const FaceRecord *)page->faces.data + done;
        const float *features = (const float *)page->features.data + done * gallery->dimensions;
        begin_step(gallery, done);
        page->failed =
            !faced_index_add(gallery->index, face->uuid, face->person, features, &page->error);
        if (!page->failed)
            gallery->last_face = face->id;
    }
    end_steps(gallery, done);
    return NULL;
}

static void await_page(Page *page, Db *db) {
    if (page->threaded)
        pthread_join(page->thread, NULL);
    page->threaded = false;
    if (page->failed && db_ok(db))
        *db_error(db) = page->error;
    db_check(db, !page->failed);
}

// Indexing a page takes about as long as reading one, so a second thread does it meanwhile.
static void follow_faces(Gallery *gallery, Db *db) {
    size_t limit = FACED_MIN(PAGE_ROWS, PAGE_BYTES / (gallery->dimensions * sizeof(float)) + 1);
    Page pages[2] = {{.gallery = gallery}, {.gallery = gallery}};
    int64_t last_read = gallery->last_face;
    bool more = true;
    for (int turn = 0; more; turn = !turn) {
        Page *page = &pages[turn];
        read_page(page, db, &last_read, limit);
        await_page(&pages[!turn], db);
        more = page->count == limit && db_ok(db);
        page->threaded = more && pthread_create(&page->thread, NULL, add_page, page) == 0;
        if (!page->threaded && db_ok(db))
            add_page(page);
    }
    for (Page *page = pages; page < pages + 2; page++) {
        await_page(page, db);
        faced_buffer_free(&page->faces);
        faced_buffer_free(&page->features);
    }
}

// False, with nothing done, if no thread can be had.
static bool load_side_by_side(Gallery *gallery, Store *store, Db *db) {
    NameReading names = {store, .holder = {.id = gallery->id, .lock = PTHREAD_RWLOCK_INITIALIZER}};
    pthread_t thread;
    if (pthread_create(&thread, NULL, read_names, &names) != 0)
        return false;
    follow_faces(gallery, db);
    pthread_join(thread, NULL);
    gallery->names = names.holder.names;
    gallery->last_person = names.holder.last_person;
    if (!names.read && db_ok(db))
        *db_error(db) = names.error;
    db_check(db, names.read);
    return true;
}

static void follow_rows(Gallery *gallery, Store *store, Db *db) {
    bool was_empty = !gallery->last_person && !gallery->last_face;
    if (was_empty && store && gallery->record.changes > PAGE_ROWS &&
        load_side_by_side(gallery, store, db))
        return;
    // Searches go on in between, so names must come before the faces that move or come to them.
    follow_people(gallery, db);
    if (!was_empty)
        follow_changes(gallery, db);
    follow_faces(gallery, db);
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
                        "is trained anew from the stored faces. Try again later.");
        gallery->mendable = true;
    }
    faced_recognizer_free(recognizer);
    return NULL;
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
static void set_rule(Gallery *gallery, Db *db) {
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

bool gallery_load(Gallery *gallery, Store *store, Db *db) {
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
        pthread_rwlock_unlock(&gallery->lock);
        follow_rows(gallery, store, db);
        set_rule(gallery, db);
    }
    faced_recognizer_free(spare);
    if (db_ok(db))
        gallery->sequence = head;
    return db_ok(db);
}

bool gallery_follow(Gallery *gallery, Db *db) {
    return gallery_load(gallery, NULL, db);
}
