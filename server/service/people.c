#include "server/service/people.h"

#include "server/service/sweep.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

bool person_get(const Call *call, const PersonName *name, PersonVisitor *visit, void *context) {
    Db *db = store_read(call->service->store, call->error);
    PersonRecord person;
    if (db && store_person(db, store_require_person(db, call->gallery->id, name), &person))
        visit(context, &person);
    return store_end(db);
}

bool people_list(const Call *call, const PeopleQuery *query, Page *page, PersonVisitor *visit,
                 void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    const PersonName after = page->name;
    store_list_people(db, call->gallery->id, query, &after, page->id, page->limit + 1);
    PersonRecord person;
    while (store_next_person(db, &person) && page_takes(page, person.summary.id)) {
        store_sort_key(&person, query->sort, &page->name);
        visit(context, &person);
    }
    return store_end(db);
}

bool people_list_names(const Call *call, PersonVisitor *visit, void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    store_list_summaries(db, call->gallery->id, 0, INT_MAX);
    for (PersonRecord person = {0}; store_next_summary(db, &person.summary);)
        visit(context, &person);
    return store_end(db);
}

bool person_metadata(const Call *call, int64_t person,
                     void (*visit)(void *context, const char *metadata), void *context) {
    Db *db = store_read_briefly(call->service->store, call->error);
    if (db)
        visit(context, store_metadata(db, person));
    return store_end(db);
}

bool person_find_spelling(const Call *call, PersonName *name, bool *exists) {
    Db *db = store_read(call->service->store, call->error);
    PersonRecord person;
    *exists =
        db && store_person(db, store_find_person_in_any_case(db, call->gallery->id, name), &person);
    if (*exists)
        copy_text(name->text, person.summary.name);
    return store_end(db);
}

typedef struct {
    GroupName name;
    int64_t people;
} GroupCount;

static int by_group(const void *a, const void *b) {
    return strcmp(((const GroupCount *)a)->name.text, ((const GroupCount *)b)->name.text);
}

bool groups_list(const Call *call, void (*visit)(void *context, const char *name, int64_t people),
                 void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    FacedBuffer found = {0};
    store_list_group_lists(db, call->gallery->id);
    const char *list;
    for (GroupCount count; store_next_group_list(db, &list, &count.people);)
        while (db_ok(db) && group_list_next(&list, &count.name))
            db_check(db, budget_charge(call->share, sizeof count, call->error) &&
                             faced_buffer_append(&found, &count, sizeof count, call->error));
    const bool ok = store_end(db);
    GroupCount *counts = (GroupCount *)found.data;
    const size_t total = ok ? found.size / sizeof *counts : 0;
    if (total)
        qsort(counts, total, sizeof *counts, by_group);
    for (size_t i = 0; i < total; i++)
        if (i + 1 < total && by_group(&counts[i], &counts[i + 1]) == 0)
            counts[i + 1].people += counts[i].people;
        else
            visit(context, counts[i].name.text, counts[i].people);
    faced_buffer_free(&found);
    return ok;
}

bool face_get(const Call *call, const char *id, FaceVisitor *visit, void *context) {
    Db *db = store_read(call->service->store, call->error);
    FaceRecord face;
    if (db && store_require_face(db, call->gallery->id, id, &face))
        visit(context, &face);
    return store_end(db);
}

bool faces_list(const Call *call, const PersonName *owner, Page *page, FaceVisitor *visit,
                void *context) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    int64_t person = owner ? store_require_person(db, call->gallery->id, owner) : 0;
    store_list_faces(db, call->gallery->id, person, page->id, page->limit + 1);
    for (FaceRecord face; store_next_face(db, &face) && page_takes(page, face.id);)
        visit(context, &face);
    return store_end(db);
}

static int64_t count_faces(Db *db, int64_t person) {
    PersonRecord found;
    return store_person(db, person, &found) ? found.faces : 0;
}

bool faces_list_range(const Call *call, const PersonName *owner, int64_t first, int count,
                      int64_t *total, FaceVisitor *visit, void *context) {
    // The total would be 0, and a client that copies the list would take its faces for gone.
    if (call->gallery->skips_features)
        return gallery_usable(call->gallery, call->error);
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    int64_t person = owner ? store_find_person(db, call->gallery->id, owner) : 0;
    *total = owner ? count_faces(db, person) : (int64_t)gallery_status(call->gallery).faces;
    if (first < *total) {
        store_list_faces(db, call->gallery->id, person, 0, (int)FACED_MIN(first + count, INT_MAX));
        FaceRecord face;
        for (int64_t position = 0; store_next_face(db, &face); position++)
            if (position >= first)
                visit(context, &face);
    }
    return store_end(db);
}

