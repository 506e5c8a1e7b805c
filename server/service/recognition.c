#include "server/service/recognition.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/service/people.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool extraction_project(const Call *call, Extraction *faces) {
    size_t dimensions = faces->dimensions = call->gallery->dimensions;
    size_t count = faces->detected.count;
    double started = clock_seconds();
    if (count && !(faces->features = malloc(count * dimensions * sizeof(float))))
        return faced_out_of_memory(call->error);
    for (size_t i = 0; i < count; i++) {
        const float *matrix = faces->detected.faces[i].matrix;
        if (matrix &&
            !gallery_project(call->gallery, matrix, faces->features + i * dimensions, call->error))
            return false;
    }
    faces->project_seconds = metrics_stage(METRIC_STAGE_PROJECT, started) - started;
    return true;
}

// Needs the turn.
static bool describe(const Call *call, const FacedRecipe *recipe,
                     const FacedExtractOptions *options, Extraction *faces) {
    double started = clock_seconds();
    if (!faced_extract_faces(recipe, &faces->turn.frame, options, &faces->detected, call->error))
        return false;
    faces->extract_seconds = metrics_stage(METRIC_STAGE_DESCRIBE, started) - started;
    return true;
}

static bool extract(const Call *call, const FacedRecipe *recipe, FacedBytes file,
                    const FacedExtractOptions *options, Extraction *faces) {
    return turn_begin_on_file(call, recipe->input, file, &faces->turn) &&
           describe(call, recipe, options, faces);
}

bool extraction_open(const Call *call, FacedBytes file, FacedExtractOptions *options,
                     Extraction *faces) {
    *faces = (Extraction){.liveness = liveness_rule(call)};
    return gallery_usable(call->gallery, call->error) &&
           liveness_prepare(call, faces->liveness, options) &&
           turn_begin_on_file(call, call->gallery->recipe.input, file, &faces->turn);
}

bool extract_from_file(const Call *call, FacedBytes file, FacedExtractOptions options,
                       Extraction *faces) {
    return extraction_open(call, file, &options, faces) &&
           describe(call, &call->gallery->recipe, &options, faces) &&
           extraction_project(call, faces);
}

bool detect_faces(const Call *call, FacedBytes file, FacedExtractOptions options,
                  Extraction *faces) {
    *faces = (Extraction){0};
    FacedRecipe recipe = {.input = FACED_INPUT_PHOTO,
                          .detector =
                              faced_networks_detector(call->service->networks, call->error)};
    options.boxes_only = true;
    return recipe.detector && extract(call, &recipe, file, &options, faces);
}

// Takes a turn, and makes faces whose matrices the caller is to fill.
static bool open_blank(const Call *call, size_t count, Extraction *faces) {
    *faces = (Extraction){.liveness = liveness_rule(call)};
    if (!gallery_usable(call->gallery, call->error) || !turn_begin(call, LANE_QUICK, &faces->turn))
        return false;
    FacedDetectedFaces *detected = &faces->detected;
    if (!(detected->faces = calloc(count, sizeof *detected->faces)))
        return faced_out_of_memory(call->error);
    size_t size = faced_shape_size(faced_recipe_shape(&call->gallery->recipe)) * sizeof(float);
    detected->count = count;
    for (size_t i = 0; i < count; i++) {
        detected->faces[i].liveness = NAN;
        if (!(detected->faces[i].matrix = malloc(size)))
            return faced_out_of_memory(call->error);
    }
    return true;
}

bool extract_from_matrices(const Call *call, const float *matrices, size_t count,
                           Extraction *faces) {
    if (!open_blank(call, count, faces))
        return false;
    const FacedRecipe *recipe = &call->gallery->recipe;
    size_t size = faced_shape_size(faced_recipe_shape(recipe));
    for (size_t i = 0; i < count; i++) {
        FacedDetectedFace *face = &faces->detected.faces[i];
        memcpy(face->matrix, matrices + i * size, size * sizeof(float));
        face->quality = faced_recipe_quality(recipe, face->matrix);
    }
    return extraction_project(call, faces);
}

bool extract_from_enrolled(const Call *call, const char *face_id, char identity[PERSON_NAME_SIZE],
                           Extraction *faces) {
    const FacedRecipe *recipe = &call->gallery->recipe;
    FacedSample sample = {0};
    bool ok =
        open_blank(call, 1, faces) && face_sample(call, face_id, &sample, &faces->person, identity);
    if (ok && recipe->input == FACED_INPUT_PHOTO)
        ok = faced_sample_inspect(recipe, &sample, call->error);
    ok = ok && faced_sample_describe(recipe, &sample, faces->detected.faces->matrix, call->error);
    if (ok)
        faces->detected.faces->quality = sample.quality;
    faced_sample_free(&sample);
    return ok && extraction_project(call, faces);
}

void extraction_leave(Extraction *faces) {
    turn_end(&faces->turn);
}

void extraction_close(Extraction *faces) {
    turn_end(&faces->turn);
    faced_detected_faces_free(&faces->detected);
    free(faces->features);
    *faces = (Extraction){0};
}

