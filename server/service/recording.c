// A report can be older than an erasure, on this replica or on another. So each is checked within
// its write, and what an erasure would have taken is dropped there.
#include "server/service/recording.h"

#include "server/base/text.h"
#include "server/store/changes.h"
#include "server/store/outbox.h"
#include "server/store/people.h"
#include "server/store/receivers.h"

#include <math.h>

enum { CLOSED_AT_ONCE = 64 };

bool reason_alarms(const char *reason) {
    static const char *const firm[] = {"stranger", "not_live", "disabled", "expired", NULL};
    return text_to_choice(reason, firm, &(int){0});
}

bool recording_collection(Cache *cache, int64_t id, CollectionRecord *record) {
    Gallery *gallery = cache_gallery_by_id(cache, id, &(FacedError){0});
    if (gallery)
        *record = gallery_status(gallery).record;
    gallery_release(gallery);
    return gallery;
}

// The events that the visit calls for by now, whether or not it has raised them.
static unsigned events_of(const Sighting *sighting, bool alarms) {
    const bool unknown = alarms || (sighting->ended && reason_alarms(sighting->reason));
    return (sighting->person ? EVENT_IDENTIFIED
            : unknown        ? EVENT_UNKNOWN
                             : 0) |
           (sighting->ended ? EVENT_ENDED : 0);
}

// Takes into a report what the stored sighting knows better.
static void inherit(Sighting *sighting, const Sighting *stored) {
    sighting->id = stored->id;
    sighting->revision = stored->revision;
    sighting->ended |= stored->ended;
    if (!sighting->has_face) {
        sighting->has_face = stored->has_face;
        sighting->quality = stored->quality;
    }
    if (!sighting->matched)
        sighting->matched = stored->matched;
    // A name stays, since it may be an admin's.
    if (stored->person && stored->person != sighting->person) {
        sighting->matched = sighting->person = stored->person;
        sighting->score = stored->score;
        *sighting->reason = 0;
    }
}

// The person under whom they go on, or 0 if they have been erased.
static int64_t present_person(Db *db, int64_t person) {
    while (person && !store_has_person(db, person))
        person = store_merged_into(db, person);
    return person;
}

static void record(Db *db, const CollectionRecord *collection, Recording *recording) {
    VisitHistory *history = &recording->history;
    Sighting sighting = recording->sighting, stored = {0};
    const bool keeps = collection->policy.sighting_days > 0;
    const bool found = store_find_sighting(db, collection->id, &sighting.uuid, &stored);
    if ((history->erased |= keeps && history->stored && !found))
        return;
    sighting.matched = present_person(db, sighting.matched);
    const int64_t named = sighting.person = sighting.person ? sighting.matched : 0;
    if (recording->sighting.matched && !sighting.matched && !stored.person) {
        store_erase_sighting(db, stored.id);
        store_retract_visit(db, &sighting.uuid, 0);
        history->erased = found;
        return;
    }
    // The face may be that of someone who has been erased since, and no one can tell any more.
    if (!sighting.matched && !stored.person && recording->erasures != collection->erasures)
        sighting.has_face = false;
    const bool has_new_face = sighting.has_face &= keeps;
    if (!has_new_face)
        sighting.quality = NAN;

    unsigned due = events_of(&sighting, recording->alarms) & ~(history->raised | stored.raised);
    inherit(&sighting, &stored);
    // A name that the camera did not find opens no door, and raises no alarm.
    if (sighting.person != named)
        due &= EVENT_ENDED;
    sighting.raised = history->raised |= stored.raised | due;
    if ((history->stored = keeps))
        store_save_sighting(db, &sighting,
                            due || has_new_face || strcmp(sighting.reason, stored.reason) != 0);
    if (has_new_face)
        store_set_sighting_face(db, sighting.id, &recording->face);
    store_raise_events(db, &sighting, due & ~EVENT_ENDED, recording->decided_at);
    store_raise_events(db, &sighting, due & EVENT_ENDED, recording->reported_at);
}

static unsigned unraised(const Recording *recording) {
    return events_of(&recording->sighting, recording->alarms) & ~recording->history.raised;
}

// It looks before it writes, since a write costs a sync of the disk.
static bool leaves_trace(Cache *cache, const Recording *recording, bool *leaves,
                         FacedError *error) {
    CollectionRecord collection;
    if (recording->history.erased ||
        !recording_collection(cache, recording->sighting.collection, &collection))
        return true;
    if ((*leaves = collection.policy.sighting_days > 0) || !unraised(recording))
        return true;
    Db *db = store_read(cache_store(cache), error);
    *leaves = db && store_has_receiver(db, collection.id);
    return store_end(db);
}

bool recordings_write(Cache *cache, Recording *recordings, size_t count, FacedError *error) {
    bool leaves = false;
    for (size_t i = 0; i < count && !leaves; i++)
        if (!leaves_trace(cache, &recordings[i], &leaves, error))
            return false;
    if (!leaves) {
        for (size_t i = 0; i < count; i++) {
            recordings[i].history.raised |= unraised(&recordings[i]);
            recordings[i].history.stored = false;
        }
        return true;
    }
    Db *db = store_write(cache_store(cache), error);
    CollectionRecord collection = {0};
    for (size_t i = 0; db && i < count; i++) {
        const int64_t id = recordings[i].sighting.collection;
        if (collection.id == id ||
            (store_has_collection(db, id) && store_collection(db, id, &collection)))
            record(db, &collection, &recordings[i]);
    }
    return cache_commit(cache, db);
}

static bool next_abandoned(Db *db, int64_t time, Sighting *sighting) {
    store_list_abandoned(db, time, 1);
    return store_next_sighting(db, sighting);
}

bool recordings_close(Cache *cache, int64_t time, FacedError *error) {
    Sighting sighting;
    Db *db = store_read(cache_store(cache), error);
    const bool any = db && next_abandoned(db, time, &sighting), ok = store_end(db);
    if (!ok || !any)
        return ok;
    db = store_write(cache_store(cache), error);
    for (int i = 0; db && i < CLOSED_AT_ONCE && next_abandoned(db, time, &sighting); i++) {
        sighting.ended = true;
        // A name from the camera has raised its event already.
        const unsigned due = events_of(&sighting, false) & ~(sighting.raised | EVENT_IDENTIFIED);
        sighting.raised |= due;
        store_save_sighting(db, &sighting, true);
        store_raise_events(db, &sighting, due, clock_milliseconds());
    }
    return cache_commit(cache, db);
}
