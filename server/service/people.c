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
    // A request to create someone leaves a person of that name as they are.
    if (change->sets_metadata && (*created || !change->create))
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

// A deletion that goes in steps. Each is a write of its own, which leaves whole people with whole
// faces, needs little room in the log, and lets other writes in after it.
typedef struct {
    const Call *call;
    const Gallery *gallery;
    Db *db;                // the step under way, or NULL after a failure
    size_t room;           // the bytes that it may still change
    int64_t horizon;       // enrolments from this id on came later, and must not keep it going
    int64_t people, faces; // deleted so far
    bool summarised;       // the audit trail gets one event for each step, and none for the last
    int64_t unrecorded;    // the faces of this step, if so
} Erasure;

enum {
    STEP_BYTES = 2 << 20,
    // The pages of tables and indexes that one person or face lies in, with a person's metadata.
    ROW_BYTES = 24 << 10,
    PHOTO_SAMPLE_BYTES = 32 << 10,
    MAX_STEP_FACES = STEP_BYTES / ROW_BYTES,
};

static size_t face_bytes(const Gallery *gallery) {
    size_t values = faced_shape_size(gallery->recipe.size);
    size_t sample = gallery->recipe.input == FACED_INPUT_PHOTO  ? PHOTO_SAMPLE_BYTES
                    : gallery->recipe.input == FACED_INPUT_CROP ? values
                                                                : values * sizeof(float);
    return FACED_MIN(ROW_BYTES + sample + gallery->dimensions * sizeof(float), STEP_BYTES);
}

static void begin_step(Erasure *erasure) {
    erasure->db = store_write(erasure->call->service->store, erasure->call->error);
    erasure->room = STEP_BYTES;
}

static Erasure begin_erasure(const Call *call, const Gallery *gallery) {
    Erasure erasure = {.call = call, .gallery = gallery};
    begin_step(&erasure);
    if (erasure.db)
        erasure.horizon = store_horizon(erasure.db);
    return erasure;
}

static void next_step(Erasure *erasure) {
    if (erasure->summarised)
        record(erasure->call, erasure->db, erasure->gallery,
               (AuditEvent){.action = "delete_face", .faces = erasure->unrecorded}, true);
    erasure->unrecorded = 0;
    if (service_commit(erasure->call->service, erasure->db))
        begin_step(erasure);
    else
        erasure->db = NULL;
}

static bool end_erasure(const Erasure *erasure) {
    return erasure->db && service_commit(erasure->call->service, erasure->db) &&
           trainer_erase(erasure->call, erasure->gallery->id);
}

static void record_erasure(Erasure *erasure, AuditEvent event) {
    if (erasure->summarised)
        erasure->unrecorded += event.faces;
    else
        record(erasure->call, erasure->db, erasure->gallery, event, true);
    erasure->faces += event.faces;
}

static size_t oldest_faces(const Erasure *erasure, int64_t person, FaceRecord *faces, size_t most) {
    size_t count = 0;
    store_list_faces(erasure->db, erasure->gallery->id, person, 0, (int)most);
    for (FaceRecord face; store_next_face(erasure->db, &face);)
        if (face.id < erasure->horizon)
            faces[count++] = face;
    return count;
}

// Deletes the person if this step has room for that, and else goes on to the next step. Someone who
// is too large for any step loses a stepful of faces first.
static bool erase_person(Erasure *erasure, int64_t person) {
    Db *db = erasure->db;
    const Gallery *gallery = erasure->gallery;
    FaceRecord faces[MAX_STEP_FACES + 1];
    size_t each = face_bytes(gallery), most = erasure->room / each;
    size_t count = oldest_faces(erasure, person, faces, most + 1);
    if (count <= most && erasure->room >= ROW_BYTES) {
        AuditEvent event = {
            .action = "delete_identity", .person = person, .faces = count_faces(db, person)};
        store_delete_person(db, gallery->id, person);
        record_erasure(erasure, event);
        erasure->people++;
        erasure->room -= FACED_MIN(ROW_BYTES + count * each, erasure->room);
        return true;
    }
    if (erasure->room == STEP_BYTES) {
        for (size_t i = 0; i < most; i++)
            store_delete_face(db, gallery->id, &faces[i]);
        record_erasure(
            erasure,
            (AuditEvent){.action = "delete_face", .person = person, .faces = (int64_t)most});
    }
    next_step(erasure);
    return false;
}

bool people_delete(const Call *call, const Gallery *gallery, const PersonName *name,
                   int64_t *faces) {
    Erasure erasure = begin_erasure(call, gallery);
    // By name in each step, since a merge in between would take their faces elsewhere.
    for (bool gone = false; erasure.db && !gone;)
        gone = erase_person(&erasure, store_require_person(erasure.db, gallery->id, name));
    *faces = erasure.faces;
    return end_erasure(&erasure);
}

static Erasure erase_everyone(const Call *call, const Gallery *gallery, bool summarised) {
    Erasure erasure = begin_erasure(call, gallery);
    erasure.summarised = summarised;
    while (erasure.db) {
        int64_t person;
        const char *name;
        store_list_names(erasure.db, gallery->id, 0, 1);
        if (!store_next_name(erasure.db, &person, &name) || person >= erasure.horizon)
            break;
        erase_person(&erasure, person);
    }
    return erasure;
}

bool people_delete_all(const Call *call, const Gallery *gallery, int64_t *people) {
    Erasure erasure = erase_everyone(call, gallery, false);
    *people = erasure.people;
    return end_erasure(&erasure);
}

Db *people_clear(const Call *call, const Gallery *gallery) {
    return erase_everyone(call, gallery, true).db;
}

static void erase_face(Erasure *erasure, FaceDeletion *deletion, bool required) {
    FaceRecord face;
    bool found = (required ? store_require_face : store_find_face)(
        erasure->db, erasure->gallery->id, deletion->id, &face);
    copy_text(deletion->identity, found ? face.name : "");
    if (!found)
        return;
    store_delete_face(erasure->db, erasure->gallery->id, &face);
    IdText id = id_format(face.uuid);
    record_erasure(erasure, (AuditEvent){.action = "delete_face",
                                         .person = face.person,
                                         .subject = id.text,
                                         .faces = 1});
    erasure->room -= face_bytes(erasure->gallery);
}

bool people_delete_faces(const Call *call, const Gallery *gallery, FaceDeletion *faces,
                         size_t count, bool required) {
    Erasure erasure = begin_erasure(call, gallery);
    for (size_t done = 0; erasure.db && done < count;)
        if (erasure.room < face_bytes(gallery))
            next_step(&erasure);
        else
            erase_face(&erasure, &faces[done++], required);
    return end_erasure(&erasure);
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
