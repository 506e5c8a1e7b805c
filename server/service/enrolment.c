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

// After this many, a batch gives back the cores that it was lent. Fewer would leave more of them
// idle while the last photo is finished.
enum { PHOTOS_PER_CORE = 12 };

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

// Makes the sample of a face, unless it has one from an earlier try. Needs the turn.
static bool capture_once(const Call *call, const FacedFrame *frame, Enrolment *enrolment,
                         Capture *capture, FacedSample *sample) {
    const FacedRecipe *recipe = &call->gallery->recipe;
    const FacedSample *given = enrolment->sample;
    if (capture->captured)
        return true;
    if (given) {
        capture->captured = sample_copy(given, sample, call->error) &&
                            (recipe->input != FACED_INPUT_PHOTO ||
                             faced_sample_inspect(recipe, sample, call->error));
        capture->digest =
            digest_of(faced_buffer_bytes(given->crop.size ? &given->crop : &given->values), 0);
    } else {
        capture->captured = faced_capture(recipe, frame, &enrolment->extract, sample, call->error);
        capture->digest = digest_of(enrolment->file, sample->position);
    }
    enrolment->quality = sample->quality;
    return capture->captured &&
           (given || liveness_check(enrolment->liveness, sample->liveness, call->error));
}

static bool prepare_one(const Call *call, const Batch *batch, size_t i, FacedSample *sample) {
    Enrolment *enrolment = &batch->enrolments[i];
    const FacedRecipe *recipe = &call->gallery->recipe;
    Turn turn;
    if (!(enrolment->sample ? turn_begin(call, LANE_PHOTO, &turn)
                            : turn_begin_on_file(call, recipe->input, enrolment->file, &turn)))
        return false;
    // To turn a batch away now would waste all its earlier turns.
    if (!isinf(call->deadline))
        batch->call->deadline = INFINITY;
    const double started = clock_seconds();
    float *matrix = malloc(faced_shape_size(faced_recipe_shape(recipe)) * sizeof *matrix);
    const bool ok = (matrix || faced_out_of_memory(call->error)) &&
                    capture_once(call, &turn.frame, enrolment, &batch->captures[i], sample) &&
                    faced_sample_describe(recipe, sample, matrix, call->error) &&
                    gallery_project(call->gallery, matrix, features_of(batch, i), call->error);
    free(matrix);
    metrics_stage(METRIC_STAGE_DESCRIBE, started);
    turn_end(&turn);
    return ok;
}

// Consecutive faces of a batch, which idle cores help to prepare.
typedef struct {
    const Batch *batch;
    size_t first;
    FacedSample *samples;
} Round;

// Fails only by the server's own faults, which fail the whole batch.
static bool prepare_or_refuse(void *context, size_t index, FacedError *error) {
    Round *round = context;
    const Batch *batch = round->batch;
    Enrolment *enrolment = &batch->enrolments[round->first + index];
    Call call = *batch->call;
    call.error = error;
    // A share belongs to one thread, so a helper borrows its image's memory with one of its own.
    const BudgetShare *request = call.share;
    BudgetShare own = {request->budget, request->owner, .deadline = request->deadline};
    if (faced_pool_thread_index(call.service->pool) > 0)
        call.share = &own;
    if (enrolment->error.code ||
        (budget_check(request, error) &&
         prepare_one(&call, batch, round->first + index, &round->samples[index])))
        return true;
    if (error->kind == FACED_UNAVAILABLE || error->kind == FACED_INTERNAL)
        return false;
    enrolment->error = *error;
    return true;
}

static bool prepare_round(Batch *batch, size_t first, size_t count, size_t *accepted) {
    const Call *call = batch->call;
    const Enrolment *enrolments = batch->enrolments + first;
    Capture *captures = batch->captures + first;
    Round round = {batch, first, faced_allocate(count * sizeof *round.samples, call->error)};
    if (!round.samples)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = spool_take(&batch->spool, &captures[i].sample, &round.samples[i], call->error);
    // A lone photo leaves the pool free for the layers of its networks.
    ok = ok && faced_pool_try(count > 1 ? call->service->pool : NULL, count, prepare_or_refuse,
                              &round, call->error);
    for (size_t i = 0; i < count; i++) {
        if (ok && !enrolments[i].error.code) {
            ok = spool_put(&batch->spool, &round.samples[i], &captures[i].sample, call->error);
            ++*accepted;
        }
        faced_sample_free(&round.samples[i]);
    }
    free(round.samples);
    return ok;
}

// Only photos repay the sharing, and only once the batch has had its first turn.
static size_t round_size(const Call *call) {
    const size_t cores = faced_pool_size(call->service->pool);
    const bool shared = call->gallery->recipe.input == FACED_INPUT_PHOTO && isinf(call->deadline);
    return shared && cores > 1 ? PHOTOS_PER_CORE * cores : 1;
}

// Makes each face's features, or records why it is refused. Counts those that are not.
static bool prepare(Batch *batch, size_t *accepted) {
    const Call *call = batch->call;
    size_t size = batch->count * call->gallery->dimensions * sizeof(float);
    size_t extra = size - FACED_MIN(size, batch->features.capacity);
    bool ok = gallery_usable(call->gallery, call->error) &&
              budget_charge(call->share, extra, call->error) &&
              faced_buffer_reserve(&batch->features, size, call->error);
    for (size_t first = 0, count; ok && first < batch->count; first += count) {
        count = round_size(call);
        count = FACED_MIN(count, batch->count - first);
        ok = prepare_round(batch, first, count, accepted);
    }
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
