// A report that may raise an event is written at once. One that only prolongs a visit, or improves
// its face, waits for the next round, so a camera costs about one sync of the disk a second.
#include "server/service/sightings.h"

#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/service/recording.h"
#include "server/service/spool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VISITS = 8192, MAX_FACE_BYTES = 32 << 20, BATCH = 64, BUCKETS = 256 };

static const double ROUND_SECONDS = 0.5;
static const double PAUSE_SECONDS = 0.02; // so that a crowd is written in batches
// For which a visit must look like a stranger's, since a better frame may yet bring a name.
static const double ALARM_SECONDS = 2;
// Without a report for this long, a visit is no one's any more.
static const double ABANDONED_SECONDS = 30;

typedef struct Visit {
    LIST_ENTRY(Visit) in_bucket;
    TAILQ_ENTRY(Visit) in_order;
    Recording recording;
    bool changed;       // since it was last taken for a write
    double reported_at; // on clock_seconds()
    // Since when it has looked like a stranger's, on the camera's clock and on clock_seconds(), or
    // NAN.
    double strange_since, strange_at;
} Visit;

struct Sightings {
    Cache *cache;
    int64_t started_at;
    pthread_t thread;
    Recording batch[BATCH]; // belongs to that thread

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t woken, round_ended;
    TAILQ_HEAD(, Visit) visits; // oldest first; only the thread removes any
    LIST_HEAD(, Visit) buckets[BUCKETS];
    size_t count, face_bytes;
    uint64_t rounds_started, rounds_ended;
    bool urgent, stopping;
};

static size_t size_of(const FacedSample *face) {
    return face->crop.size + face->landmarks.size + face->values.size;
}

static Visit *find_visit(Sightings *sightings, const FacedFaceId *id) {
    // The last byte of an id is random.
    const size_t bucket = id->bytes[sizeof id->bytes - 1] % BUCKETS;
    Visit *visit;
    LIST_FOREACH(visit, &sightings->buckets[bucket], in_bucket)
    if (memcmp(&visit->recording.sighting.uuid, id, sizeof *id) == 0)
        return visit;
    if (sightings->count == MAX_VISITS || !(visit = calloc(1, sizeof *visit)))
        return NULL;
    visit->recording.sighting.uuid = *id;
    visit->strange_since = visit->strange_at = NAN;
    LIST_INSERT_HEAD(&sightings->buckets[bucket], visit, in_bucket);
    TAILQ_INSERT_TAIL(&sightings->visits, visit, in_order);
    sightings->count++;
    sightings->urgent = true;
    return visit;
}

static void drop_face(Sightings *sightings, Recording *recording) {
    sightings->face_bytes -= size_of(&recording->face);
    faced_sample_free(&recording->face);
    recording->sighting.has_face = false;
}

static void remove_visit(Sightings *sightings, Visit *visit) {
    drop_face(sightings, &visit->recording);
    LIST_REMOVE(visit, in_bucket);
    TAILQ_REMOVE(&sightings->visits, visit, in_order);
    sightings->count--;
    free(visit);
}

// Takes the buffers of `face`, whose size has been counted.
static void give_face(Sightings *sightings, Recording *recording, FacedSample *face,
                      int64_t erasures) {
    drop_face(sightings, recording);
    recording->face = *face;
    recording->erasures = erasures;
    recording->sighting.has_face = true;
    recording->sighting.quality = face->quality.judged ? face->quality.value : NAN;
    *face = (FacedSample){0};
}

static void update_visit(Sightings *sightings, Visit *visit, const VisitReport *report) {
    Recording *recording = &visit->recording;
    Sighting *sighting = &recording->sighting;
    // A name stays, since its event may be out.
    const int64_t person = report->person ? report->person : sighting->person;
    const char *reason = person || !report->reason ? "" : report->reason;
    const bool strange = reason_alarms(reason);
    visit->strange_since = strange ? fmin(visit->strange_since, report->last_seen) : NAN;
    visit->strange_at = strange ? fmin(visit->strange_at, clock_seconds()) : NAN;
    const bool alarms =
        strange && (recording->alarms || report->last_seen - visit->strange_since >= ALARM_SECONDS);
    sightings->urgent |= report->ended || person != sighting->person || alarms > recording->alarms;
    recording->reported_at = clock_milliseconds();
    if (person ? !sighting->person : !recording->alarms)
        recording->decided_at = recording->reported_at;
    recording->alarms = alarms;
    sighting->collection = report->collection;
    sighting->person = person;
    if (person || report->matched)
        sighting->matched = person ? person : report->matched;
    copy_text(sighting->reason, reason);
    copy_text(sighting->source, report->source);
    sighting->first_seen = llround(report->first_seen * 1000);
    sighting->last_seen = llround(report->last_seen * 1000);
    if (person == report->person)
        sighting->score = report->score;
    sighting->liveness = report->liveness;
    sighting->ended = report->ended;
    visit->changed = true;
    visit->reported_at = clock_seconds();
}

void sightings_report(Sightings *sightings, const VisitReport *report) {
    CollectionRecord collection;
    FacedSample face = {0};
    const bool has_face =
        report->face && recording_collection(sightings->cache, report->collection, &collection) &&
        collection.policy.sighting_days > 0 && sample_copy(report->face, &face, &(FacedError){0});

    pthread_mutex_lock(&sightings->lock);
    Visit *visit = find_visit(sightings, &report->id);
    const bool fits = visit && sightings->face_bytes + size_of(&face) <= MAX_FACE_BYTES;
    if (visit)
        update_visit(sightings, visit, report);
    if (fits && has_face) {
        sightings->face_bytes += size_of(&face);
        give_face(sightings, &visit->recording, &face, collection.erasures);
    }
    if (sightings->urgent)
        pthread_cond_signal(&sightings->woken);
    pthread_mutex_unlock(&sightings->lock);
    if (!fits)
        metrics_count(METRIC_REPORTS_DROPPED);
    faced_sample_free(&face);
}

