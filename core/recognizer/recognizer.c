// Makes a recognizer in one of three ways: as model 0, by training, or from its stored encoding.
// Training reads a subset of the gallery, fits a projection to it, and calibrates that.
#include "core/recognizer/recognizer.h"

#include "core/recognizer/defaults.h"
#include "core/recognizer/subset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SUBSET_BYTES = 128 << 20,
    DEFAULT_FACES = 8192, // more no longer improve the default projection
    DEFAULT_REPEATS = 8,  // faces beyond each person's first, from which it beats the fixed one
};
// Where reading and fitting end, as fractions of a training run.
static const double READ = 0.3, FITTED = 0.75;

struct FacedRecognizer {
    FacedRecognizerInfo info;
    FacedModel *model;
    FacedThresholdInput known; // about its impostors
};

// Model 0 without its projection.
static FacedRecognizer draft_for(const FacedRecipe *recipe) {
    return (FacedRecognizer){.info = {.recipe = *recipe, .options = faced_train_options()},
                             .known.prior = faced_prior(recipe)};
}

// Fills in what follows from the model and the options, and moves the draft to the heap. If it is
// not `ok`, which `error` already explains, or memory runs out, the model is freed.
static FacedRecognizer *finish(FacedRecognizer draft, bool ok, FacedError *error) {
    FacedRecognizer *recognizer = ok ? malloc(sizeof *recognizer) : NULL;
    if (!recognizer) {
        if (ok)
            (void)faced_out_of_memory(error);
        faced_model_free(draft.model);
        return NULL;
    }
    FacedRecognizerInfo *info = &draft.info;
    info->model = draft.model;
    info->dimensions = draft.known.dimensions = faced_shape_size(faced_model_output(draft.model));
    info->fixed = draft.known.fixed = !info->options.method[0];
    draft.known.faces = info->faces;
    *recognizer = draft;
    return recognizer;
}

FacedRecognizer *faced_recognizer_untrained(const FacedRecipe *recipe, FacedError *error) {
    FacedRecognizer draft = draft_for(recipe);
    draft.model = faced_fixed_model(recipe, error);
    return finish(draft, draft.model, error);
}

void faced_recognizer_free(FacedRecognizer *recognizer) {
    if (recognizer)
        faced_model_free(recognizer->model);
    free(recognizer);
}

const FacedRecognizerInfo *faced_recognizer_info(const FacedRecognizer *recognizer) {
    return &recognizer->info;
}

bool faced_recognizer_project(const FacedRecognizer *recognizer, const float *matrices,
                              size_t count, float *features, FacedError *error) {
    return faced_project_features(recognizer->model, recognizer->info.recipe.metric, matrices,
                                  count, NULL, features, error);
}

bool faced_recognizer_rule(const FacedRecognizer *recognizer, const FacedIndex *gallery,
                           double false_match_rate, FacedRule *rule, FacedError *error) {
    const FacedRecognizerInfo *info = &recognizer->info;
    const bool of_network = info->recipe.descriptor == FACED_DESCRIPTOR_NETWORK;
    // They describe the network's own output, not a trained projection of it.
    const FacedStatistics *statistics =
        of_network && info->fixed ? faced_embedder_statistics(info->recipe.embedder) : NULL;
    if (statistics) {
        *rule = faced_statistical_rule(statistics, info->dimensions, faced_index_people(gallery),
                                       false_match_rate);
        return true;
    }
    *rule = (FacedRule){.false_match_rate = false_match_rate,
                        .dimensions = info->dimensions,
                        .of_network = of_network};
    return faced_thresholds(&recognizer->known, gallery, false_match_rate, &rule->thresholds,
                            &rule->basis, error);
}

static bool fit_and_calibrate(FacedRecognizer *draft, const FacedStack *stack, bool by_default,
                              const FacedProgress *progress, FacedError *error) {
    const FacedTrainOptions *options = &draft->info.options;
    FacedStage stage;
    draft->model =
        options->method[0]
            ? faced_model_train(stack, options, faced_stage(&stage, progress, READ, FITTED), error)
            : faced_fixed_model(&draft->info.recipe, error);
    FacedCalibrationInput input = {.stack = stack,
                                   .model = draft->model,
                                   .options = options,
                                   .recipe = &draft->info.recipe,
                                   .usual_slope = by_default ? draft->known.prior.usual_slope : 0,
                                   .thorough = by_default,
                                   .pool = faced_progress_pool(progress)};
    return draft->model && faced_calibrate(&input, faced_stage(&stage, progress, FITTED, 1),
                                           &draft->known.calibration, error);
}

