#include "server/service/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FOLLOWED_AT_ONCE = 256 };

static int64_t require_identity(const Call *call, Db *db, const SightingFilter *filter) {
    return *filter->identity.text ? store_require_person(db, call->gallery->id, &filter->identity)
                                  : 0;
}

static void append(Db *db, FacedBuffer *found, const Sighting *sighting) {
    db_check(db, faced_buffer_append(found, sighting, sizeof *sighting, db_error(db)));
}

// The page's text is the time of its last sighting.
bool timeline_list(const Call *call, const SightingFilter *filter, Page *page, FacedBuffer *found) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    const SightingQuery query = {require_identity(call, db, filter),
                                 *filter->source ? filter->source : NULL,
                                 filter->known,
                                 filter->with_unnamed,
                                 filter->since,
                                 page->id ? strtoll(page->name.text, NULL, 10) : filter->until};
    store_list_sightings(db, call->gallery->id, &query, page->id, page->limit + 1);
    page->more = false;
    for (Sighting sighting; store_next_sighting(db, &sighting) && page_takes(page, sighting.id);) {
        snprintf(page->name.text, sizeof page->name.text, "%" PRId64, sighting.first_seen);
        append(db, found, &sighting);
    }
    return store_end(db);
}

bool timeline_revision(const Call *call, const SightingFilter *filter, int64_t *revision) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    require_identity(call, db, filter);
    *revision = store_last_revision(db, call->gallery->id);
    return store_end(db);
}

static bool passes(const SightingFilter *filter, const Sighting *sighting) {
    return (!*filter->identity.text || strcmp(filter->identity.text, sighting->name) == 0) &&
           (!*filter->source || strcmp(filter->source, sighting->source) == 0) &&
           filter->known != (sighting->person ? UNKNOWN_ONLY : KNOWN_ONLY);
}

bool timeline_follow(const Call *call, const SightingFilter *filter, int64_t *revision,
                     FacedBuffer *found) {
    Db *db = store_read(call->service->store, call->error);
    if (!db)
        return false;
    store_list_revised(db, call->gallery->id, *revision, FOLLOWED_AT_ONCE);
    for (Sighting sighting; store_next_sighting(db, &sighting); *revision = sighting.revision)
        if (passes(filter, &sighting))
            append(db, found, &sighting);
    return store_end(db);
}

bool timeline_sources(const Call *call, Page *page,
                      void (*visit)(void *context, const char *name, int64_t last_seen),
                      void *context) {
    Db *db = store_read(call->service->store, call->error);
    char name[SOURCE_NAME_SIZE] = "";
    const SightingQuery query = {.source = name, .since = INT64_MIN, .until = INT64_MAX};
    for (int64_t place = 1; db && !page->more && store_next_source(db, call->gallery->id, name);
         place++) {
        if (place <= page->id || !page_takes(page, place))
            continue;
        Sighting newest;
        store_list_sightings(db, call->gallery->id, &query, 0, 1);
        if (store_next_sighting(db, &newest))
            visit(context, name, newest.last_seen);
    }
    return store_end(db);
}

bool sighting_get(const Call *call, const char *id, Sighting *sighting) {
    Db *db = store_read(call->service->store, call->error);
    if (db)
        store_require_sighting(db, call->gallery->id, id, sighting);
    return store_end(db);
}

bool sighting_sample(const Call *call, const Sighting *sighting, FacedSample *sample) {
    SightingFace face = {0};
    Db *db = store_read(call->service->store, call->error);
    if (db) {
        store_list_sighting_face(db, sighting->id, "");
        if (!store_next_sighting_face(db, &face))
            db_fail(db, FACED_UNUSABLE, "no_face",
                    "No face was kept of this visit. Choose a sighting with \"has_face\".");
    }
    *sample = face.sample;
    return store_end(db);
}

static bool scrub(const Call *call) {
    return jobs_erase(call->service->jobs, call->gallery->id, call->key.id, call->error);
}

bool sighting_delete(const Call *call, const char *id) {
    Db *db = store_write(call->service->store, call->error);
    Sighting sighting;
    if (db && store_require_sighting(db, call->gallery->id, id, &sighting)) {
        store_erase_sighting(db, sighting.id);
        const IdText text = id_format(sighting.uuid);
        call_audit(call, db,
                   (AuditEvent){.action = "delete_sighting",
                                .person = sighting.person,
                                .subject = text.text});
    }
    return cache_commit(call->service->cache, db) && scrub(call);
}

// Asked in each step, since an admin may raise the setting in between.
static int64_t kept_since(const Call *call, Db *db) {
    CollectionRecord record;
    if (!store_collection(db, call->gallery->id, &record))
        return 0;
    const double days = record.policy.sighting_days;
    return days > 0 ? clock_milliseconds() - llround(days * SECONDS_PER_DAY * 1000) : INT64_MAX;
}

static bool delete_oldest(const Call *call, bool all, double deadline) {
    int64_t after = 0;
    for (bool more = true; more && clock_seconds() < deadline;) {
        Db *db = store_write(call->service->store, call->error);
        more = db && store_expire_sightings(db, call->gallery->id,
                                            all ? INT64_MAX : kept_since(call, db), &after);
        if (!cache_commit(call->service->cache, db) || (more && !service_accepts(call)))
            return false;
    }
    return true;
}

// It looks before it writes, since a write costs a sync of the disk.
static bool find_due(const Call *call, bool all, bool *due) {
    Db *db = store_read(call->service->store, call->error);
    *due = db && store_has_expired_sightings(db, call->gallery->id,
                                             all ? INT64_MAX : kept_since(call, db));
    return store_end(db);
}

bool timeline_expire(const Call *call, double deadline) {
    bool due;
    return find_due(call, false, &due) &&
           (!due || (delete_oldest(call, false, deadline) && scrub(call)));
}

bool timeline_clear(const Call *call) {
    bool due;
    return find_due(call, true, &due) && (!due || delete_oldest(call, true, INFINITY));
}