bool face_sample(const Call *call, const char *id, FacedSample *sample, int64_t *person,
                 char identity[PERSON_NAME_SIZE]) {
    *sample = (FacedSample){0};
    Db *db = store_read(call->service->store, call->error);
    FaceRecord face;
    if (db && store_require_face(db, call->gallery->id, id, &face)) {
        snprintf(identity, PERSON_NAME_SIZE, "%s", face.name);
        *person = face.person;
        if (*call->group.text && !store_is_member(db, face.person, &call->group))
            db_fail(db, FACED_NOT_FOUND, "face_not_found", "The group has no face with that id.");
        store_sample(db, face.id, sample);
    }
    return store_end(db);
}

bool face_picture(const Call *call, const char *id, FacedBuffer *file, const char **media_type) {
    FacedSample sample;
    char identity[PERSON_NAME_SIZE];
    int64_t person;
    bool ok = face_sample(call, id, &sample, &person, identity) &&
              faced_sample_picture(&call->gallery->recipe, &sample, file, media_type, call->error);
    faced_sample_free(&sample);
    return ok;
}

// Marks the collection as changed, so that caches follow it, and adds to the audit trail.
static void record_write(const Call *call, Db *db, AuditEvent event, bool erases) {
    store_touch_collection(db, call->gallery->id, event.faces, erases && event.faces > 0);
    call_audit(call, db, event);
}

// Begins a write, which has failed already if the collection has been deleted.
static Db *begin_write(const Call *call, CollectionRecord *collection) {
    Db *db = store_write(call->service->store, call->error);
    if (db)
        store_collection(db, call->gallery->id, collection);
    return db;
}

static void change_metadata(Db *db, int64_t person, const PersonChange *change, bool replaces) {
    if (change->sets_metadata && db_ok(db)) {
        char *text = change->metadata ? metadata_print(change->metadata, db_error(db)) : NULL;
        if (db_check(db, text || !change->metadata) && replaces)
            store_set_metadata(db, person, text);
        cJSON_free(text);
    }
    if (change->metadata_patch) {
        const char *stored = store_metadata(db, person);
        char *text =
            db_ok(db) ? metadata_patch(stored, change->metadata_patch, db_error(db)) : NULL;
        if (db_check(db, text))
            store_set_metadata(db, person, text);
        cJSON_free(text);
    }
}

static bool may_be_named(Db *db, int64_t person) {
    PersonRecord record;
    return store_person(db, person, &record) && record.summary.enabled &&
           record.summary.expires_at > time(NULL);
}

bool person_change(const Call *call, const PersonName *name, const PersonChange *change,
                   bool *created) {
    CollectionRecord collection;
    Db *db = begin_write(call, &collection);
    if (!db)
        return false;
    *created = change->create && !store_find_person(db, collection.id, name);
    AuditEvent event = {.action = *created ? "create_identity" : "change_identity",
                        .person = *created ? store_add_person(db, collection.id, name)
                                           : store_require_person(db, collection.id, name)};
    int64_t namesake =
        change->new_name ? store_find_person(db, collection.id, change->new_name) : event.person;
    if (change->new_name && !namesake) {
        store_rename_person(db, collection.id, event.person, change->new_name);
        event.action = "rename_identity";
    } else if (namesake != event.person) {
        if (!change->merge)
            db_fail(db, FACED_CONFLICT, "identity_exists",
                    "Someone has that name already. To make them one person, add \"merge\": true.");
        if (!may_be_named(db, event.person) && may_be_named(db, namesake))
            db_fail(db, FACED_CONFLICT, "identity_barred",
                    "This person is suspended or has expired, and the merge would let their faces "
                    "be named. Restore them first, or suspend the other person too.");
        event.faces = count_faces(db, event.person);
        store_merge_people(db, collection.id, event.person, namesake);
        event.person = namesake;
        event.action = "merge_identities";
    }
    store_update_person(db, collection.id, event.person, &change->update);
    change_metadata(db, event.person, change, *created || !change->create);
    record_write(call, db, event, false);
    return cache_commit(call->service->cache, db);
}

bool face_move(const Call *call, const char *id, const PersonName *name) {
    CollectionRecord collection;
    FaceRecord face;
    Db *db = begin_write(call, &collection);
    if (!db || !store_require_face(db, collection.id, id, &face))
        return store_end(db);
    int64_t person = store_find_person(db, collection.id, name);
    if (person != face.person) {
        if (!person)
            person = store_add_person(db, collection.id, name);
        store_move_face(db, collection.id, collection.model.id, &face, person);
        IdText text = id_format(face.uuid);
        AuditEvent event = {
            .action = "move_face", .person = person, .subject = text.text, .faces = 1};
        record_write(call, db, event, false);
        // The person who loses it has a part in the event too.
        event.action = "remove_face";
        event.person = face.person;
        event.is_part = true;
        call_audit(call, db, event);
    }
    return cache_commit(call->service->cache, db);
}

