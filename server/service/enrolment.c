#include "server/service/enrolment.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/service/screening.h"
#include "server/service/spool.h"
#include "server/service/turn.h"
#include "server/store/audit.h"
#include "server/store/faces.h"
#include "server/store/people.h"

#include <math.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    SpooledSample sample;
    FaceDigest digest;
    bool captured;
} Capture;

typedef struct {
    Call call;
    Gallery *gallery; // a reference to the one whose model made the features
    Enrolment *enrolments;
    Capture *captures;
    FacedBuffer features; // only its capacity is used
    size_t count;
    Spool spool;
} Batch;

// One photo may give a person several faces, which their positions in it tell apart.
static FaceDigest digest_of(FacedBytes file, int32_t position) {
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, sizeof position, (const uint8_t *)&position);
    sha256_update(&context, file.size, file.data);
    FaceDigest digest;
    sha256_digest(&context, sizeof digest.bytes, digest.bytes);
    return digest;
}

static float *features_of(const Batch *batch, size_t i) {
    return (float *)batch->features.data + i * batch->gallery->dimensions;
}

static bool capture_one(Batch *batch, size_t i, const FacedFrame *frame, FacedSample *sample,
                        FacedError *error) {
    Enrolment *enrolment = &batch->enrolments[i];
    Capture *capture = &batch->captures[i];
    if (capture->captured)
        return spool_take(&batch->spool, &capture->sample, sample, error);
    capture->captured =
        faced_capture(&batch->gallery->recipe, frame, &enrolment->look, sample, error);
    capture->digest = digest_of(enrolment->file, sample->position);
    enrolment->quality = sample->quality;
    return capture->captured;
}

static bool prepare_one(Batch *batch, size_t i, float *matrix, FacedSample *sample,
                        FacedError *error) {
    Gallery *gallery = batch->gallery;
    Call call = batch->call;
    call.error = error;
    Turn turn;
    if (!turn_begin_on_file(&call, gallery->recipe.input, batch->enrolments[i].file, &turn))
        return false;
    // To turn a batch away now would waste all its earlier turns.
    batch->call.deadline = INFINITY;
    double started = clock_seconds();
    bool ok = capture_one(batch, i, &turn.frame, sample, error) &&
              faced_sample_describe(&gallery->recipe, sample, matrix, error) &&
              gallery_project(gallery, matrix, features_of(batch, i), error);
    metrics_stage(METRIC_STAGE_DESCRIBE, started);
    turn_end(&turn);
    return ok;
}

static bool is_servers_fault(const FacedError *error) {
    return error->kind == FACED_UNAVAILABLE || error->kind == FACED_INTERNAL;
}

static bool allocate_features(Batch *batch) {
    size_t size = batch->count * batch->gallery->dimensions * sizeof(float);
    size_t extra = size - FACED_MIN(size, batch->features.capacity);
    return budget_charge(batch->call.share, extra, batch->call.error) &&
           faced_buffer_reserve(&batch->features, size, batch->call.error);
}

// Makes every face's features under the batch's gallery, or records why it is refused.
static bool prepare(Batch *batch) {
    const Gallery *gallery = batch->gallery;
    if (!gallery_usable(gallery, batch->call.error) || !allocate_features(batch))
        return false;
    float *matrix = malloc(faced_shape_size(faced_recipe_shape(&gallery->recipe)) * sizeof(float));
    bool ok = matrix || faced_out_of_memory(batch->call.error);
    for (size_t i = 0; ok && i < batch->count; i++) {
        if (batch->enrolments[i].error.code)
            continue;
        FacedSample sample = {0};
        FacedError error;
        if (prepare_one(batch, i, matrix, &sample, &error)) {
            ok = spool_put(&batch->spool, &sample, &batch->captures[i].sample, batch->call.error);
        } else {
            ok = !is_servers_fault(&error);
            *(ok ? &batch->enrolments[i].error : batch->call.error) = error;
        }
        faced_sample_free(&sample);
    }
    free(matrix);
    return ok;
}

static void insert_one(Batch *batch, size_t i, Upload *upload, Db *db) {
    const Gallery *gallery = batch->gallery;
    if (!upload->person)
        upload->person = store_add_person(db, gallery->id, upload->name);
    FacedSample sample;
    if (!db_check(db,
                  db_ok(db) && id_generate(&upload->face, db_error(db)) &&
                      spool_take(&batch->spool, &batch->captures[i].sample, &sample, db_error(db))))
        return;
    FaceRecord face = {
        .person = upload->person, .uuid = upload->face, .enrolled_by = batch->call.key->id.text};
    int64_t id = store_add_face(db, gallery->id, &face, &upload->digest, &sample);
    faced_sample_free(&sample);
    store_add_features(db, gallery->model_id, id, features_of(batch, i), gallery->dimensions);
    batch->enrolments[i].created = true;
}

// The store was asked before the earlier uploads of the group were inserted.
static void recall_earlier(const Upload *group, Upload *upload) {
    for (const Upload *earlier = group; earlier < upload && !upload->known; earlier++) {
        if (strcmp(earlier->name->text, upload->name->text) != 0)
            continue;
        upload->person = earlier->person;
        upload->face = earlier->face;
        upload->known = memcmp(&earlier->digest, &upload->digest, sizeof upload->digest) == 0;
    }
}

