#include "server/service/visits.h"

#include "server/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A crop or a matrix is one face, and its features may be large.
enum { VISITS_WITHOUT_PHOTOS = 2 };
// After this pause, no frame is awaited to confirm a name. With a tick each second, the sighting of
// a single frame is stored within two.
static const double PAUSE_SECONDS = 0.8;

struct Visits {
    pthread_mutex_t lock; // no other is taken under it
    Source *sources[MAX_SOURCES];
    size_t count;
};

VisitRecord *visit_record(const Source *source, FacedVisit *visit, FacedError *error) {
    if (visit->note)
        return visit->note;
    VisitReport report = {.collection = source->collection,
                          .source = source->name,
                          .score = NAN,
                          .liveness = NAN,
                          .first_seen = source->taken_at,
                          .last_seen = source->taken_at};
    VisitRecord *record =
        id_generate_ordered(&report.id, error) ? faced_allocate(sizeof *record, error) : NULL;
    if (record)
        record->report = report;
    return visit->note = record;
}

void visit_send(const Source *source, VisitRecord *record) {
    if (record->erased)
        return;
    sightings_report(source->service->sightings, &record->report);
    record->report.face = NULL;
    record->held = false;
    record->named |= record->report.person != 0;
}

static void on_ended(void *context, FacedVisit *visit) {
    Source *source = context;
    VisitRecord *record = visit->note;
    if (!record)
        return;
    record->report.ended = true;
    visit_send(source, record);
    if (source->ended_count < FACED_COUNT(source->ended))
        source->ended[source->ended_count++] = id_format(record->report.id);
    faced_sample_free(&record->best);
    free(record);
}

static Source *source_new(const Call *call, int64_t group, const char *name) {
    Source *source = faced_allocate(sizeof *source, call->error);
    if (!source)
        return NULL;
    const bool photos = call->gallery->recipe.input == FACED_INPUT_PHOTO;
    *source =
        (Source){.service = call->service,
                 .collection = call->gallery->id,
                 .group = group,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .camera.tracker = {.capacity = photos ? FACED_MAX_VISITS : VISITS_WITHOUT_PHOTOS,
                                    .ended = on_ended,
                                    .context = source}};
    copy_text(source->name, name);
    return source;
}

static void source_free(Source *source) {
    if (!source)
        return;
    faced_camera_reset(&source->camera);
    pthread_mutex_destroy(&source->lock);
    free(source);
}

// Takes out the source that has been idle for longest, if that began before `limit`. Needs the
// lock.
static Source *take_idlest(Visits *visits, double limit) {
    Source **idlest = NULL;
    for (Source **each = visits->sources; each < visits->sources + visits->count; each++)
        if (!(*each)->users && (*each)->used_at < limit) {
            idlest = each;
            limit = (*each)->used_at;
        }
    if (!idlest)
        return NULL;
    Source *source = *idlest;
    *idlest = visits->sources[--visits->count];
    return source;
}

static void forget_idle(Visits *visits, double limit) {
    for (bool more = true; more;) {
        pthread_mutex_lock(&visits->lock);
        Source *source = take_idlest(visits, limit);
        pthread_mutex_unlock(&visits->lock);
        more = source;
        source_free(source);
    }
}

// Takes one source at a time, so that others stay idle. One that has moved waits for the next tick.
static void send_held(Visits *visits, double limit) {
    pthread_mutex_lock(&visits->lock);
    for (size_t at = 0; at < visits->count; at++) {
        Source *source = visits->sources[at];
        if (source->users || source->paused || source->used_at >= limit)
            continue;
        source->paused = true;
        source->users++;
        pthread_mutex_unlock(&visits->lock);
        pthread_mutex_lock(&source->lock);
        const FacedTracker *tracker = &source->camera.tracker;
        for (size_t i = 0; i < tracker->count; i++) {
            VisitRecord *record = tracker->visits[i]->note;
            if (record && record->held)
                visit_send(source, record);
        }
        pthread_mutex_unlock(&source->lock);
        pthread_mutex_lock(&visits->lock);
        source->users--;
    }
    pthread_mutex_unlock(&visits->lock);
}

// Needs the lock.
static Source *find(const Visits *visits, int64_t collection, int64_t group, const char *name) {
    for (size_t i = 0; i < visits->count; i++) {
        Source *source = visits->sources[i];
        if (source->collection == collection && source->group == group &&
            strcmp(source->name, name) == 0)
            return source;
    }
    return NULL;
}

// A user has a place in a lane, and those are far fewer than the sources. So one is always idle.
Source *source_acquire(const Call *call, const char *name) {
    Visits *visits = call->service->visits;
    const int64_t group = group_id(&call->group);
    Source *evicted = NULL;
    pthread_mutex_lock(&visits->lock);
    Source *source = find(visits, call->gallery->id, group, name);
    if (!source && (source = source_new(call, group, name))) {
        if (visits->count == MAX_SOURCES)
            evicted = take_idlest(visits, INFINITY);
        visits->sources[visits->count++] = source;
    }
    if (source)
        source->users++;
    pthread_mutex_unlock(&visits->lock);
    source_free(evicted);
    if (source) {
        pthread_mutex_lock(&source->lock);
        source->ended_count = 0;
    }
    return source;
}

void source_release(Source *source) {
    if (!source)
        return;
    Visits *visits = source->service->visits;
    pthread_mutex_unlock(&source->lock);
    pthread_mutex_lock(&visits->lock);
    source->users--;
    source->used_at = clock_seconds();
    source->paused = false;
    pthread_mutex_unlock(&visits->lock);
}

Visits *visits_new(FacedError *error) {
    Visits *visits = faced_allocate(sizeof *visits, error);
    if (visits)
        *visits = (Visits){.lock = PTHREAD_MUTEX_INITIALIZER};
    return visits;
}

void visits_tick(Visits *visits) {
    send_held(visits, clock_seconds() - PAUSE_SECONDS);
    forget_idle(visits, clock_seconds() - FACED_SILENCE_SECONDS);
}

void visits_free(Visits *visits) {
    if (!visits)
        return;
    forget_idle(visits, INFINITY);
    pthread_mutex_destroy(&visits->lock);
    free(visits);
}
