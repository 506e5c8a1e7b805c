// Cross-validation of two choices of method and descriptor on a sample of a collection's faces.
//
// Each of five rounds holds out a fifth of the people as strangers, and about a fifth of the other
// people's faces as known probes. It trains on the rest, enrols it, and identifies the probes as
// the collection would. Both choices see the same faces in the same roles.
//
// faced_evaluate() does not serve here: its training cannot be stopped, and its random splits may
// leave a small collection without a known probe.
#include "server/jobs/preview.h"

#include "core/base/random.h"
#include "server/jobs/training.h"
#include "server/store/faces.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 5,
    MAX_SAMPLE_FACES = 400,
    MAX_SAMPLE_BYTES = 64 << 20, // of one choice's matrices
    MAX_FACES_EACH = 8,
};

typedef struct {
    uint64_t lot; // a hash of the person, which puts people in a repeatable random order
    int64_t id;
} ListedFace;

typedef struct {
    int64_t id;
    size_t person;      // numbered from 0 within the sample
    size_t rank, count; // it is the person's face `rank` of `count`
} SampledFace;

typedef struct {
    SampledFace faces[MAX_SAMPLE_FACES];
    size_t count, people;
    bool whole; // no face of the collection was left out
    double false_match_rate;
} Sample;

typedef struct {
    FacedRecipe recipe;
    const FacedTrainOptions *options; // NULL for model 0, which is not trained
    size_t size;                      // of one matrix
    float *matrices;                  // of the sample's faces
} Choice;

typedef enum { ENROLLED, KNOWN_PROBE, STRANGER_PROBE } Part;

// The faces that one round trains on and enrols.
typedef struct {
    const Choice *choice;
    size_t count, positions[MAX_SAMPLE_FACES];
    int64_t people[MAX_SAMPLE_FACES];
} Enrolled;

// The probes so far, by their Part.
typedef struct {
    size_t probed[3], named[3];
} Tally;

static int by_lot(const void *first, const void *second) {
    const ListedFace *a = first, *b = second;
    if (a->lot != b->lot)
        return a->lot < b->lot ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

// Takes people in random order. Those with several faces go first, since only they can be probed.
static bool draw_sample(const FacedBuffer *faces, const FacedBuffer *people, size_t most,
                        Sample *sample, FacedError *error) {
    const size_t total = faces->size / sizeof(int64_t);
    ListedFace *listed = malloc((total + 1) * sizeof *listed);
    if (!listed)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < total; i++) {
        FacedRandom hash = {((const int64_t *)people->data)[i]};
        listed[i] = (ListedFace){faced_random_next(&hash), ((const int64_t *)faces->data)[i]};
    }
    qsort(listed, total, sizeof *listed, by_lot);
    for (int several = 1; several >= 0; several--) {
        for (size_t first = 0, end = 0; first < total; first = end) {
            while (end < total && listed[end].lot == listed[first].lot)
                end++;
            size_t count = FACED_MIN(end - first, MAX_FACES_EACH);
            if ((count > 1) != several || sample->count + count > most)
                continue;
            for (size_t rank = 0; rank < count; rank++)
                sample->faces[sample->count++] =
                    (SampledFace){listed[first + rank].id, sample->people, rank, count};
            sample->people++;
        }
    }
    sample->whole = sample->count == total;
    free(listed);
    return true;
}

// Describes each face under each choice, and drops those that have been deleted since the list.
static bool describe_sample(Store *store, Sample *sample, Choice *choices, size_t choice_count,
                            const FacedProgress *progress, FacedError *error) {
    for (Choice *choice = choices; choice < choices + choice_count; choice++)
        if (!(choice->matrices = malloc((sample->count + 1) * choice->size * sizeof(float))))
            return faced_out_of_memory(error);
    FacedSample stored = {0};
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < sample->count; i++) {
        Db *db = faced_progress_report(progress, 0, error) ? store_read(store, error) : NULL;
        bool found = db && store_sample(db, sample->faces[i].id, &stored);
        ok = store_end(db);
        if (!found)
            continue;
        for (Choice *choice = choices; ok && choice < choices + choice_count; choice++)
            ok = faced_sample_describe(&choice->recipe, &stored,
                                       choice->matrices + kept * choice->size, error);
        sample->faces[kept++] = sample->faces[i];
    }
    faced_sample_free(&stored);
    sample->count = kept;
    return ok;
}

// The round after the last holds nothing out.
static Part part_of(const Sample *sample, size_t position, size_t round) {
    const SampledFace *face = &sample->faces[position];
    if (round == ROUNDS)
        return ENROLLED;
    if (sample->people >= ROUNDS && face->person % ROUNDS == round)
        return STRANGER_PROBE;
    bool probed = face->count > 1 && face->rank % ROUNDS == round % face->count;
    return probed ? KNOWN_PROBE : ENROLLED;
}

static bool read_enrolled(void *context, size_t position, float *matrix, bool *gone,
                          FacedError *error) {
    (void)error;
    const Enrolled *enrolled = context;
    const Choice *choice = enrolled->choice;
    memcpy(matrix, choice->matrices + enrolled->positions[position] * choice->size,
           choice->size * sizeof *matrix);
    *gone = false;
    return true;
}

