// Cross-validation. The faces are split many times into a gallery and probes. On each split every
// method is trained on the gallery, identifies the probes, and adds its rates to its result.
//
// With strangers, a method is trained and calibrated as a collection's would be. Without them no
// threshold is needed, so calibration is left out, and where a method nests (FACED_NESTS), one
// model serves all its smaller dims.
#include "core/eval/evaluate.h"

#include "core/base/random.h"
#include "core/decide/features.h"
#include "core/recognizer/basis.h"
#include "core/recognizer/recognizer.h"
#include "core/subspace/methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 48 };

typedef enum { ENROLLED, KNOWN_PROBE, STRANGER_PROBE, UNUSED } Role;

typedef struct {
    bool stranger;
    size_t enrolled;
    uint32_t label; // in the gallery
} Person;

// An evaluation, at one of its splits. The arrays have room for any split.
typedef struct {
    const FacedRecipe *recipe;
    const FacedStack *faces;
    const FacedProtocol *protocol;
    size_t split, known, strangers; // its number, and how many probes it has of each kind
    Role *roles;                    // of each face
    Person *people;
    size_t *order;      // for shuffling
    FacedStack gallery; // a copy of the enrolled faces, in the next two arrays
    float *matrices;
    uint32_t *labels;
    int64_t *face_labels; // of the same faces, as `faces` numbers their people
    float *right_distances, *stranger_distances; // to the nearest enrolled face
    // The last model that was trained without calibration, for others to nest in.
    FacedModel *model;
    const FacedTrainOptions *model_options;
    double model_seconds;
} Run;

// The processor time of the calling thread, which other work on the machine does not disturb.
static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static size_t count_splits(const FacedProtocol *protocol) {
    return (size_t)protocol->repeats * (protocol->enrolled ? 1 : protocol->folds);
}

double faced_trade_off_rate(size_t point) {
    return pow(1000, (double)point / (FACED_TRADE_OFF_POINTS - 1) - 1);
}

// Fills run->order with a permutation that depends only on the seed and `stream`.
static void shuffle(Run *run, uint64_t stream, size_t count) {
    FacedRandom mixer = {run->protocol->seed};
    mixer.state = faced_random_next(&mixer) + stream;
    faced_random_permutation(&(FacedRandom){faced_random_next(&mixer)}, run->order, count);
}

// Gives each face its role, and copies the gallery. Folds are not stratified, as in the LICA paper,
// so a probe may find its person absent from the gallery. It then counts as a stranger.
static bool make_split(Run *run, FacedError *error) {
    const FacedProtocol *protocol = run->protocol;
    const FacedStack *faces = run->faces;
    memset(run->people, 0, faces->people * sizeof *run->people);
    // At least one person is a stranger, if any are asked for, and at least one is not.
    size_t strangers =
        FACED_MAX((size_t)lround(protocol->strangers * faces->people), protocol->strangers > 0);
    shuffle(run, 2 * run->split + 1, faces->people);
    for (size_t i = 0; i < FACED_MIN(strangers, faces->people - 1); i++)
        run->people[run->order[i]].stranger = true;

    // The folds of one repeat share a shuffle.
    size_t folds = protocol->enrolled ? 1 : protocol->folds;
    shuffle(run, 2 * (run->split / folds), faces->count);
    for (size_t i = 0; i < faces->count; i++) {
        Person *person = &run->people[faces->labels[run->order[i]]];
        bool enrol =
            !person->stranger && (protocol->enrolled ? person->enrolled < (size_t)protocol->enrolled
                                                     : i % folds != run->split % folds);
        person->enrolled += enrol;
        run->roles[run->order[i]] = enrol ? ENROLLED : KNOWN_PROBE;
    }

    FacedStack *gallery = &run->gallery;
    *gallery = (FacedStack){faces->shape, .matrices = run->matrices, .labels = run->labels};
    for (size_t i = 0; i < faces->people; i++)
        if (run->people[i].enrolled)
            run->people[i].label = gallery->people++;
    size_t size = faced_shape_size(faces->shape);
    run->known = run->strangers = 0;
    for (size_t i = 0; i < faces->count; i++) {
        const Person *person = &run->people[faces->labels[i]];
        if (!person->enrolled)
            run->roles[i] = protocol->strangers > 0 ? STRANGER_PROBE : UNUSED;
        run->known += run->roles[i] == KNOWN_PROBE;
        run->strangers += run->roles[i] == STRANGER_PROBE;
        if (run->roles[i] != ENROLLED)
            continue;
        memcpy(run->matrices + gallery->count * size, faced_stack_matrix(faces, i),
               size * sizeof(float));
        run->face_labels[gallery->count] = faces->labels[i];
        run->labels[gallery->count++] = person->label;
    }
    return run->known ||
           faced_fail(error, FACED_UNUSABLE, "too_few_faces",
                      "Split %zu of these %zu faces of %zu people leaves no probe of an "
                      "enrolled person. Add more faces of each, or enrol fewer of them.",
                      run->split + 1, faces->count, faces->people);
}