// Writes the next changed visits from `*next` on. It needs the lock, and lets go of it meanwhile.
static bool write_batch(Sightings *sightings, Visit **next, FacedError *error) {
    Visit *taken[BATCH];
    size_t count = 0;
    for (; *next && count < BATCH; *next = TAILQ_NEXT(*next, in_order)) {
        Visit *visit = *next;
        if (!visit->changed)
            continue;
        sightings->batch[count] = visit->recording;
        visit->recording.face = (FacedSample){0};
        visit->changed = visit->recording.sighting.has_face = false;
        taken[count++] = visit;
    }
    pthread_mutex_unlock(&sightings->lock);
    const bool ok = recordings_write(sightings->cache, sightings->batch, count, error);
    pthread_mutex_lock(&sightings->lock);
    for (size_t i = 0; i < count; i++) {
        Recording *written = &sightings->batch[i], *latest = &taken[i]->recording;
        if (ok)
            latest->history = written->history;
        else if (written->sighting.has_face && !latest->sighting.has_face)
            give_face(sightings, latest, &written->face, written->erasures);
        taken[i]->changed |= !ok;
        drop_face(sightings, written);
    }
    return ok;
}

// A doorbell sends one frame, so its own clock never moves on. Needs the lock.
static void raise_alarms(Sightings *sightings) {
    const double latest = clock_seconds() - ALARM_SECONDS;
    for (Visit *visit = TAILQ_FIRST(&sightings->visits); visit;
         visit = TAILQ_NEXT(visit, in_order)) {
        Recording *recording = &visit->recording;
        if (visit->strange_at <= latest && !recording->alarms && !recording->sighting.ended) {
            recording->alarms = visit->changed = true;
            recording->decided_at = clock_milliseconds();
        }
    }
}

// Needs the lock.
static bool write_round(Sightings *sightings, FacedError *error) {
    sightings->rounds_started++;
    sightings->urgent = false;
    raise_alarms(sightings);
    bool ok = true;
    Visit *next = TAILQ_FIRST(&sightings->visits);
    for (size_t left = faced_divide_up(sightings->count, BATCH); ok && next && left; left--)
        ok = write_batch(sightings, &next, error);
    const double silent_since = clock_seconds() - ABANDONED_SECONDS;
    for (Visit *visit = TAILQ_FIRST(&sightings->visits); visit; visit = next) {
        next = TAILQ_NEXT(visit, in_order);
        if (!visit->changed &&
            (visit->recording.sighting.ended || visit->reported_at < silent_since))
            remove_visit(sightings, visit);
    }
    sightings->rounds_ended++;
    pthread_cond_broadcast(&sightings->round_ended);
    return ok;
}

static void *keep_writing(void *context) {
    Sightings *sightings = context;
    pthread_mutex_lock(&sightings->lock);
    for (bool ok = true, last = false; !last;) {
        const double started = clock_seconds();
        last = sightings->stopping;
        const bool worked = ok;
        FacedError error;
        if (!(ok = write_round(sightings, &error)) && (worked || last))
            log_message(LOG_LEVEL_WARNING, "Sightings and events cannot be stored: %s",
                        error.message);
        while (!sightings->stopping &&
               clock_wait(&sightings->woken, &sightings->lock,
                          started + (ok && sightings->urgent ? PAUSE_SECONDS : ROUND_SECONDS)))
            continue;
    }
    pthread_mutex_unlock(&sightings->lock);
    return NULL;
}

void sightings_flush(Sightings *sightings) {
    pthread_mutex_lock(&sightings->lock);
    const uint64_t needed = sightings->rounds_started + 1;
    while (sightings->count && sightings->rounds_ended < needed) {
        sightings->urgent = true;
        pthread_cond_signal(&sightings->woken);
        pthread_cond_wait(&sightings->round_ended, &sightings->lock);
    }
    pthread_mutex_unlock(&sightings->lock);
}

bool sightings_close_abandoned(Sightings *sightings, FacedError *error) {
    int64_t time = clock_milliseconds() - (int64_t)(ABANDONED_SECONDS * 1000);
    // Without replicas, what is older than this daemon has no other.
    if (!store_is_shared(cache_store(sightings->cache)))
        time = FACED_MAX(time, sightings->started_at);
    return recordings_close(sightings->cache, time, error);
}

Sightings *sightings_start(Cache *cache, FacedError *error) {
    Sightings *sightings = faced_allocate(sizeof *sightings, error);
    if (!sightings)
        return NULL;
    sightings->cache = cache;
    sightings->started_at = clock_milliseconds();
    pthread_mutex_init(&sightings->lock, NULL);
    pthread_cond_init(&sightings->woken, NULL);
    pthread_cond_init(&sightings->round_ended, NULL);
    TAILQ_INIT(&sightings->visits);
    if (pthread_create(&sightings->thread, NULL, keep_writing, sightings) == 0)
        return sightings;
    free(sightings);
    faced_out_of_memory(error);
    return NULL;
}

void sightings_free(Sightings *sightings) {
    if (!sightings)
        return;
    pthread_mutex_lock(&sightings->lock);
    sightings->stopping = true;
    pthread_cond_signal(&sightings->woken);
    pthread_mutex_unlock(&sightings->lock);
    pthread_join(sightings->thread, NULL);
    for (Visit *visit = TAILQ_FIRST(&sightings->visits), *next; visit; visit = next) {
        next = TAILQ_NEXT(visit, in_order);
        remove_visit(sightings, visit);
    }
    free(sightings);
}