enum {
    STEP_BYTES = 2 << 20,
    // The pages of tables and indexes that one person or face lies in, with a person's metadata.
    ROW_BYTES = 24 << 10,
    PHOTO_SAMPLE_BYTES = 32 << 10,
    MAX_STEP_FACES = STEP_BYTES / ROW_BYTES,
    EXPIRED_AT_ONCE = 1024,
};

// A deletion that goes in steps. Each is a write of its own, which leaves whole people with whole
// faces, needs little room in the database's log, and lets other writes in after it.
typedef struct {
    const Call *call;
    int64_t collection;
    Sweep *sweep;          // for the people who are deleted, or NULL
    size_t face_bytes;     // that deleting one face changes, at most
    Db *db;                // the step under way, or NULL after a failure
    size_t room;           // the bytes that it may still change
    int64_t horizon;       // enrolments from this id on came later, and must not keep it going
    int64_t people, faces; // deleted so far
    int64_t last_face;     // the last deleted of a person who takes several steps, or 0
    bool summarised;       // the audit trail gets one event for each step, and none for the last
    int64_t unrecorded;    // the faces of this step, if so
} Deletion;

static Db *begin_step(const Call *call, Sweep *sweep) {
    Db *db = store_write(call->service->store, call->error);
    if (db && sweep)
        sweep_latest(sweep, db);
    return db;
}

static Deletion begin_deletion(const Call *call, Sweep *sweep) {
    const Gallery *gallery = call->gallery;
    size_t values = faced_shape_size(gallery->recipe.size);
    size_t sample = gallery->recipe.input == FACED_INPUT_PHOTO  ? PHOTO_SAMPLE_BYTES
                    : gallery->recipe.input == FACED_INPUT_CROP ? values
                                                                : values * sizeof(float);
    size_t face_bytes = ROW_BYTES + sample + gallery->dimensions * sizeof(float);
    Db *db = !sweep || sweep_stored(sweep) ? begin_step(call, sweep) : NULL;
    return (Deletion){.call = call,
                      .sweep = sweep,
                      .collection = gallery->id,
                      .face_bytes = FACED_MIN(face_bytes, STEP_BYTES),
                      .db = db,
                      .room = STEP_BYTES,
                      .horizon = db ? store_horizon(db) : 0};
}

static void next_step(Deletion *deletion) {
    const Call *call = deletion->call;
    if (deletion->summarised)
        record_write(call, deletion->db,
                     (AuditEvent){.action = "delete_face", .faces = deletion->unrecorded}, true);
    deletion->unrecorded = 0;
    deletion->room = STEP_BYTES;
    deletion->db =
        cache_commit(call->service->cache, deletion->db) ? begin_step(call, deletion->sweep) : NULL;
}

static bool end_deletion(const Deletion *deletion) {
    const Call *call = deletion->call;
    if (!cache_commit(call->service->cache, deletion->db))
        return false;
    // Reports that were on their way meanwhile are dropped as they are written.
    if (deletion->sweep)
        sightings_flush(call->service->sightings);
    return jobs_erase(call->service->jobs, deletion->collection, call->key.id, call->error);
}

static void record_deletion(Deletion *deletion, AuditEvent event) {
    if (deletion->summarised)
        deletion->unrecorded += event.faces;
    else
        record_write(deletion->call, deletion->db, event, true);
    deletion->faces += event.faces;
}

// Goes on after the last step's faces. To list from the start each time would take quadratic time.
static size_t next_faces(const Deletion *deletion, int64_t person, FaceRecord *faces, size_t most) {
    size_t count = 0;
    store_list_faces(deletion->db, deletion->collection, person, deletion->last_face, (int)most);
    for (FaceRecord face; store_next_face(deletion->db, &face);)
        if (face.id < deletion->horizon)
            faces[count++] = face;
    return count;
}

