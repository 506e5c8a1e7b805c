#include "server/service/recognition.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/service/people.h"
#include "server/store/people.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool project_faces(Probe *probe, FacedError *error) {
    size_t dimensions = probe->gallery->dimensions, count = probe->detected.count;
    if (count && !(probe->features = malloc(count * dimensions * sizeof(float))))
        return faced_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        const float *matrix = probe->detected.faces[i].matrix;
        if (matrix &&
            !gallery_project(probe->gallery, matrix, probe->features + i * dimensions, error))
            return false;
    }
    return true;
}

bool probe_open(const Call *call, Gallery *gallery, FacedBytes file, FacedExtractOptions options,
                Probe *probe) {
    *probe = (Probe){.gallery = gallery};
    if (!gallery_usable(gallery, call->error) ||
        !turn_begin_on_file(call, gallery->recipe.input, file, &probe->turn))
        return false;
    double started = clock_seconds();
    if (!faced_extract_faces(&gallery->recipe, &probe->turn.frame, &options, &probe->detected,
                             call->error))
        return false;
    double described = metrics_stage(METRIC_STAGE_DESCRIBE, started);
    bool ok = project_faces(probe, call->error);
    probe->look_seconds = described - started;
    probe->project_seconds = metrics_stage(METRIC_STAGE_PROJECT, described) - described;
    return ok;
}

// Takes a turn, and makes faces whose matrices the caller is to fill.
static bool open_blank(const Call *call, Gallery *gallery, size_t count, Probe *probe) {
    *probe = (Probe){.gallery = gallery};
    if (!gallery_usable(gallery, call->error) || !turn_begin(call, LANE_QUICK, &probe->turn))
        return false;
    FacedDetectedFaces *detected = &probe->detected;
    if (!(detected->faces = calloc(count, sizeof *detected->faces)))
        return faced_out_of_memory(call->error);
    size_t size = faced_shape_size(faced_recipe_shape(&gallery->recipe)) * sizeof(float);
    detected->count = count;
    for (size_t i = 0; i < count; i++)
        if (!(detected->faces[i].matrix = malloc(size)))
            return faced_out_of_memory(call->error);
    return true;
}

bool probe_open_matrices(const Call *call, Gallery *gallery, const float *matrices, size_t count,
                         Probe *probe) {
    if (!open_blank(call, gallery, count, probe))
        return false;
    size_t size = faced_shape_size(faced_recipe_shape(&gallery->recipe));
    for (size_t i = 0; i < count; i++) {
        FacedDetectedFace *face = &probe->detected.faces[i];
        memcpy(face->matrix, matrices + i * size, size * sizeof(float));
        face->quality = faced_recipe_quality(&gallery->recipe, face->matrix);
    }
    return project_faces(probe, call->error);
}

bool probe_open_enrolled(const Call *call, Gallery *gallery, const char *face_id,
                         char identity[PERSON_NAME_SIZE], Probe *probe) {
    FacedSample sample = {0};
    bool ok = open_blank(call, gallery, 1, probe) &&
              people_sample(call, gallery, face_id, &sample, identity) &&
              (gallery->recipe.input != FACED_INPUT_PHOTO ||
               faced_sample_inspect(&gallery->recipe, &sample, call->error)) &&
              faced_sample_describe(&gallery->recipe, &sample, probe->detected.faces->matrix,
                                    call->error) &&
              project_faces(probe, call->error);
    if (ok)
        probe->detected.faces->quality = sample.quality;
    faced_sample_free(&sample);
    return ok;
}

void probe_leave(Probe *probe) {
    turn_end(&probe->turn);
}

void probe_close(Probe *probe) {
    probe_leave(probe);
    faced_detected_faces_free(&probe->detected);
    free(probe->features);
    *probe = (Probe){0};
}

FacedQuery probe_query(const Probe *probe, size_t face) {
    const FacedDetectedFace *one = &probe->detected.faces[face];
    return (FacedQuery){one->matrix ? probe->features + face * probe->gallery->dimensions : NULL,
                        one->quality};
}

bool probe_require_face(const Probe *probe, FacedError *error) {
    if (!probe->detected.count)
        return faced_fail(error, FACED_UNUSABLE, "no_face",
                          "The image shows no face. Send one in which the face is clear.");
    return probe->detected.faces->matrix ||
           faced_fail(error, FACED_UNUSABLE, "face_too_small",
                      "The face is only %d pixels high. Send a closer or larger image.",
                      probe->detected.faces->box.height);
}

