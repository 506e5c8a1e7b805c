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

bool people_delete(const Call *call, const Gallery *gallery, const PersonName *name) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    int64_t person = store_require_person(db, gallery->id, name);
    AuditEvent event = {
        .action = "delete_identity", .person = person, .faces = count_faces(db, person)};
    store_delete_person(db, gallery->id, person);
    record(call, db, gallery, event, true);
    return service_commit(call->service, db) && trainer_erase(call, gallery->id);
}

bool people_delete_face(const Call *call, const Gallery *gallery, const char *face_id) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    FaceRecord face;
    if (store_require_face(db, gallery->id, face_id, &face)) {
        store_delete_face(db, gallery->id, &face);
        IdText id = id_format(face.uuid);
        AuditEvent event = {
            .action = "delete_face", .person = face.person, .subject = id.text, .faces = 1};
        record(call, db, gallery, event, true);
    }
    return service_commit(call->service, db) && trainer_erase(call, gallery->id);
}

bool people_picture(const Call *call, const Gallery *gallery, const char *face_id,
                    FacedBuffer *file, const char **media_type) {
    Db *db = store_read(call->service->store, call->error);
    FaceRecord face;
    FacedSample sample = {0};
    if (db && store_require_face(db, gallery->id, face_id, &face))
        store_sample(db, face.id, &sample);
    bool ok = store_end(db) &&
              faced_sample_picture(&gallery->recipe, &sample, file, media_type, call->error);
    faced_sample_free(&sample);
    return ok;
}
