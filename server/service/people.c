#include "server/service/people.h"

#include "server/service/trainer.h"
#include "server/store/audit.h"
#include "server/store/faces.h"
#include "server/store/people.h"

// Announces the write and enters it in the audit trail.
static void record(const Call *call, Db *db, const Gallery *gallery, AuditEvent event,
                   bool erases) {
    event.actor = call->key->id.text;
    event.collection_id = gallery->id;
    store_touch_collection(db, gallery->id, event.faces, erases && event.faces > 0);
    store_audit(db, &event);
}

static int64_t count_faces(Db *db, int64_t person) {
    PersonRecord found;
    return store_person(db, person, &found) ? found.faces : 0;
}

static void rename_person(Db *db, const Gallery *gallery, const PersonChange *change,
                          AuditEvent *event) {
    int64_t namesake = store_find_person(db, gallery->id, change->new_name);
    if (!namesake) {
        store_rename_person(db, gallery->id, event->person, change->new_name);
        event->action = "rename_identity";
    } else if (namesake != event->person) {
        if (!change->merge)
            db_fail(db, FACED_CONFLICT, "identity_exists",
                    "Someone has that name already. To make them one person, add \"merge\": true.");
        event->faces = count_faces(db, event->person);
        store_merge_people(db, gallery->id, event->person, namesake);
        event->person = namesake;
        event->action = "merge_identities";
    }
}

bool people_change(const Call *call, const Gallery *gallery, const PersonName *name,
                   const PersonChange *change, bool *created) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    CollectionRecord collection;
    store_collection(db, gallery->id, &collection);
    AuditEvent event = {.action = "change_identity"};
    *created = change->create && !store_find_person(db, gallery->id, name);
    if (*created)
        event = (AuditEvent){.action = "create_identity",
                             .person = store_add_person(db, gallery->id, name)};
    else
        event.person = store_require_person(db, gallery->id, name);
    if (change->new_name)
        rename_person(db, gallery, change, &event);
    if (change->sets_metadata)
        store_set_metadata(db, event.person, change->metadata);
    record(call, db, gallery, event, false);
    return service_commit(call->service, db);
}

bool people_move_face(const Call *call, const Gallery *gallery, const char *face_id,
                      const PersonName *name) {
    Db *db = store_write(call->service->store, call->error);
    CollectionRecord collection;
    FaceRecord face;
    if (!db || !store_collection(db, gallery->id, &collection) ||
        !store_require_face(db, gallery->id, face_id, &face))
        return store_end(db);
    int64_t person = store_find_person(db, gallery->id, name);
    if (person == face.person)
        return service_commit(call->service, db);
    if (!person)
        person = store_add_person(db, gallery->id, name);
    store_move_face(db, gallery->id, collection.model.id, &face, person);
    IdText id = id_format(face.uuid);
    record(call, db, gallery,
           (AuditEvent){.action = "move_face", .person = person, .subject = id.text, .faces = 1},
           false);
    return service_commit(call->service, db);
}

// Returns the number of their faces.
static int64_t delete_person(const Call *call, Db *db, const Gallery *gallery, int64_t person) {
    AuditEvent event = {
        .action = "delete_identity", .person = person, .faces = count_faces(db, person)};
    store_delete_person(db, gallery->id, person);
    record(call, db, gallery, event, true);
    return event.faces;
}

static bool commit_erasure(const Call *call, Db *db, const Gallery *gallery) {
    return service_commit(call->service, db) && trainer_erase(call, gallery->id);
}

bool people_delete(const Call *call, const Gallery *gallery, const PersonName *name,
                   int64_t *faces) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    *faces = delete_person(call, db, gallery, store_require_person(db, gallery->id, name));
    return commit_erasure(call, db, gallery);
}

bool people_delete_all(const Call *call, const Gallery *gallery, int64_t *people) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    int64_t person = 0;
    const char *name;
    for (*people = 0;; ++*people) {
        store_list_names(db, gallery->id, person, 1);
        if (!store_next_name(db, &person, &name))
            return commit_erasure(call, db, gallery);
        delete_person(call, db, gallery, person);
    }
}

bool people_delete_faces(const Call *call, const Gallery *gallery, FaceDeletion *faces,
                         size_t count, bool required) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    for (FaceDeletion *deletion = faces; deletion < faces + count; deletion++) {
        FaceRecord face;
        bool found =
            (required ? store_require_face : store_find_face)(db, gallery->id, deletion->id, &face);
        copy_text(deletion->identity, found ? face.name : "");
        if (!found)
            continue;
        store_delete_face(db, gallery->id, &face);
        IdText id = id_format(face.uuid);
        AuditEvent event = {
            .action = "delete_face", .person = face.person, .subject = id.text, .faces = 1};
        record(call, db, gallery, event, true);
    }
    return commit_erasure(call, db, gallery);
}

bool people_sample(const Call *call, const Gallery *gallery, const char *face_id,
                   FacedSample *sample, char identity[PERSON_NAME_SIZE]) {
    *sample = (FacedSample){0};
    Db *db = store_read(call->service->store, call->error);
    FaceRecord face;
    if (db && store_require_face(db, gallery->id, face_id, &face)) {
        snprintf(identity, PERSON_NAME_SIZE, "%s", face.name);
        store_sample(db, face.id, sample);
    }
    return store_end(db);
}

bool people_picture(const Call *call, const Gallery *gallery, const char *face_id,
                    FacedBuffer *file, const char **media_type) {
    FacedSample sample;
    char identity[PERSON_NAME_SIZE];
    bool ok = people_sample(call, gallery, face_id, &sample, identity) &&
              faced_sample_picture(&gallery->recipe, &sample, file, media_type, call->error);
    faced_sample_free(&sample);
    return ok;
}
