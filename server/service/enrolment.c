// Faces are extracted and projected outside any write, since that is the slow part. One write then
// screens and stores them all. If another model has come to serve meanwhile, the features are of no
// use, and are made again from the samples.
#include "server/service/enrolment.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/service/invitations.h"
#include "server/service/screening.h"
#include "server/service/spool.h"
#include "server/service/turn.h"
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
    Call *call;
    Enrolment *enrolments;
    Capture *captures; // one for each enrolment
    size_t count;
    FacedBuffer features; // of each, under the call's gallery; only its capacity is used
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
    return (float *)batch->features.data + i * batch->call->gallery->dimensions;
}

// `matrix` is room to work in.
static bool prepare_one(Batch *batch, size_t i, float *matrix, FacedSample *sample,
                        FacedError *error) {
    Enrolment *enrolment = &batch->enrolments[i];
    Capture *capture = &batch->captures[i];
    Call call = *batch->call;
    call.error = error;
    const FacedRecipe *recipe = &call.gallery->recipe;
    Turn turn;
    const FacedSample *given = enrolment->sample;
    if (!(given ? turn_begin(&call, LANE_PHOTO, &turn)
                : turn_begin_on_file(&call, recipe->input, enrolment->file, &turn)))
        return false;
    // To turn a batch away now would waste all its earlier turns.
    batch->call->deadline = INFINITY;
    double started = clock_seconds();
    bool ok;
    if (capture->captured) {
        ok = spool_take(&batch->spool, &capture->sample, sample, error);
    } else if (given) {
        ok = capture->captured =
            sample_copy(given, sample, error) &&
            (recipe->input != FACED_INPUT_PHOTO || faced_sample_inspect(recipe, sample, error));
        capture->digest =
            digest_of(faced_buffer_bytes(given->crop.size ? &given->crop : &given->values), 0);
        enrolment->quality = sample->quality;
    } else {
        ok = faced_capture(recipe, &turn.frame, &enrolment->extract, sample, error);
        capture->captured = ok;
        capture->digest = digest_of(enrolment->file, sample->position);
        enrolment->quality = sample->quality;
        ok = ok && liveness_check(enrolment->liveness, sample->liveness, error);
    }
    ok = ok && faced_sample_describe(recipe, sample, matrix, error) &&
         gallery_project(call.gallery, matrix, features_of(batch, i), error);
    metrics_stage(METRIC_STAGE_DESCRIBE, started);
    turn_end(&turn);
    return ok;
}

// Makes each face's features, or records why it is refused. Counts those that are not.
static bool prepare(Batch *batch, size_t *accepted) {
    const Call *call = batch->call;
    size_t size = batch->count * call->gallery->dimensions * sizeof(float);
    size_t extra = size - FACED_MIN(size, batch->features.capacity);
    if (!gallery_usable(call->gallery, call->error) ||
        !budget_charge(call->share, extra, call->error) ||
        !faced_buffer_reserve(&batch->features, size, call->error))
        return false;
    float *matrix =
        malloc(faced_shape_size(faced_recipe_shape(&call->gallery->recipe)) * sizeof(float));
    bool ok = matrix || faced_out_of_memory(call->error);
    for (size_t i = 0; ok && i < batch->count; i++) {
        if (batch->enrolments[i].error.code)
            continue;
        FacedSample sample = {0};
        FacedError error;
        if (prepare_one(batch, i, matrix, &sample, &error)) {
            ok = spool_put(&batch->spool, &sample, &batch->captures[i].sample, call->error);
            ++*accepted;
        } else {
            // The server's own faults fail the whole batch.
            ok = error.kind != FACED_UNAVAILABLE && error.kind != FACED_INTERNAL;
            *(ok ? &batch->enrolments[i].error : call->error) = error;
        }
        faced_sample_free(&sample);
    }
    free(matrix);
    return ok;
}

