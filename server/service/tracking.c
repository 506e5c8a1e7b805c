#include "server/service/tracking.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Frames without a time may come from a file, far faster than they were taken. So each counts as
// this many seconds at least.
static const double LEAST_FRAME_SECONDS = 0.1;
// A visit's best face is replaced by one that counts this many times as much.
static const double CLEARLY_BETTER = 1.3;

// A sighting of the far future would outlive the time for which sightings are kept.
static bool check_origin(FrameOrigin origin, double now, FacedError *error) {
    PersonName name;
    const bool is_name = person_name_parse(origin.source, &name, error);
    if (!is_name && error->kind != FACED_INVALID)
        return false;
    if (!is_name || strlen(origin.source) >= SOURCE_NAME_SIZE)
        return faced_fail(error, FACED_INVALID, "invalid_field",
                          "The field \"source\" must be a name of 1 to %d bytes, with no control "
                          "character.",
                          SOURCE_NAME_SIZE - 1);
    return !(origin.time < 0 || origin.time > now + SECONDS_PER_DAY) ||
           faced_fail(error, FACED_INVALID, "invalid_field",
                      "The field \"time\" must lie between 1970 and a day from now. Check the "
                      "camera's clock, or leave the field out.");
}

// Describes the visit's best face by the call's model, so that only its own person continues it.
static bool carry_over(const Call *call, FacedVisit *visit) {
    Gallery *gallery = call->gallery;
    VisitRecord *record = visit->note;
    if (!record || !record->best_weight)
        return false;
    FacedError error;
    const size_t size = faced_shape_size(faced_recipe_shape(&gallery->recipe));
    float *matrix = faced_allocate((size + gallery->dimensions) * sizeof *matrix, &error);
    bool ok = matrix && faced_sample_describe(&gallery->recipe, &record->best, matrix, &error) &&
              gallery_project(gallery, matrix, matrix + size, &error);
    pthread_rwlock_rdlock(&gallery->lock);
    ok = ok && faced_visit_restart(visit, &gallery->rule,
                                   &(FacedProbe){matrix + size, record->best.quality}, &error);
    pthread_rwlock_unlock(&gallery->lock);
    free(matrix);
    return ok;
}

// Gives the frame's time on the tracker's clock.
static double begin_frame(const Call *call, Source *source, double given, double arrival) {
    FacedTracker *tracker = &source->camera.tracker;
    if (source->model_id != call->gallery->model_id)
        for (size_t i = tracker->count; i--;)
            if (tracker->visits[i]->evidence.mean && !carry_over(call, tracker->visits[i]))
                faced_tracker_end(tracker, tracker->visits[i]);
    source->model_id = call->gallery->model_id;
    const double before = source->taken_at;
    source->taken_at = isnan(given) ? arrival : given;
    return isnan(given) ? tracker->now + fmax(arrival - before, LEAST_FRAME_SECONDS) : given;
}

static bool match_visits(const Call *call, Tracking *tracking) {
    Extraction *faces = &tracking->faces;
    FacedSight *sights = tracking->view.sights;
    for (size_t i = 0; i < faces->detected.count; i++)
        sights[i].probe = extraction_probe(faces, i).face;
    Gallery *gallery = call->gallery;
    const FacedSearch search = {&gallery->rule, gallery->index, tracking->source->group};
    pthread_rwlock_rdlock(&gallery->lock);
    const bool ok = faced_tracker_update(&tracking->source->camera.tracker, &search,
                                         (float)faces->liveness.threshold, sights,
                                         faces->detected.count, call->error);
    pthread_rwlock_unlock(&gallery->lock);
    for (size_t i = 0; i < faces->detected.count; i++)
        faces->detected.faces[i].liveness = sights[i].liveness;
    return ok;
}

bool tracking_open(const Call *call, FrameOrigin origin, FacedBytes file,
                   FacedExtractOptions options, Tracking *tracking) {
    *tracking = (Tracking){0};
    const double arrival = clock_unix_time();
    Extraction *faces = &tracking->faces;
    if (!check_origin(origin, arrival, call->error) ||
        !extraction_open(call, file, &options, faces) ||
        !(tracking->source = source_acquire(call, origin.source)))
        return false;
    const double time = begin_frame(call, tracking->source, origin.time, arrival);
    const double started = clock_seconds();
    if (!faced_camera_look(&tracking->source->camera, &call->gallery->recipe, &faces->turn.frame,
                           time, options, &faces->detected, &tracking->view, call->error))
        return false;
    metrics_stage(METRIC_STAGE_DESCRIBE, started);
    return extraction_project(call, faces) && match_visits(call, tracking);
}