// Deletes the person if this step has room for that, and else goes on to the next step. Someone who
// is too large for any step loses a step's worth of their oldest faces first.
static bool delete_person(Deletion *deletion, int64_t person) {
    Db *db = deletion->db;
    if (store_erase_sightings_of(db, person)) {
        next_step(deletion);
        return false;
    }
    FaceRecord faces[MAX_STEP_FACES + 1];
    const size_t most = deletion->room / deletion->face_bytes;
    size_t count = next_faces(deletion, person, faces, most + 1);
    if (count <= most && deletion->last_face) {
        // Look once more from the start, since a merge may have brought them older faces.
        deletion->last_face = 0;
        count = next_faces(deletion, person, faces, most + 1);
    }
    if (count <= most && deletion->room >= ROW_BYTES) {
        AuditEvent event = {
            .action = "delete_identity", .person = person, .faces = count_faces(db, person)};
        store_delete_person(db, deletion->collection, person);
        record_deletion(deletion, event);
        deletion->people++;
        deletion->room -= FACED_MIN(ROW_BYTES + count * deletion->face_bytes, deletion->room);
        return true;
    }
    if (deletion->room == STEP_BYTES) {
        for (size_t i = 0; i < most; i++)
            store_delete_face(db, deletion->collection, &faces[i]);
        deletion->last_face = faces[most - 1].id;
        AuditEvent event = {.action = "delete_face", .person = person, .faces = (int64_t)most};
        record_deletion(deletion, event);
    }
    next_step(deletion);
    return false;
}

bool person_delete(const Call *call, const PersonName *name, int64_t *faces) {
    Db *db = store_read(call->service->store, call->error);
    const int64_t person = db ? store_require_person(db, call->gallery->id, name) : 0;
    if (!store_end(db))
        return false;
    Sweep sweep = {.call = call, .people = &person, .count = 1};
    Deletion deletion = begin_deletion(call, &sweep);
    // By name in each step, since a merge in between would take their faces elsewhere.
    for (bool gone = false; deletion.db && !gone;)
        gone = delete_person(&deletion, store_require_person(deletion.db, call->gallery->id, name));
    *faces = deletion.faces;
    return end_deletion(&deletion);
}

static Deletion delete_everyone(const Call *call, Sweep *sweep, bool summarised) {
    Deletion deletion = begin_deletion(call, sweep);
    deletion.summarised = summarised;
    while (deletion.db) {
        PersonSummary person;
        store_list_summaries(deletion.db, deletion.collection, 0, 1);
        if (!store_next_summary(deletion.db, &person) || person.id >= deletion.horizon)
            break;
        delete_person(&deletion, person.id);
    }
    return deletion;
}

bool people_delete_all(const Call *call, int64_t *people) {
    Sweep sweep = {.call = call};
    Deletion deletion = delete_everyone(call, &sweep, false);
    *people = deletion.people;
    return end_deletion(&deletion);
}

// Asked in each step, since an admin may extend someone's time, or the setting, in between.
static size_t find_due(Db *db, int64_t collection, int64_t *people, size_t most) {
    CollectionRecord record;
    if (!db || !store_collection(db, collection, &record) || record.policy.erase_expired_days < 0)
        return 0;
    return store_find_expired(db, collection, clock_days_ago(record.policy.erase_expired_days),
                              people, most);
}

bool people_delete_expired(const Call *call) {
    int64_t due[EXPIRED_AT_ONCE];
    Db *db = store_read(call->service->store, call->error);
    Sweep sweep = {.call = call,
                   .people = due,
                   .count = find_due(db, call->gallery->id, due, EXPIRED_AT_ONCE)};
    const bool ok = store_end(db);
    if (!ok || !sweep.count)
        return ok;
    Deletion deletion = begin_deletion(call, &sweep);
    const double deadline = clock_seconds() + 1;
    for (int64_t person;
         find_due(deletion.db, deletion.collection, &person, 1) && sweep_covers(&sweep, person);)
        if (delete_person(&deletion, person) && clock_seconds() > deadline)
            break;
    return end_deletion(&deletion);
}

Db *people_clear(const Call *call) {
    return delete_everyone(call, NULL, true).db;
}

bool faces_delete(const Call *call, FaceDeletion *faces, size_t count, bool required) {
    Deletion deletion = begin_deletion(call, NULL);
    for (size_t i = 0; i < count; i++) {
        if (deletion.db && deletion.room < deletion.face_bytes)
            next_step(&deletion);
        if (!deletion.db)
            return false;
        FaceRecord face;
        bool found = (required ? store_require_face : store_find_face)(
            deletion.db, deletion.collection, faces[i].id, &face);
        copy_text(faces[i].identity, found ? face.name : "");
        if (!found)
            continue;
        store_delete_face(deletion.db, deletion.collection, &face);
        IdText id = id_format(face.uuid);
        AuditEvent event = {
            .action = "delete_face", .person = face.person, .subject = id.text, .faces = 1};
        record_deletion(&deletion, event);
        deletion.room -= deletion.face_bytes;
    }
    return end_deletion(&deletion);
}