// Asks the store about the accepted faces among the next few, and says how many those are.
static size_t find_uploads(const Batch *batch, size_t first, Upload *uploads, size_t *positions,
                           Db *db) {
    size_t count = 0;
    for (size_t i = first; i < FACED_MIN(first + UPLOADS_AT_ONCE, batch->count); i++)
        if (!batch->enrolments[i].error.code) {
            positions[count] = i;
            uploads[count++] =
                (Upload){.name = &batch->enrolments[i].name, .digest = batch->captures[i].digest};
        }
    if (count)
        store_find_uploads(db, batch->call->gallery->id, uploads, count);
    return count;
}

// Refuses a face that the call's key may not give to this person.
static bool is_permitted(const Call *call, Db *db, const Upload *upload, FacedError *refusal) {
    const Key *key = &call->key;
    if (key->invitee)
        return invitation_permits(call, db, upload, refusal);
    return !*key->group.text || !upload->person ||
           store_is_member(db, upload->person, &key->group) ||
           faced_fail(refusal, FACED_FORBIDDEN, "forbidden",
                      "This key is confined to the group \"%s\", and that person is not in it.",
                      key->group.text);
}

// Within the write, so that two requests cannot each pass for lack of the other. A face that the
// person has already is not checked, since a retry must succeed.
static void screen(Batch *batch, Db *db) {
    Applicant applicants[MAX_BATCH];
    size_t count = 0;
    for (size_t first = 0; first < batch->count && db_ok(db); first += UPLOADS_AT_ONCE) {
        Upload uploads[UPLOADS_AT_ONCE];
        size_t positions[UPLOADS_AT_ONCE];
        size_t found = find_uploads(batch, first, uploads, positions, db);
        for (size_t i = 0; i < found; i++)
            if (is_permitted(batch->call, db, &uploads[i],
                             &batch->enrolments[positions[i]].error) &&
                !uploads[i].known)
                applicants[count++] =
                    (Applicant){&batch->enrolments[positions[i]], features_of(batch, positions[i]),
                                uploads[i].person};
    }
    if (batch->call->gallery->recipe.input == FACED_INPUT_PHOTO)
        db_check(db, db_ok(db) && cache_sync(batch->call->service->cache, db_error(db)) &&
                         screen_faces(batch->call, applicants, count));
}

// Someone whom a key of one group adds is in that group.
static int64_t add_person(const Call *call, Db *db, const PersonName *name) {
    const int64_t person = store_add_person(db, call->gallery->id, name);
    GroupList groups = {""};
    if (*call->key.group.text && group_list_add(&groups, &call->key.group, db_error(db)))
        store_update_person(db, call->gallery->id, person, &(PersonUpdate){.groups = &groups});
    return person;
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

// `owners` has the person of each new face. If they are several, each gets a part of the event.
static void audit(const Call *call, Db *db, int64_t *owners, size_t count) {
    qsort(owners, count, sizeof *owners, ascending);
    const bool several = owners[0] != owners[count - 1];
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && owners[end] == owners[first])
            end++;
        call_audit(call, db,
                   (AuditEvent){.action = "enroll",
                                .person = owners[first],
                                .faces = (int64_t)(end - first),
                                .is_part = several});
    }
    if (several)
        call_audit(call, db, (AuditEvent){.action = "enroll", .faces = (int64_t)count});
}

static void insert_one(Batch *batch, size_t i, Upload *upload, Db *db) {
    const Gallery *gallery = batch->call->gallery;
    if (!upload->person)
        upload->person = add_person(batch->call, db, upload->name);
    FacedSample sample;
    if (!db_check(db,
                  db_ok(db) && id_generate(&upload->face, db_error(db)) &&
                      spool_take(&batch->spool, &batch->captures[i].sample, &sample, db_error(db))))
        return;
    FaceRecord face = {
        .person = upload->person, .uuid = upload->face, .enrolled_by = batch->call->key.id.text};
    int64_t id = store_add_face(db, gallery->id, &face, &upload->digest, &sample);
    faced_sample_free(&sample);
    store_add_features(db, gallery->model_id, id, features_of(batch, i), gallery->dimensions);
    batch->enrolments[i].created = true;
}