// Asks the store about the accepted faces among the next few, and says how many those are.
static size_t find_group(const Batch *batch, size_t first, Upload *group, size_t *positions,
                         Db *db) {
    size_t count = 0;
    for (size_t i = first; i < FACED_MIN(first + UPLOADS_AT_ONCE, batch->count); i++)
        if (!batch->enrolments[i].error.code) {
            positions[count] = i;
            group[count++] =
                (Upload){.name = &batch->enrolments[i].name, .digest = batch->captures[i].digest};
        }
    if (count)
        store_find_uploads(db, batch->gallery->id, group, count);
    return count;
}

// Within the write, so that two requests cannot each pass for lack of the other. A face that the
// person has already is not checked, since a retry must succeed.
static void screen(Batch *batch, Db *db) {
    Applicant applicants[MAX_BATCH];
    size_t count = 0;
    for (size_t first = 0; first < batch->count && db_ok(db); first += UPLOADS_AT_ONCE) {
        Upload group[UPLOADS_AT_ONCE];
        size_t positions[UPLOADS_AT_ONCE];
        for (size_t i = 0, found = find_group(batch, first, group, positions, db); i < found; i++)
            if (!group[i].known)
                applicants[count++] =
                    (Applicant){&batch->enrolments[positions[i]], features_of(batch, positions[i]),
                                group[i].person};
    }
    db_check(db, db_ok(db) && mirror_sync(batch->call.service->mirror, db_error(db)) &&
                     screen_faces(&batch->call, batch->gallery, applicants, count));
}

static void insert_group(Batch *batch, size_t first, AuditEvent *event, Db *db) {
    Upload group[UPLOADS_AT_ONCE];
    size_t positions[UPLOADS_AT_ONCE], count = find_group(batch, first, group, positions, db);
    for (size_t i = 0; i < count; i++) {
        Upload *upload = &group[i];
        recall_earlier(group, upload);
        if (!upload->known) {
            insert_one(batch, positions[i], upload, db);
            // The trail names a person if there is just one. Each face records its key anyway.
            event->person =
                event->faces == 0 || event->person == upload->person ? upload->person : 0;
            event->faces++;
        }
        batch->enrolments[positions[i]].face = upload->face;
    }
}

static void insert(Batch *batch, Db *db) {
    AuditEvent event = {
        .actor = batch->call.key->id.text, .action = "enroll", .collection_id = batch->gallery->id};
    if (batch->gallery->recipe.input == FACED_INPUT_PHOTO)
        screen(batch, db);
    for (size_t first = 0; first < batch->count && db_ok(db); first += UPLOADS_AT_ONCE)
        insert_group(batch, first, &event, db);
    if (event.faces) {
        store_touch_collection(db, batch->gallery->id, event.faces, false);
        store_audit(db, &event);
    }
}

static bool any_accepted(const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->enrolments[i].error.code)
            return true;
    return false;
}

// Leaves `*stored` false if another model has come to serve since the features were made.
static bool store(Batch *batch, bool *stored) {
    double started = clock_seconds();
    Db *db = store_write(batch->call.service->store, batch->call.error);
    if (!db)
        return false;
    CollectionRecord record;
    *stored = store_collection(db, batch->gallery->id, &record) &&
              record.model.id == batch->gallery->model_id;
    if (*stored)
        insert(batch, db);
    bool ok = service_commit(batch->call.service, db);
    metrics_stage(METRIC_STAGE_STORE, started);
    return ok;
}

static bool move_to_serving_model(Batch *batch) {
    Mirror *mirror = batch->call.service->mirror;
    Gallery *old = batch->gallery;
    batch->gallery = mirror_refresh(mirror, batch->call.error)
                         ? mirror_gallery_by_id(mirror, old->id, batch->call.error)
                         : NULL;
    gallery_release(old);
    return batch->gallery;
}

static bool enrol(Batch *batch) {
    for (;;) {
        if (!prepare(batch))
            return false;
        bool stored = !any_accepted(batch);
        if (!stored && !store(batch, &stored))
            return false;
        if (stored)
            return true;
        if (!move_to_serving_model(batch))
            return false;
    }
}

bool enrol_faces(const Call *call, Gallery *gallery, Enrolment *enrolments, size_t count) {
    if (count == 0)
        return true;
    if (!budget_charge(call->share, count * (sizeof(Enrolment) + sizeof(Capture)), call->error))
        return false;
    Capture *captures = calloc(count, sizeof *captures);
    if (!captures)
        return faced_out_of_memory(call->error);
    Batch batch = {
        *call,          gallery_retain(gallery),
        enrolments,     captures,
        .count = count, .spool = {.folder = call->service->options.data, .share = call->share}};
    call->service->busy++;
    bool ok = enrol(&batch);
    call->service->busy--;
    for (size_t i = 0; i < count; i++)
        faced_sample_free(&captures[i].sample.kept);
    spool_close(&batch.spool);
    free(captures);
    faced_buffer_free(&batch.features);
    gallery_release(batch.gallery);
    return ok;
}

bool enrol_face(const Call *call, Gallery *gallery, Enrolment *enrolment) {
    if (!enrol_faces(call, gallery, enrolment, 1))
        return false;
    if (enrolment->error.code)
        *call->error = enrolment->error;
    return !enrolment->error.code;
}