// One trained model on the split. A failure is written to the result's error.
typedef struct {
    const FacedModel *model;
    const FacedRecognizer *recognizer; // gives the threshold; NULL without calibration
    FacedResult *result;
    FacedIndex *index;
    float *features; // room for BATCH faces
} Trial;

static bool enrol(const Run *run, const Trial *trial) {
    const FacedStack *gallery = &run->gallery;
    FacedError *error = &trial->result->error;
    size_t dimensions = faced_shape_size(faced_model_output(trial->model));
    for (size_t i = 0; i < gallery->count; i++) {
        if (i % BATCH == 0 && !faced_project_features(trial->model, run->recipe->metric,
                                                      faced_stack_matrix(gallery, i),
                                                      FACED_MIN(BATCH, gallery->count - i), NULL,
                                                      trial->features, error))
            return false;
        FacedFaceId face = {0};
        memcpy(face.bytes, &i, sizeof i);
        if (!faced_index_add(trial->index, face, run->face_labels[i],
                             trial->features + i % BATCH * dimensions, error))
            return false;
    }
    return true;
}

static int compare_distances(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// Finds each probe's nearest face, one at a time as requests would, for accuracy and the trade-off.
static bool rank_probes(const Run *run, const Trial *trial) {
    const FacedStack *faces = run->faces;
    FacedResult *result = trial->result;
    size_t right = 0, strangers = 0;
    double start = thread_seconds();
    for (size_t i = 0; i < faces->count; i++) {
        if (run->roles[i] == ENROLLED || run->roles[i] == UNUSED)
            continue;
        FacedNeighbour best;
        size_t found;
        if (!faced_project_features(trial->model, run->recipe->metric, faced_stack_matrix(faces, i),
                                    1, NULL, trial->features, &result->error) ||
            !faced_index_search(trial->index, trial->features, 1, &best, &found, &result->error))
            return false;
        result->misses[i].probed += run->roles[i] == KNOWN_PROBE;
        if (run->roles[i] == STRANGER_PROBE) {
            run->stranger_distances[strangers++] = best.distance;
        } else if (best.person == faces->labels[i]) {
            run->right_distances[right++] = best.distance;
        } else {
            result->misses[i].missed++;
            result->misses[i].taken_for = (uint32_t)best.person;
        }
    }
    result->probe_seconds += (thread_seconds() - start) / (run->known + strangers);
    double accuracy = (double)right / run->known;
    result->accuracy += accuracy;
    result->deviation += accuracy * accuracy; // average() turns these squares into the deviation
    if (!strangers)
        return true;

    result->strangers = result->strangers ? FACED_MIN(result->strangers, strangers) : strangers;
    qsort(run->stranger_distances, strangers, sizeof(float), compare_distances);
    for (size_t point = 0; point < FACED_TRADE_OFF_POINTS; point++) {
        size_t admitted = (size_t)(faced_trade_off_rate(point) * strangers + 1e-9), named = 0;
        double threshold = admitted < strangers ? run->stranger_distances[admitted] : INFINITY;
        for (size_t i = 0; i < right; i++)
            named += run->right_distances[i] < threshold;
        result->trade_off[point] += (double)named / run->known;
    }
    return true;
}

// Counts the probes that a collection would name. Of a face's quality, only what its matrix shows
// is known here.
static bool count_named(const Run *run, const Trial *trial) {
    const FacedStack *faces = run->faces;
    FacedError *error = &trial->result->error;
    FacedRule rule;
    if (!faced_recognizer_rule(trial->recognizer, trial->index, run->protocol->false_match_rate,
                               &rule, error))
        return false;
    size_t known = 0, strangers = 0;
    for (size_t i = 0; i < faces->count; i++) {
        if (run->roles[i] == ENROLLED)
            continue;
        const float *matrix = faced_stack_matrix(faces, i);
        const FacedProbe query = {trial->features, faced_recipe_quality(run->recipe, matrix)};
        FacedIdentification found;
        if (!faced_recognizer_project(trial->recognizer, matrix, 1, trial->features, error) ||
            !faced_identify(&rule, trial->index, &query, 1, &found, error))
            return false;
        if (found.verdict == FACED_NAMED && run->roles[i] == KNOWN_PROBE)
            known += found.matches->nearest.person == faces->labels[i];
        else
            strangers += found.verdict == FACED_NAMED;
    }
    trial->result->known_named += (double)known / (double)run->known;
    trial->result->strangers_named += (double)strangers / (double)run->strangers;
    return true;
}

// Draws the first patterns on Y's diagonal. An input of one row or column makes no picture.
static bool draw_bases(const FacedModel *model, FacedResult *result) {
    const FacedSides *sides = &faced_model_parts(model)->sides;
    FacedShape input = faced_model_input(model), output = sides->output;
    int count = FACED_MAX(sides->left ? output.rows : 0, sides->right ? output.columns : 0);
    bool ok = true;
    for (int i = 0; ok && i < FACED_MIN(count, FACED_BASES) && input.rows > 1 && input.columns > 1;
         i++)
        ok = faced_draw_basis(model, i % output.rows * output.columns + i % output.columns,
                              &result->bases[i], &result->error);
    return ok;
}

static bool measure(const Run *run, const FacedModel *model, const FacedRecognizer *recognizer,
                    const char *method, FacedResult *result) {
    if (run->split == 0) {
        memcpy(result->method, method, sizeof result->method);
        result->output = faced_model_output(model);
        if (!draw_bases(model, result))
            return false;
    }
    size_t dimensions = faced_shape_size(faced_model_output(model));
    Trial trial = {model, recognizer, result, faced_index_new(dimensions, NULL, &result->error),
                   calloc(BATCH * dimensions, sizeof(float))};
    bool ok = trial.index && (trial.features || faced_out_of_memory(&result->error));
    ok = ok && enrol(run, &trial) && rank_probes(run, &trial) &&
         (!run->strangers || count_named(run, &trial));
    faced_index_free(trial.index);
    free(trial.features);
    return ok;
}

static bool read_gallery(void *context, size_t position, float *matrix, bool *gone,
                         FacedError *error) {
    (void)error;
    const FacedStack *gallery = context;
    memcpy(matrix, faced_stack_matrix(gallery, position),
           faced_shape_size(gallery->shape) * sizeof *matrix);
    *gone = false;
    return true;
}

static bool try_calibrated(Run *run, FacedResult *result) {
    FacedTrainingSet set = {run->gallery.count, run->face_labels, read_gallery, &run->gallery,
                            NULL};
    double start = thread_seconds();
    FacedRecognizer *recognizer =
        faced_recognizer_train(run->recipe, &result->options, &set, NULL, &result->error);
    if (!recognizer)
        return false;
    result->train_seconds += thread_seconds() - start;
    const FacedRecognizerInfo *info = faced_recognizer_info(recognizer);
    bool ok = measure(run, info->model, recognizer, info->options.method, result);
    faced_recognizer_free(recognizer);
    return ok;
}

static bool nests_in(const FacedTrainOptions *small, const FacedTrainOptions *large) {
    return !strcmp(small->method, large->method) &&
           faced_method_find(small->method)->traits & FACED_NESTS && !small->whiten &&
           !large->whiten && small->ridge == large->ridge && small->pca_dims == large->pca_dims &&
           small->dims[0] > 0 && small->dims[0] <= large->dims[0] &&
           small->dims[1] <= large->dims[1];
}

// The model of the top left corner of another's features.
static FacedModel *corner_of(const FacedModel *model, const FacedTrainOptions *options,
                             FacedError *error) {
    FacedParts parts = *faced_model_parts(model);
    FacedShape corner =
        faced_method_output(faced_method_find(options->method), options->dims, parts.input);
    float *offset = malloc(faced_shape_size(corner) * sizeof *offset);
    if (!offset) {
        (void)faced_out_of_memory(error);
        return NULL;
    }
    for (int row = 0; row < corner.rows; row++)
        memcpy(offset + row * corner.columns, parts.offset + row * parts.sides.output.columns,
               corner.columns * sizeof *offset);
    parts.offset = offset;
    parts.sides.output = corner;
    FacedModel *smaller = faced_model_assemble(&parts, NULL, error);
    free(offset);
    return smaller;
}

static bool try_uncalibrated(Run *run, FacedResult *result) {
    const FacedTrainOptions *options = &result->options;
    FacedModel *corner = NULL, *model;
    if (run->model && nests_in(options, run->model_options)) {
        model = corner = corner_of(run->model, options, &result->error);
    } else {
        faced_model_free(run->model);
        double start = thread_seconds();
        model = run->model = faced_model_train(&run->gallery, options, NULL, &result->error);
        run->model_seconds = thread_seconds() - start;
        run->model_options = options;
    }
    result->train_seconds += run->model_seconds;
    bool ok = model && measure(run, model, NULL, options->method, result);
    faced_model_free(corner);
    return ok;
}

// False only for a failure that is not the method's own.
static bool try_method(Run *run, FacedResult *result, FacedError *error) {
    if (result->failed)
        return true;
    bool calibrated = run->protocol->strangers > 0 || !result->options.method[0];
    result->failed = !(calibrated ? try_calibrated(run, result) : try_uncalibrated(run, result));
    FacedErrorKind kind = result->error.kind;
    if (!result->failed || kind == FACED_UNUSABLE || kind == FACED_INVALID ||
        kind == FACED_TOO_LARGE)
        return true;
    *error = result->error;
    return false;
}

// Turns the sums over the splits into means.
static void average(FacedResult *result, double splits) {
    double open_splits = result->strangers ? splits : NAN;
    double squares = result->deviation - result->accuracy * result->accuracy / splits;
    result->deviation = splits > 1 ? sqrt(fmax(squares, 0) / (splits - 1)) : NAN;
    result->accuracy /= splits;
    result->train_seconds /= splits;
    result->probe_seconds /= splits;
    result->known_named /= open_splits;
    result->strangers_named /= open_splits;
    for (size_t point = 0; point < FACED_TRADE_OFF_POINTS; point++)
        result->trade_off[point] /= open_splits;
}

bool faced_evaluate(const FacedRecipe *recipe, const FacedStack *faces,
                    const FacedProtocol *protocol, FacedResult *results, size_t count,
                    const FacedProgress *progress, FacedError *error) {
    if (faces->people < 2)
        return faced_fail(error, FACED_UNUSABLE, "too_few_people",
                          "Evaluation needs the faces of at least 2 people, and has %zu.",
                          faces->people);
    for (size_t i = 0; i < count; i++) {
        results[i].misses = calloc(faces->count, sizeof *results[i].misses);
        if (!results[i].misses)
            return faced_out_of_memory(error);
    }
    Run run = {.recipe = recipe, .faces = faces, .protocol = protocol};
    void *arrays[] = {
        run.roles = calloc(faces->count, sizeof *run.roles),
        run.people = calloc(faces->people, sizeof *run.people),
        run.order = calloc(faces->count, sizeof *run.order),
        run.matrices = malloc(faces->count * faced_shape_size(faces->shape) * sizeof(float)),
        run.labels = calloc(faces->count, sizeof *run.labels),
        run.face_labels = calloc(faces->count, sizeof *run.face_labels),
        run.right_distances = calloc(faces->count, sizeof(float)),
        run.stranger_distances = calloc(faces->count, sizeof(float)),
    };
    bool ok = true;
    for (size_t i = 0; ok && i < FACED_COUNT(arrays); i++)
        ok = arrays[i] || faced_out_of_memory(error);
    size_t splits = count_splits(protocol);
    for (; ok && run.split < splits; run.split++) {
        ok = make_split(&run, error);
        // Backwards, since lists of dims usually rise, and small models nest in large ones.
        for (size_t i = 1; ok && i <= count; i++)
            ok = try_method(&run, &results[count - i], error) &&
                 faced_progress_report(progress, (run.split * count + i) / (double)(splits * count),
                                       error);
        faced_model_free(run.model);
        run.model = NULL;
    }
    for (size_t i = 0; i < FACED_COUNT(arrays); i++)
        free(arrays[i]);
    for (size_t i = 0; i < count; i++)
        average(&results[i], (double)splits);
    return ok;
}

void faced_result_free(FacedResult *result) {
    free(result->misses);
    for (size_t i = 0; i < FACED_BASES; i++)
        faced_buffer_free(&result->bases[i]);
    *result = (FacedResult){0};
}