static void insert(Batch *batch, Db *db) {
    const Call *call = batch->call;
    if (call->gallery->recipe.input == FACED_INPUT_PHOTO || call->key.invitee ||
        *call->key.group.text)
        screen(batch, db);
    int64_t owners[MAX_BATCH];
    size_t added = 0;
    for (size_t first = 0; first < batch->count && db_ok(db); first += UPLOADS_AT_ONCE) {
        Upload uploads[UPLOADS_AT_ONCE];
        size_t positions[UPLOADS_AT_ONCE];
        size_t found = find_uploads(batch, first, uploads, positions, db);
        for (size_t i = 0; i < found; i++) {
            // The store was asked before the earlier ones of these few were inserted.
            Upload *upload = &uploads[i];
            for (const Upload *earlier = uploads; earlier < upload && !upload->known; earlier++)
                if (strcmp(earlier->name->text, upload->name->text) == 0) {
                    upload->person = earlier->person;
                    upload->face = earlier->face;
                    upload->known = !memcmp(&earlier->digest, &upload->digest, sizeof(FaceDigest));
                }
            if (!upload->known) {
                insert_one(batch, positions[i], upload, db);
                owners[added++] = upload->person;
            }
            batch->enrolments[positions[i]].face = upload->face;
        }
    }
    if (added) {
        store_touch_collection(db, call->gallery->id, (int64_t)added, false);
        audit(call, db, owners, added);
    }
    if (call->key.invitee)
        invitation_count(call, db, added, batch->enrolments->error.code);
}

static bool enrol(Batch *batch) {
    Call *call = batch->call;
    for (;;) {
        size_t accepted = 0;
        if (!prepare(batch, &accepted))
            return false;
        if (!accepted)
            return true;
        double started = clock_seconds();
        Db *db = store_write(call->service->store, call->error);
        if (!db)
            return false;
        CollectionRecord record;
        bool still_serves = store_collection(db, call->gallery->id, &record) &&
                            record.model.id == call->gallery->model_id;
        if (still_serves)
            insert(batch, db);
        bool ok = cache_commit(call->service->cache, db);
        metrics_stage(METRIC_STAGE_STORE, started);
        if (!ok || still_serves)
            return ok;
        if (!call_reopen(call))
            return false;
    }
}

bool enrol_faces(Call *call, Enrolment *enrolments, size_t count) {
    if (count == 0)
        return true;
    if (!budget_charge(call->share, count * (sizeof(Enrolment) + sizeof(Capture)), call->error))
        return false;
    Capture *captures = calloc(count, sizeof *captures);
    if (!captures)
        return faced_out_of_memory(call->error);
    Batch batch = {call, enrolments, captures, count,
                   .spool = {.folder = call->service->options.data, .share = call->share}};
    call->service->load.busy++;
    bool ok = enrol(&batch);
    call->service->load.busy--;
    for (size_t i = 0; i < count; i++)
        faced_sample_free(&captures[i].sample.kept);
    spool_close(&batch.spool);
    free(captures);
    faced_buffer_free(&batch.features);
    return ok;
}

bool enrol_face(Call *call, Enrolment *enrolment) {
    if (call->key.invitee) {
        // Elsewhere an operator enrols from files, and vouches for them.
        enrolment->liveness = liveness_rule(call);
        if (!invitation_name(call, &enrolment->name) ||
            !liveness_prepare(call, enrolment->liveness, &enrolment->extract))
            return false;
    }
    if (!enrol_faces(call, enrolment, 1))
        return false;
    if (enrolment->error.code)
        *call->error = enrolment->error;
    return !enrolment->error.code;
}