Probe extraction_probe(const Extraction *faces, size_t face) {
    const FacedDetectedFace *detected = &faces->detected.faces[face];
    const float *features = detected->matrix ? faces->features + face * faces->dimensions : NULL;
    return (Probe){.face = {features, detected->quality},
                   .not_live = !liveness_passes(faces->liveness, detected->liveness),
                   .person = faces->person};
}

// Exact distances to a few chosen inputs give away an enrolled face, and even rough ones lead from
// any input toward it. So keys other than an admin's get rough numbers, and only for matches.
static double disclosed_score(const Call *call, double score) {
    enum { STEPS = 20 };
    if (call->key.role == ROLE_ADMIN)
        return score;
    return score > 0.5 ? fmax(round(score * STEPS), STEPS / 2.0 + 1) / STEPS : 0;
}

static double disclosed_distance(const Call *call, double distance, double threshold) {
    if (call->key.role == ROLE_ADMIN)
        return distance;
    const double step = pow(10, floor(log10(fmax(threshold, distance) / 2)));
    return step > 0 ? round(distance / step) * step : 0;
}

// Someone who is suspended or has expired stays in the search, so that their face finds them and
// not the next nearest person. They are left out only here. Needs the gallery's lock.
static void disclose(const Call *call, const FacedIdentification *found, Recognition *recognition) {
    const Gallery *gallery = call->gallery;
    recognition->reason = faced_verdict_reasons[found->verdict];
    recognition->compared = found->count;
    recognition->score = found->count ? faced_match_score(found->matches->evidence) : NAN;
    recognition->matched = found->verdict == FACED_NAMED ? found->matches->nearest.person : 0;
    recognition->count = 0;
    for (size_t i = 0; i < found->count; i++) {
        const FacedNeighbour *nearest = &found->matches[i].nearest;
        const CachedPerson *person = name_table_person(&gallery->names, nearest->person);
        // A person can be missing only while the gallery recovers from a failed sync.
        const char *bar = person ? cached_bar(person) : faced_verdict_reasons[FACED_STRANGER];
        if (bar && i == 0 && found->verdict == FACED_NAMED) {
            recognition->reason = bar;
            return;
        }
        if (bar || (call->key.role != ROLE_ADMIN && found->matches[i].evidence <= 0))
            continue;
        Candidate *candidate = &recognition->candidates[recognition->count++];
        copy_text(candidate->identity, person->name);
        copy_text(candidate->display_name, cached_display_name(person));
        candidate->person = nearest->person;
        candidate->face = nearest->face;
        candidate->distance =
            disclosed_distance(call, nearest->distance, gallery->rule.thresholds.search);
        candidate->score = disclosed_score(call, faced_match_score(found->matches[i].evidence));
    }
}

// False, with the reason, for a face that must not be compared at all. A picture that is held up
// to the camera thus learns nothing of whom it shows.
static bool is_comparable(Probe probe, Recognition *recognition) {
    const bool has_features = probe.face.features || (probe.sight && probe.sight->certain);
    recognition->count = 0;
    recognition->matched = 0;
    recognition->score = NAN;
    recognition->compared = has_features;
    recognition->reason = !has_features    ? faced_verdict_reasons[FACED_TOO_SMALL]
                          : probe.not_live ? "not_live"
                                           : NULL;
    return !recognition->reason;
}

// A group's search passes over someone outside it who is suspended or has expired, and must not
// take their face for a member's. A network's rule sees to that itself. Needs the gallery's lock.
static void yield_to_barred_outsider(const Gallery *gallery, const float *features,
                                     FacedIdentification *found) {
    FacedNeighbour nearest;
    if (found->verdict != FACED_NAMED || gallery->rule.of_network || !gallery->names.limited ||
        !faced_index_search_group(gallery->index, 0, features, found->matches->nearest.distance, 1,
                                  &nearest))
        return;
    const CachedPerson *person = name_table_person(&gallery->names, nearest.person);
    if (person && cached_bar(person))
        found->matches->nearest = nearest;
}

bool recognise(const Call *call, Probe probe, size_t wanted, Recognition *recognition) {
    if (!is_comparable(probe, recognition))
        return true;
    Gallery *gallery = call->gallery;
    double started = clock_seconds();
    const FacedSearch search = {&gallery->rule, gallery->index, group_id(&call->group)};
    wanted = FACED_MIN(wanted, FACED_MAX_MATCHES);
    FacedIdentification found;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = probe.sight ? faced_sight_identify(probe.sight, &search, wanted, &found, call->error)
                          : faced_identify_in_group(search.rule, search.gallery, search.group,
                                                    &probe.face, wanted, &found, call->error);
    if (ok && search.group && probe.face.features)
        yield_to_barred_outsider(gallery, probe.face.features, &found);
    if (ok)
        disclose(call, &found, recognition);
    pthread_rwlock_unlock(&gallery->lock);
    metrics_stage(METRIC_STAGE_SEARCH, started);
    if (ok)
        metrics_count(recognition->reason ? METRIC_UNKNOWNS : METRIC_MATCHES);
    return ok;
}