// The default method serves only where it can be both trained and calibrated. Otherwise the fixed
// projection stays, and is calibrated on the gallery.
static bool fit_default(FacedRecognizer *draft, const FacedStack *stack,
                        const FacedProgress *progress, FacedError *error) {
    if (draft->info.options.method[0] && stack->people >= FACED_CALIBRATION_PEOPLE &&
        stack->count - stack->people >= DEFAULT_REPEATS) {
        bool ok = fit_and_calibrate(draft, stack, true, progress, error);
        if (ok ? draft->known.calibration.impostors.levels : error->kind != FACED_UNUSABLE)
            return ok;
        faced_model_free(draft->model);
    }
    draft->info.options = faced_train_options();
    return fit_and_calibrate(draft, stack, true, progress, error);
}

// Fills `set->features`, where it is asked for and every face is at hand.
static bool hand_over_features(const FacedRecognizer *draft, const FacedSubset *subset,
                               const FacedTrainingSet *set, FacedPool *pool, FacedError *error) {
    if (!set->features || !draft->info.options.method[0] || !subset->whole)
        return true;
    const size_t size = faced_shape_size(faced_model_output(draft->model)) * sizeof(float);
    uint8_t *shuffled = malloc(subset->stack.count * size);
    set->features->size = 0;
    bool ok = (shuffled || faced_out_of_memory(error)) &&
              faced_buffer_reserve(set->features, set->count * size, error) &&
              faced_project_features(draft->model, draft->info.recipe.metric, subset->matrices,
                                     subset->stack.count, pool, (float *)shuffled, error);
    if (ok) {
        set->features->size = set->count * size;
        memset(set->features->data, 0, set->features->size);
        for (size_t i = 0; i < subset->stack.count; i++)
            memcpy(set->features->data + subset->positions[i] * size, shuffled + i * size, size);
    }
    free(shuffled);
    return ok;
}

FacedRecognizer *faced_recognizer_train(const FacedRecipe *recipe, const FacedTrainOptions *options,
                                        const FacedTrainingSet *set, const FacedProgress *progress,
                                        FacedError *error) {
    const FacedShape shape = faced_recipe_shape(recipe);
    const bool by_default = !options->method[0];
    if (!by_default && !faced_train_options_check(options, shape, error))
        return NULL;
    FacedRecognizer draft = draft_for(recipe);
    draft.info.options = by_default ? faced_default_options(recipe) : *options;
    for (size_t i = 0; i < set->count; i++)
        draft.known.last_person = FACED_MAX(draft.known.last_person, set->people[i]);

    // A fixed projection needs faces only to be calibrated, and none if its prior always serves.
    size_t most = MAX_SUBSET_BYTES / (faced_shape_size(shape) * sizeof(float) + sizeof(uint32_t));
    if (!draft.info.options.method[0])
        most = FACED_MIN(most,
                         draft.known.prior.enough_people == SIZE_MAX ? 0 : FACED_MAX_SAMPLE_PEOPLE);
    else if (by_default)
        most = FACED_MIN(most, DEFAULT_FACES);
    FacedSubset subset;
    FacedStage stage;
    if (!faced_subset_read(set, shape, most, options->seed, faced_stage(&stage, progress, 0, READ),
                           &subset, error))
        return NULL;
    draft.info.faces = subset.stack.count;
    draft.info.people = subset.stack.people;

    bool ok = by_default ? fit_default(&draft, &subset.stack, progress, error)
                         : fit_and_calibrate(&draft, &subset.stack, false, progress, error);
    ok = ok && faced_progress_report(progress, 1, error) &&
         hand_over_features(&draft, &subset, set, faced_progress_pool(progress), error);
    faced_subset_free(&subset);
    return finish(draft, ok, error);
}

// A stored recognizer is this version, the fields below in little-endian order, and then its model.
// The version goes up when the fields change, or what a descriptor computes.
static const uint32_t VERSION = 1;

enum { FIELD_COUNT = 21 };

typedef struct {
    void *value;
    size_t size;
} Field;

#define FIELD(member)                                                                              \
    { &(member), sizeof(member) }

