#include "server/service/export.h"

#include <limits.h>

static bool record_export(const Call *call, const PersonName *name) {
    Db *db = store_write(call->service->store, call->error);
    if (!db)
        return false;
    const int64_t person = store_require_person(db, call->gallery->id, name);
    call_audit(call, db, (AuditEvent){.action = "export_identity", .person = person});
    return cache_commit(call->service->cache, db);
}

// One face at a time, since reading its sample ends the list's query.
static void export_faces(const Call *call, Db *db, int64_t person, const PersonName *name,
                         const ExportVisitor *visitor) {
    FacedBuffer listed = {0};
    store_list_faces(db, call->gallery->id, person, 0, INT_MAX);
    typedef struct {
        FaceRecord record;
        IdText enrolled_by;
    } Face;
    for (Face face; store_next_face(db, &face.record);) {
        copy_text(face.enrolled_by.text, face.record.enrolled_by);
        db_check(db, faced_buffer_append(&listed, &face, sizeof face, db_error(db)));
    }
    FacedSample sample = {0};
    for (size_t i = 0; i < listed.size / sizeof(Face) && db_ok(db); i++) {
        Face *face = (Face *)listed.data + i;
        face->record.name = name->text;
        face->record.enrolled_by = face->enrolled_by.text;
        if (store_sample(db, face->record.id, &sample))
            db_check(db, visitor->face(visitor->context, &face->record, &sample));
    }
    faced_sample_free(&sample);
    faced_buffer_free(&listed);
}

static void export_events(const Call *call, Db *db, const PersonName *name,
                          const ExportVisitor *visitor) {
    enum { PAGE_ROWS = 1000 };
    const AuditQuery query = {call->gallery->id, name, INT64_MIN, TIME_NEVER};
    AuditEvent event = {.id = INT64_MAX};
    for (int rows = PAGE_ROWS; rows == PAGE_ROWS;) {
        store_list_audit(db, &query, event.id, PAGE_ROWS);
        for (rows = 0; store_next_audit(db, &event); rows++)
            db_check(db, visitor->event(visitor->context, &event));
    }
}

bool person_export(const Call *call, const PersonName *name, const ExportVisitor *visitor) {
    void *context = visitor->context;
    Db *db = record_export(call, name) ? store_read(call->service->store, call->error) : NULL;
    if (!db)
        return false;
    const int64_t person = store_require_person(db, call->gallery->id, name);
    PersonRecord record;
    if (store_person(db, person, &record))
        visitor->person(context, &record);

    visitor->list(context, "faces");
    export_faces(call, db, person, name, visitor);

    visitor->list(context, "invitations");
    store_list_invitations(db, person);
    for (Invitation invitation; store_next_invitation(db, &invitation);)
        visitor->invitation(context, &invitation);

    visitor->list(context, "consents");
    store_list_consents(db, person);
    for (Consent consent; store_next_consent(db, &consent);)
        visitor->consent(context, &consent);

    visitor->list(context, "audit");
    export_events(call, db, name, visitor);
    return store_end(db);
}
