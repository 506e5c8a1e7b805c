// A sighting matches if it would pass for that person in a one-to-one check, however poor its face.
// That is looser than a search, so it finds the visits that narrowly went unnamed.
#include "server/service/sweep.h"

#include "server/service/sighted_faces.h"

// Of more people than this, a face is checked against those among its nearest.
enum { FEW = 8 };

bool sweep_covers(const Sweep *sweep, int64_t person) {
    for (size_t i = 0; sweep->people && i < sweep->count; i++)
        if (sweep->people[i] == person)
            return true;
    return !sweep->people;
}

static bool check_face(const Sweep *sweep, FacedProbe probe, bool *matches) {
    Gallery *gallery = sweep->call->gallery;
    FacedError *error = sweep->call->error;
    const bool few = sweep->people && sweep->count <= FEW;
    FacedIdentification nearest, verified;
    probe.quality = (FacedQuality){0};
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = few || faced_rank(&gallery->rule, gallery->index, &probe, FEW, &nearest, error);
    for (size_t i = 0; ok && !*matches && i < (few ? sweep->count : nearest.count); i++) {
        const int64_t person = few ? sweep->people[i] : nearest.matches[i].nearest.person;
        if (sweep_covers(sweep, person)) {
            ok = faced_verify(&gallery->rule, gallery->index, &probe, person, &verified, error);
            *matches = ok && verified.verdict == FACED_NAMED;
        }
    }
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}

// False once these are the last.
static bool read_next(Sweep *sweep, Db *db, SightedFaces *batch) {
    const int64_t collection = sweep->call->gallery->id;
    const int64_t last = store_last_revision(db, collection);
    batch->count = 0;
    store_list_unknown_faces(db, collection, sweep->revision, sighted_fingerprint(batch),
                             SIGHTED_AT_ONCE);
    sighted_read(batch, db);
    const bool full = batch->count == SIGHTED_AT_ONCE;
    sweep->revision = full ? batch->faces[SIGHTED_AT_ONCE - 1].revision : last;
    return full;
}

static bool find_matches(const Sweep *sweep, SightedFaces *batch, int64_t *ids, size_t *count) {
    *count = 0;
    bool ok = sighted_describe(batch);
    for (size_t i = 0; ok && i < batch->count; i++) {
        bool matches = false;
        ok = !batch->probes[i].features || check_face(sweep, batch->probes[i], &matches);
        if (matches)
            ids[(*count)++] = batch->faces[i].id;
    }
    return ok;
}

static void erase(Db *db, const int64_t *ids, size_t count) {
    for (size_t i = 0; db && i < count; i++)
        store_erase_sighting(db, ids[i]);
}

bool sweep_stored(Sweep *sweep) {
    const Call *call = sweep->call;
    Service *service = call->service;
    sightings_flush(service->sightings);
    SightedFaces batch = {.call = call};
    bool ok = true;
    for (bool more = true; ok && more;) {
        Db *db = store_read(service->store, call->error);
        more = db && read_next(sweep, db, &batch);
        int64_t ids[SIGHTED_AT_ONCE];
        size_t count;
        ok = store_end(db) && find_matches(sweep, &batch, ids, &count) && sighted_save(&batch) &&
             (!more || service_accepts(call));
        if (ok && count) {
            erase(db = store_write(service->store, call->error), ids, count);
            ok = cache_commit(service->cache, db);
        }
    }
    sighted_free(&batch);
    return ok;
}

void sweep_latest(Sweep *sweep, Db *db) {
    SightedFaces batch = {.call = sweep->call};
    for (bool more = true; more && db_ok(db);) {
        more = read_next(sweep, db, &batch);
        int64_t ids[SIGHTED_AT_ONCE];
        size_t count = 0;
        db_check(db, db_ok(db) && find_matches(sweep, &batch, ids, &count));
        erase(db, ids, count);
    }
    sighted_free(&batch);
}
