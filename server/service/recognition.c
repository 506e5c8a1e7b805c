#include "server/service/recognition.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/service/people.h"
#include "server/store/people.h"

#include <stdlib.h>
#include <string.h>

static bool project_faces(Probe *probe, FacedError *error) {
    size_t dimensions = probe->gallery->dimensions, count = probe->sightings.count;
    if (count && !(probe->features = malloc(count * dimensions * sizeof(float))))
        return faced_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        const float *matrix = probe->sightings.faces[i].matrix;
        if (matrix &&
            !gallery_project(probe->gallery, matrix, probe->features + i * dimensions, error))
            return false;
    }
    return true;
}

bool probe_open(const Call *call, Gallery *gallery, FacedBytes file, FacedLookOptions options,
                Probe *probe) {
    *probe = (Probe){.gallery = gallery};
    if (!gallery_usable(gallery, call->error) ||
        !(probe->gate = service_enter(call, gallery->recipe.input, file)))
        return false;
    options.max_pixels = call->service->options.max_pixels;
    double started = clock_seconds();
    if (!faced_look(&gallery->recipe, file, &options, &probe->sightings, call->error))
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
    if (!gallery_usable(gallery, call->error) ||
        !(probe->gate = service_enter(call, FACED_INPUT_MATRIX, (FacedBytes){0})))
        return false;
    FacedSightings *sightings = &probe->sightings;
    if (!(sightings->faces = calloc(count, sizeof *sightings->faces)))
        return faced_out_of_memory(call->error);
    size_t size = faced_shape_size(faced_recipe_shape(&gallery->recipe)) * sizeof(float);
    sightings->count = count;
    for (size_t i = 0; i < count; i++)
        if (!(sightings->faces[i].matrix = malloc(size)))
            return faced_out_of_memory(call->error);
    return true;
}

bool probe_open_matrices(const Call *call, Gallery *gallery, const float *matrices, size_t count,
                         Probe *probe) {
    if (!open_blank(call, gallery, count, probe))
        return false;
    size_t size = faced_shape_size(faced_recipe_shape(&gallery->recipe));
    for (size_t i = 0; i < count; i++)
        memcpy(probe->sightings.faces[i].matrix, matrices + i * size, size * sizeof(float));
    return project_faces(probe, call->error);
}

bool probe_open_enrolled(const Call *call, Gallery *gallery, const char *face_id,
                         char identity[PERSON_NAME_SIZE], Probe *probe) {
    FacedSample sample = {0};
    bool ok = open_blank(call, gallery, 1, probe) &&
              people_sample(call, gallery, face_id, &sample, identity) &&
              faced_sample_describe(&gallery->recipe, &sample, probe->sightings.faces->matrix,
                                    call->error) &&
              project_faces(probe, call->error);
    faced_sample_free(&sample);
    return ok;
}

void probe_leave(Probe *probe) {
    if (probe->gate)
        gate_leave(probe->gate);
    probe->gate = NULL;
}

void probe_close(Probe *probe) {
    probe_leave(probe);
    faced_sightings_free(&probe->sightings);
    free(probe->features);
    *probe = (Probe){0};
}

const float *probe_features(const Probe *probe, size_t face) {
    return probe->sightings.faces[face].matrix ? probe->features + face * probe->gallery->dimensions
                                               : NULL;
}

const float *probe_largest(const Probe *probe, FacedError *error) {
    if (!probe->sightings.count) {
        faced_error_set(error, FACED_UNUSABLE, "no_face",
                        "The image shows no face. Send one in which the face is clear.");
        return NULL;
    }
    const float *features = probe_features(probe, 0);
    if (!features)
        faced_error_set(error, FACED_UNUSABLE, "face_too_small",
                        "The face is only %d pixels high. Send a closer or larger image.",
                        probe->sightings.faces[0].box.height);
    return features;
}

// Needs the gallery's lock.
static void judge(const Gallery *gallery, const FacedNeighbour *neighbour, const char *name,
                  double threshold, Candidate *candidate) {
    copy_text(candidate->identity, name);
    candidate->face = neighbour->face;
    candidate->distance = neighbour->distance;
    candidate->score = faced_recognizer_score(gallery->recognizer, neighbour->distance, threshold);
    candidate->match = neighbour->distance < threshold;
}

bool recognise(Gallery *gallery, const float *features, size_t wanted, Candidate *candidates,
               size_t *found, FacedError *error) {
    double started = clock_seconds();
    FacedNeighbour neighbours[MAX_CANDIDATES];
    size_t count = 0;
    *found = 0;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_index_search(gallery->index, features, FACED_MIN(wanted, MAX_CANDIDATES),
                                 neighbours, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        // A name can be missing only while the gallery recovers from a failed sync.
        const char *name = name_table_find(&gallery->names, neighbours[i].person);
        if (name)
            judge(gallery, &neighbours[i], name, gallery->thresholds.search,
                  &candidates[(*found)++]);
    }
    pthread_rwlock_unlock(&gallery->lock);
    metrics_stage(METRIC_STAGE_SEARCH, started);
    if (ok)
        metrics_count(*found && candidates->match ? METRIC_MATCHES : METRIC_UNKNOWNS);
    return ok;
}

bool verify_person(const Call *call, Gallery *gallery, const float *features,
                   const PersonName *name, Candidate *candidate) {
    Db *db = store_read(call->service->store, call->error);
    int64_t person = db ? store_require_person(db, gallery->id, name) : 0;
    if (!store_end(db))
        return false;
    FacedNeighbour nearest;
    pthread_rwlock_rdlock(&gallery->lock);
    bool found = faced_index_nearest_of(gallery->index, features, person, &nearest);
    if (found)
        judge(gallery, &nearest, name->text, gallery->thresholds.pair, candidate);
    pthread_rwlock_unlock(&gallery->lock);
    return found || faced_fail(call->error, FACED_CONFLICT, "no_enrolled_face",
                               "That person has no face to compare with. Enrol one first.");
}

double compare_features(Gallery *gallery, const float *a, const float *b) {
    float distance = faced_distance(a, b, gallery->dimensions);
    pthread_rwlock_rdlock(&gallery->lock);
    double score = faced_recognizer_score(gallery->recognizer, distance, gallery->thresholds.pair);
    pthread_rwlock_unlock(&gallery->lock);
    return score;
}

bool detect_faces(const Call *call, FacedBytes file, FacedLookOptions options,
                  FacedSightings *sightings) {
    ModelSpec spec = {.recipe = {.input = FACED_INPUT_PHOTO, .size = DEFAULT_SIZE}};
    FacedRecipe recipe;
    if (!spec_resolve(&spec, call->service->networks, &recipe, call->error))
        return false;
    Gate *gate = service_enter(call, FACED_INPUT_PHOTO, file);
    if (!gate)
        return false;
    options.max_pixels = call->service->options.max_pixels;
    options.boxes_only = true;
    double started = clock_seconds();
    bool ok = faced_look(&recipe, file, &options, sightings, call->error);
    metrics_stage(METRIC_STAGE_DESCRIBE, started);
    gate_leave(gate);
    return ok;
}