// Fails unless the largest face can be compared.
static bool require_face(const Extraction *faces, FacedError *error) {
    if (!faces->detected.count)
        return faced_fail(error, FACED_UNUSABLE, "no_face",
                          "The image shows no face. Send one in which the face is clear.");
    return faces->detected.faces->matrix ||
           faced_fail(error, FACED_UNUSABLE, "face_too_small",
                      "The face is only %d pixels high. Send a closer or larger image.",
                      faces->detected.faces->box.height);
}

bool verify_person(const Call *call, const Extraction *faces, const PersonName *name,
                   Recognition *recognition) {
    if (!require_face(faces, call->error))
        return false;
    const Probe probe = extraction_probe(faces, 0);
    Gallery *gallery = call->gallery;
    Db *db = store_read(call->service->store, call->error);
    int64_t person = db ? store_require_member(db, gallery->id, name, &call->group) : 0;
    if (!store_end(db))
        return false;
    if (!is_comparable(probe, recognition))
        return true;
    FacedIdentification found;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok =
        faced_verify(&gallery->rule, gallery->index, &probe.face, person, &found, call->error);
    if (ok)
        disclose(call, &found, recognition);
    pthread_rwlock_unlock(&gallery->lock);
    return ok && (recognition->compared ||
                  faced_fail(call->error, FACED_CONFLICT, "no_enrolled_face",
                             "That person has no face to compare with. Enrol one first."));
}

bool compare_faces(const Call *call, Probe a, Probe b, double *score, bool *barred) {
    Gallery *gallery = call->gallery;
    double evidence = -INFINITY;
    pthread_rwlock_rdlock(&gallery->lock);
    const CachedPerson *owner = name_table_person(&gallery->names, a.person);
    *barred = b.not_live || (a.person && (!owner || cached_bar(owner)));
    bool ok = *barred || faced_compare(&gallery->rule, &a.face, &b.face, &evidence, call->error);
    pthread_rwlock_unlock(&gallery->lock);
    *score = faced_match_score(evidence);
    if (a.person)
        *score = disclosed_score(call, *score);
    return ok;
}

// Gives the largest face of a photo, and writes its features.
static bool take_largest(const Call *call, const FacedRecognizer *recognizer, FacedBytes file,
                         FacedDetectedFace *face, float *features) {
    const FacedExtractOptions options = {.max_faces = 1, .face_expected = true};
    Extraction faces = {0};
    const bool ok =
        extract(call, &faced_recognizer_info(recognizer)->recipe, file, &options, &faces) &&
        require_face(&faces, call->error) &&
        faced_recognizer_project(recognizer, faces.detected.faces->matrix, 1, features,
                                 call->error);
    if (ok) {
        *face = faces.detected.faces[0];
        face->matrix = NULL;
    }
    extraction_close(&faces);
    return ok;
}

bool compare_photos(const Call *call, const FacedBytes files[2], double false_match_rate,
                    PhotoComparison *comparison) {
    FacedError *error = call->error;
    FacedRecipe recipe = faced_default_recipe(FACED_INPUT_PHOTO);
    FacedRecognizer *recognizer = NULL;
    if (!faced_recipe_load_networks(&recipe, call->service->networks, NULL, error) ||
        !(recognizer = faced_recognizer_untrained(&recipe, error)))
        return false;
    // The rule is the one by which an empty collection would verify.
    const size_t dimensions = faced_recognizer_info(recognizer)->dimensions;
    FacedIndex *no_one = faced_index_new(dimensions, NULL, error);
    float *features = malloc(2 * dimensions * sizeof *features);
    FacedRule rule;
    bool ok = no_one && (features || faced_out_of_memory(error)) &&
              faced_recognizer_rule(recognizer, no_one, false_match_rate, &rule, error);

    FacedProbe probes[2];
    for (int i = 0; ok && i < 2; i++) {
        float *own = features + i * dimensions;
        if ((ok = take_largest(call, recognizer, files[i], &comparison->faces[i], own))) {
            probes[i] = (FacedProbe){own, comparison->faces[i].quality};
        } else {
            const FacedError cause = *error;
            faced_error_set(error, cause.kind, cause.code, "Photo \"%c\": %.380s", 'a' + i,
                            cause.message);
        }
    }
    double evidence;
    if ((ok = ok && faced_compare(&rule, &probes[0], &probes[1], &evidence, error))) {
        const bool poor =
            faced_quality_is_poor(&probes[0].quality) || faced_quality_is_poor(&probes[1].quality);
        comparison->verdict = evidence > 0 ? FACED_NAMED
                              : poor       ? FACED_LOW_QUALITY
                                           : FACED_STRANGER;
        comparison->score = faced_match_score(evidence);
        comparison->distance = faced_distance(probes[0].features, probes[1].features, dimensions);
    }
    free(features);
    faced_index_free(no_one);
    faced_recognizer_free(recognizer);
    return ok;
}
