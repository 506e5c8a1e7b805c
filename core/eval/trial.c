#include "core/eval/trial.h"

#include "core/decide/features.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 48 };

typedef struct {
    FacedIndex *index;
    float *features; // BATCH rows
    float *correct,
        *nearest; // the distances of known probes that are ranked right, and of strangers
    size_t correct_count, stranger_count;
} Bench;

double faced_thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double faced_trade_off_rate(size_t point) {
    return pow(1000, (double)point / (FACED_TRADE_OFF_POINTS - 1) - 1);
}

static bool enrol(const FacedTrial *trial, const FacedSplit *split, Bench *bench,
                  FacedError *error) {
    const FacedStack *gallery = &split->gallery;
    size_t size = faced_shape_size(gallery->shape);
    size_t dimensions = faced_shape_size(faced_model_output(trial->model));
    for (size_t i = 0; i < gallery->count; i++) {
        if (i % BATCH == 0 &&
            !faced_project_features(trial->model, trial->metric, gallery->matrices + i * size,
                                    FACED_MIN(BATCH, gallery->count - i), NULL, bench->features,
                                    error))
            return false;
        FacedFaceId face = {0};
        memcpy(face.bytes, &i, sizeof i);
        if (!faced_index_add(bench->index, face, split->people[i],
                             bench->features + i % BATCH * dimensions, error))
            return false;
    }
    return true;
}

static void record_known(FacedNeighbour best, uint32_t person, FacedMisses *misses, Bench *bench) {
    misses->probed++;
    if (best.person == person) {
        bench->correct[bench->correct_count++] = best.distance;
        return;
    }
    misses->missed++;
    misses->taken_for = (uint32_t)best.person;
}

static bool is_probe(const FacedSplit *split, size_t face) {
    return split->roles[face] != FACED_ENROLLED && split->roles[face] != FACED_UNUSED;
}

// One at a time, as requests arrive.
static bool probe(const FacedTrial *trial, const FacedSplit *split, Bench *bench, FacedResult *sums,
                  FacedError *error) {
    const FacedStack *faces = split->faces;
    double start = faced_thread_seconds();
    for (size_t i = 0; i < faces->count; i++) {
        if (!is_probe(split, i))
            continue;
        FacedNeighbour best;
        size_t found;
        if (!faced_project_features(trial->model, trial->metric,
                                    faces->matrices + i * faced_shape_size(faces->shape), 1, NULL,
                                    bench->features, error) ||
            !faced_index_search(bench->index, bench->features, 1, &best, &found, error))
            return false;
        if (split->roles[i] == FACED_KNOWN_PROBE)
            record_known(best, faces->labels[i], &sums->misses[i], bench);
        else
            bench->nearest[bench->stranger_count++] = best.distance;
    }
    sums->probe_seconds += (faced_thread_seconds() - start) / (split->known + split->strangers);
    return true;
}

static double count_under(const float *distances, size_t count, double threshold) {
    size_t under = 0;
    for (size_t i = 0; i < count; i++)
        under += distances[i] < threshold;
    return (double)under;
}

static int compare_distances(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// As a collection would. Of a face's quality, only what its X shows is known here.
static bool count_named(const FacedTrial *trial, const FacedSplit *split, Bench *bench,
                        FacedResult *sums, FacedError *error) {
    const FacedStack *faces = split->faces;
    const FacedRecipe *recipe = &faced_recognizer_info(trial->recognizer)->recipe;
    FacedRule rule;
    if (!faced_recognizer_rule(trial->recognizer, bench->index, trial->false_match_rate, &rule,
                               error))
        return false;
    size_t known = 0, strangers = 0;
    for (size_t i = 0; i < faces->count; i++) {
        if (!is_probe(split, i))
            continue;
        const float *matrix = faces->matrices + i * faced_shape_size(faces->shape);
        const FacedQuery query = {bench->features, faced_recipe_quality(recipe, matrix)};
        FacedIdentification found;
        if (!faced_recognizer_project(trial->recognizer, matrix, 1, bench->features, error) ||
            !faced_identify(&rule, bench->index, &query, 1, &found, error))
            return false;
        if (found.verdict == FACED_NAMED && split->roles[i] == FACED_KNOWN_PROBE)
            known += found.matches->nearest.person == faces->labels[i];
        else
            strangers += found.verdict == FACED_NAMED;
    }
    sums->known_named += (double)known / (double)split->known;
    sums->strangers_named += (double)strangers / (double)split->strangers;
    return true;
}

static void add_trade_off(size_t known, Bench *bench, FacedResult *sums) {
    size_t correct = bench->correct_count, strangers = bench->stranger_count;
    sums->strangers = sums->strangers ? FACED_MIN(sums->strangers, strangers) : strangers;
    qsort(bench->nearest, strangers, sizeof *bench->nearest, compare_distances);
    for (size_t point = 0; point < FACED_TRADE_OFF_POINTS; point++) {
        size_t admitted = (size_t)(faced_trade_off_rate(point) * strangers + 1e-9);
        double threshold = admitted < strangers ? bench->nearest[admitted] : INFINITY;
        sums->trade_off[point] += count_under(bench->correct, correct, threshold) / known;
    }
}

bool faced_trial_run(const FacedTrial *trial, const FacedSplit *split, FacedResult *sums,
                     FacedError *error) {
    size_t dimensions = faced_shape_size(faced_model_output(trial->model));
    float *floats = calloc(BATCH * dimensions + split->known + split->strangers, sizeof *floats);
    if (!floats)
        return faced_out_of_memory(error);
    Bench bench = {.index = faced_index_new(dimensions, NULL, error),
                   .features = floats,
                   .correct = floats + BATCH * dimensions,
                   .nearest = floats + BATCH * dimensions + split->known};
    bool ok = bench.index && enrol(trial, split, &bench, error) &&
              probe(trial, split, &bench, sums, error) &&
              (!split->strangers || count_named(trial, split, &bench, sums, error));
    if (ok && split->strangers)
        add_trade_off(split->known, &bench, sums);
    double accuracy = (double)bench.correct_count / split->known;
    sums->accuracy += accuracy;
    sums->deviation += accuracy * accuracy;
    faced_index_free(bench.index);
    free(floats);
    return ok;
}