// Exact distances to a few chosen inputs give away an enrolled face, and even rough ones lead from
// any input toward it. So other keys than an admin's get rough numbers, and only of matches.
static double disclosed_score(const Call *call, double score) {
    enum { STEPS = 20 };
    if (call->key->role == ROLE_ADMIN)
        return score;
    return score > 0.5 ? fmax(round(score * STEPS), STEPS / 2.0 + 1) / STEPS : 0;
}

static double disclosed_distance(const Call *call, double distance, double threshold) {
    if (call->key->role == ROLE_ADMIN)
        return distance;
    const double step = pow(10, floor(log10(fmax(threshold, distance) / 2)));
    return step > 0 ? round(distance / step) * step : 0;
}

// Needs the gallery's lock.
static void disclose(const Call *call, const Gallery *gallery, const FacedIdentification *found,
                     Recognition *recognition) {
    recognition->verdict = found->verdict;
    recognition->compared = found->count;
    recognition->count = 0;
    for (size_t i = 0; i < found->count; i++) {
        const FacedNeighbour *nearest = &found->matches[i].nearest;
        const char *name = name_table_find(&gallery->names, nearest->person);
        // A name can be missing only while the gallery recovers from a failed sync.
        if (!name) {
            recognition->verdict = i ? recognition->verdict : FACED_STRANGER;
            return;
        }
        if (call->key->role != ROLE_ADMIN && found->matches[i].evidence <= 0)
            return;
        Candidate *candidate = &recognition->candidates[recognition->count++];
        copy_text(candidate->identity, name);
        candidate->face = nearest->face;
        candidate->distance =
            disclosed_distance(call, nearest->distance, gallery->rule.thresholds.search);
        candidate->score = disclosed_score(call, faced_match_score(found->matches[i].evidence));
    }
}

bool recognise(const Call *call, Gallery *gallery, FacedQuery query, size_t wanted,
               Recognition *recognition) {
    recognition->verdict = FACED_TOO_SMALL;
    recognition->compared = false;
    recognition->count = 0;
    if (!query.features)
        return true;
    double started = clock_seconds();
    FacedIdentification found;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_identify(&gallery->rule, gallery->index, &query, wanted, &found, call->error);
    if (ok)
        disclose(call, gallery, &found, recognition);
    pthread_rwlock_unlock(&gallery->lock);
    metrics_stage(METRIC_STAGE_SEARCH, started);
    if (ok)
        metrics_count(recognition->verdict == FACED_NAMED ? METRIC_MATCHES : METRIC_UNKNOWNS);
    return ok;
}

bool verify_person(const Call *call, Gallery *gallery, FacedQuery query, const PersonName *name,
                   Recognition *recognition) {
    Db *db = store_read(call->service->store, call->error);
    int64_t person = db ? store_require_person(db, gallery->id, name) : 0;
    if (!store_end(db))
        return false;
    FacedIdentification found;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_verify(&gallery->rule, gallery->index, &query, person, &found, call->error);
    if (ok)
        disclose(call, gallery, &found, recognition);
    pthread_rwlock_unlock(&gallery->lock);
    return ok && (recognition->compared ||
                  faced_fail(call->error, FACED_CONFLICT, "no_enrolled_face",
                             "That person has no face to compare with. Enrol one first."));
}

bool compare_faces(const Call *call, Gallery *gallery, FacedQuery a, bool enrolled, FacedQuery b,
                   double *score) {
    double evidence = 0;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_compare(&gallery->rule, &a, &b, &evidence, call->error);
    pthread_rwlock_unlock(&gallery->lock);
    *score = faced_match_score(evidence);
    if (enrolled)
        *score = disclosed_score(call, *score);
    return ok;
}

bool detect_faces(const Call *call, FacedBytes file, FacedExtractOptions options,
                  FacedDetectedFaces *detected) {
    FacedRecipe recipe = {.input = FACED_INPUT_PHOTO,
                          .network = faced_networks_detector(call->service->networks, call->error)};
    if (!recipe.network)
        return false;
    Turn turn;
    if (!turn_begin_on_file(call, FACED_INPUT_PHOTO, file, &turn))
        return false;
    options.boxes_only = true;
    double started = clock_seconds();
    bool ok = faced_extract_faces(&recipe, &turn.frame, &options, detected, call->error);
    metrics_stage(METRIC_STAGE_DESCRIBE, started);
    turn_end(&turn);
    return ok;
}