// A face that is in doubt changes nothing. One that may not be named takes away no name that has
// been sent.
static void update_report(const Probe *probe, const Recognition *found, VisitRecord *record) {
    VisitReport *report = &record->report;
    const FacedSight *sight = probe->sight;
    const bool barred = found->reason && (probe->not_live || sight->visit->evidence.person);
    if ((report->person || report->reason) && !sight->certain)
        return;
    report->liveness = faced_life_value(&sight->visit->life);
    if (barred && record->named)
        return;
    report->person = found->reason ? 0 : found->candidates->person;
    report->reason = found->reason;
    report->score = found->score;
}

// Someone who has been erased must not come back as a stranger. Someone who has been merged is gone
// too, but their face then finds the other person.
static bool is_erased(const Call *call, int64_t person) {
    Gallery *gallery = call->gallery;
    pthread_rwlock_rdlock(&gallery->lock);
    const bool erased = person && !name_table_find(&gallery->names, person);
    pthread_rwlock_unlock(&gallery->lock);
    return erased;
}

static bool keeps_sightings(const Call *call) {
    Gallery *gallery = call->gallery;
    pthread_rwlock_rdlock(&gallery->lock);
    const bool keeps = gallery->record.policy.sighting_days > 0;
    pthread_rwlock_unlock(&gallery->lock);
    return keeps;
}

static bool keep_best_face(const Call *call, const Tracking *tracking, size_t face, bool live,
                           VisitRecord *record) {
    const Extraction *faces = &tracking->faces;
    const FacedSight *sight = &tracking->view.sights[face];
    const double weight = faced_evidence_weight(&sight->probe.quality);
    const bool better =
        live == record->best_is_live ? weight > CLEARLY_BETTER * record->best_weight : live;
    FacedSample best = {0};
    if (!sight->certain || !sight->probe.features || !better)
        return true;
    if (!faced_view_sample(&tracking->view, &faces->detected, face, &call->gallery->recipe,
                           &faces->turn.frame, &best, call->error))
        return false;
    faced_sample_free(&record->best);
    record->best = best;
    record->best_weight = weight;
    record->best_is_live = live;
    record->best_is_reported = false;
    return true;
}

// Where liveness is required, a name waits for the visit's frames to agree, since its event cannot
// be taken back.
static void report_visit(const Call *call, const Tracking *tracking, const FacedVisit *visit,
                         VisitRecord *record) {
    if (record->best_weight && !record->best_is_reported && keeps_sightings(call)) {
        record->report.face = &record->best;
        record->best_is_reported = true;
    }
    record->held = tracking->faces.liveness.mode == LIVENESS_REQUIRE && record->report.person &&
                   !record->named && !faced_life_is_firm(&visit->life);
    if (!record->held)
        visit_send(tracking->source, record);
}

bool tracking_recognise(const Call *call, Tracking *tracking, size_t face, size_t wanted,
                        Recognition *recognition, FacedFaceId *visit) {
    const Source *source = tracking->source;
    Probe probe = extraction_probe(&tracking->faces, face);
    probe.sight = &tracking->view.sights[face];
    VisitRecord *record = visit_record(source, probe.sight->visit, call->error);
    if (!record || !recognise(call, probe, wanted, recognition))
        return false;
    VisitReport *report = &record->report;
    *visit = report->id;
    report->first_seen = fmin(report->first_seen, source->taken_at);
    report->last_seen = fmax(report->last_seen, source->taken_at);
    update_report(&probe, recognition, record);
    const FacedVisit *tracked = probe.sight->visit;
    if (recognition->matched || tracked->evidence.person)
        report->matched = recognition->matched ? recognition->matched : tracked->evidence.person;
    record->erased = is_erased(call, report->matched);
    if (!keep_best_face(call, tracking, face, !probe.not_live, record))
        return false;
    report_visit(call, tracking, tracked, record);
    return true;
}

void tracking_close(Tracking *tracking) {
    source_release(tracking->source);
    faced_view_free(&tracking->view);
    extraction_close(&tracking->faces);
}