static bool run_round(const Sample *sample, const Choice *choice, size_t round,
                      const FacedProgress *progress, Tally *tally, FacedError *error) {
    Enrolled enrolled = {.choice = choice};
    for (size_t i = 0; i < sample->count; i++)
        if (part_of(sample, i, round) == ENROLLED) {
            enrolled.positions[enrolled.count] = i;
            enrolled.people[enrolled.count++] = (int64_t)sample->faces[i].person + 1;
        }
    FacedTrainingSet set = {enrolled.count, enrolled.people, read_enrolled, &enrolled, NULL};
    FacedRecognizer *recognizer =
        choice->options
            ? faced_recognizer_train(&choice->recipe, choice->options, &set, progress, error)
            : faced_recognizer_untrained(&choice->recipe, error);
    if (!recognizer)
        return false;

    size_t dimensions = faced_recognizer_info(recognizer)->dimensions;
    float *features = malloc((sample->count + 1) * dimensions * sizeof *features);
    FacedIndex *index = faced_index_new(dimensions, NULL, error);
    bool ok = index && (features || faced_out_of_memory(error));
    ok = ok &&
         faced_recognizer_project(recognizer, choice->matrices, sample->count, features, error);
    for (size_t i = 0; ok && i < enrolled.count; i++) {
        FacedFaceId id = {0};
        memcpy(id.bytes, &i, sizeof i);
        ok = faced_index_add(index, id, enrolled.people[i],
                             features + enrolled.positions[i] * dimensions, error);
    }

    FacedRule rule;
    ok = ok && faced_recognizer_rule(recognizer, index, sample->false_match_rate, &rule, error);
    for (size_t i = 0; ok && i < sample->count; i++) {
        Part part = part_of(sample, i, round);
        if (part == ENROLLED)
            continue;
        FacedProbe query = {
            features + i * dimensions,
            faced_recipe_quality(&choice->recipe, choice->matrices + i * choice->size)};
        FacedIdentification found;
        ok = faced_identify(&rule, index, &query, 1, &found, error);
        tally->probed[part]++;
        if (ok && found.verdict == FACED_NAMED)
            tally->named[part] +=
                part == STRANGER_PROBE ||
                found.matches->nearest.person == (int64_t)sample->faces[i].person + 1;
    }
    faced_index_free(index);
    free(features);
    faced_recognizer_free(recognizer);
    return ok;
}

static double share_named(const Tally *tally, Part part) {
    return tally->probed[part] ? (double)tally->named[part] / (double)tally->probed[part] : NAN;
}

static bool measure(const Sample *sample, const Choice *choice, const FacedProgress *progress,
                    PreviewRates *rates, FacedError *error) {
    Tally tally = {0};
    for (size_t round = 0; round < ROUNDS; round++)
        if (!run_round(sample, choice, round, progress, &tally, error))
            return false;
    *rates = (PreviewRates){share_named(&tally, KNOWN_PROBE), share_named(&tally, STRANGER_PROBE)};
    return true;
}

// A round has fewer faces than the collection, so its failure need not be that of training.
static bool explain_failure(const Sample *sample, const Choice *choice,
                            const FacedProgress *progress, FacedError *error) {
    FacedError cause = *error;
    if (cause.kind != FACED_UNUSABLE ||
        (sample->whole && !run_round(sample, choice, ROUNDS, progress, &(Tally){0}, error)))
        return false;
    return faced_fail(error, FACED_UNUSABLE, "too_few_faces",
                      "A preview learns from only a part of %zu faces, which is too few for this "
                      "choice. Ask for fewer dimensions, or train without a preview. %.230s",
                      sample->count, cause.message);
}

bool preview_run(Cache *cache, const PreviewOrder *order, const FacedProgress *progress,
                 FacedError *error) {
    Gallery *gallery = cache_gallery_by_id(cache, order->collection, error);
    if (!gallery)
        return false;
    const GalleryStatus status = gallery_status(gallery);
    bool untrained = status.fixed && !status.trained_faces;
    Choice choices[2] = {{.recipe = order->recipe, .options = &order->options},
                         {.recipe = gallery->recipe,
                          .options = untrained ? NULL : &status.record.model.spec.options}};
    gallery_release(gallery);
    size_t choice_count = status.fault.code ? 1 : 2, most = MAX_SAMPLE_FACES;
    for (size_t i = 0; i < choice_count; i++) {
        choices[i].size = faced_shape_size(faced_recipe_shape(&choices[i].recipe));
        most = FACED_MIN(most, MAX_SAMPLE_BYTES / (choices[i].size * sizeof(float)));
    }

    Sample sample = {.false_match_rate = status.record.policy.false_match_rate};
    Store *store = cache_store(cache);
    FacedBuffer faces = {0}, people = {0};
    bool ok = training_list_faces(store, order->collection, progress, &faces, &people, error) &&
              draw_sample(&faces, &people, most, &sample, error);
    faced_buffer_free(&faces);
    faced_buffer_free(&people);
    ok = ok && describe_sample(store, &sample, choices, choice_count, progress, error);
    if (ok && (sample.count < 2 || sample.faces[0].count < 2))
        ok = faced_fail(error, FACED_UNUSABLE, "too_few_faces",
                        "A preview needs people with at least two faces, one to enrol and one to "
                        "try. Enrol a second face of several people.");

    Preview *preview = order->result;
    *preview = (Preview){.faces = sample.count, .people = sample.people};
    if (ok && !measure(&sample, &choices[0], progress, &preview->proposed, error))
        ok = explain_failure(&sample, &choices[0], progress, error);
    if (ok && choice_count == 2) {
        preview->has_serving = measure(&sample, &choices[1], progress, &preview->serving, error);
        ok = preview->has_serving || error->kind == FACED_UNUSABLE || error->kind == FACED_INVALID;
    }
    free(choices[0].matrices);
    free(choices[1].matrices);
    return ok;
}