static void list_fields(FacedRecognizer *recognizer, Field list[FIELD_COUNT]) {
    FacedTrainOptions *options = &recognizer->info.options;
    FacedCalibration *calibration = &recognizer->known.calibration;
    FacedImpostors *impostors = &calibration->impostors;
    const Field fields[] = {
        FIELD(options->method),
        FIELD(options->dims),
        FIELD(options->pca_dims),
        FIELD(options->iterations),
        FIELD(options->ridge),
        FIELD(options->whiten),
        FIELD(options->alpha),
        FIELD(options->pca),
        FIELD(options->unmixing),
        FIELD(options->seed),
        FIELD(recognizer->info.faces),
        FIELD(recognizer->info.people),
        FIELD(recognizer->known.last_person),
        FIELD(impostors->levels),
        FIELD(impostors->distances),
        FIELD(impostors->slope),
        FIELD(impostors->observations),
        FIELD(impostors->overlap),
        FIELD(impostors->people),
        FIELD(impostors->comparisons),
        FIELD(calibration->unseen_scale),
    };
    _Static_assert(FACED_COUNT(fields) == FIELD_COUNT, "FIELD_COUNT counts the fields");
    memcpy(list, fields, sizeof fields);
}

bool faced_recognizer_save(const FacedRecognizer *recognizer, FacedBuffer *encoded,
                           FacedError *error) {
    FacedRecognizer copy = *recognizer;
    Field fields[FIELD_COUNT];
    list_fields(&copy, fields);
    bool ok = faced_buffer_append(encoded, &VERSION, sizeof VERSION, error);
    for (size_t i = 0; ok && i < FIELD_COUNT; i++)
        ok = faced_buffer_append(encoded, fields[i].value, fields[i].size, error);
    return ok && faced_model_save(recognizer->model, encoded, error);
}

static bool is_measure(float value) {
    return isfinite(value) && value >= 0;
}

static bool is_flag(const bool *stored) {
    return *(const uint8_t *)stored <= 1;
}

static bool is_sound(const FacedRecognizer *draft) {
    const FacedTrainOptions *options = &draft->info.options;
    const FacedCalibration *calibration = &draft->known.calibration;
    const FacedImpostors *impostors = &calibration->impostors;
    bool sound = memchr(options->method, 0, sizeof options->method) && is_flag(&options->whiten) &&
                 is_flag(&options->pca) && options->unmixing <= FACED_UNMIXING_FCLS &&
                 impostors->levels >= 0 && impostors->levels <= FACED_IMPOSTOR_LEVELS &&
                 is_measure(impostors->slope) && is_measure(impostors->observations) &&
                 is_measure(impostors->overlap) && is_measure(calibration->unseen_scale);
    for (size_t i = 0; i < FACED_IMPOSTOR_LEVELS; i++)
        sound &= is_measure(impostors->distances[i]);
    return sound;
}

static bool take_fields(FacedBytes *encoded, FacedRecognizer *draft, FacedError *error) {
    uint32_t version = 0;
    bool ok = faced_bytes_take(encoded, &version, sizeof version) && version == VERSION;
    Field fields[FIELD_COUNT];
    list_fields(draft, fields);
    for (size_t i = 0; ok && i < FIELD_COUNT; i++)
        ok = faced_bytes_take(encoded, fields[i].value, fields[i].size);
    return (ok && is_sound(draft)) ||
           faced_fail(error, FACED_INVALID, "invalid_model",
                      "The stored model is damaged, or is of version %u where this program reads "
                      "%u. Train it again.",
                      version, VERSION);
}

static bool check_input(const FacedRecipe *recipe, const FacedModel *model, FacedError *error) {
    FacedShape wanted = faced_recipe_shape(recipe), stored = faced_model_input(model);
    return (stored.rows == wanted.rows && stored.columns == wanted.columns) ||
           faced_fail(error, FACED_INVALID, "invalid_model",
                      "The stored model takes %d x %d matrices, and the settings give %d x %d. "
                      "Train it again.",
                      stored.rows, stored.columns, wanted.rows, wanted.columns);
}

FacedRecognizer *faced_recognizer_load(const FacedRecipe *recipe, FacedBytes encoded,
                                       FacedError *error) {
    FacedRecognizer draft = draft_for(recipe);
    draft.model = take_fields(&encoded, &draft, error) ? faced_model_load(&encoded, error) : NULL;
    return finish(draft, draft.model && check_input(recipe, draft.model, error), error);
}
