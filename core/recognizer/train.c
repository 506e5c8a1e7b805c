// Training: draw faces from the gallery, fit a projection, and calibrate it.
#include "core/decide/features.h"
#include "core/recognizer/defaults.h"
#include "core/recognizer/draw.h"
#include "core/recognizer/parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DRAWN_BYTES = 128 << 20,
    DEFAULT_FACES = 8192, // more no longer improve the default projection
    DEFAULT_REPEATS = 8,  // faces beyond each person's first, from which it beats the fixed one
};
// Where the stages end, as fractions of the run.
static const double DRAWN = 0.3, FITTED = 0.75;

// Other values than pixels vary in fewer ways, so mixtures rebuild a person too well. Calibration
// makes up for that only under `cosine`, and has not been measured on networks.
static bool is_mixable(const FacedRecipe *recipe) {
    return recipe->descriptor == FACED_DESCRIPTOR_PIXELS ||
           (recipe->metric == FACED_METRIC_COSINE &&
            recipe->descriptor != FACED_DESCRIPTOR_NETWORK);
}

static bool fit_and_calibrate(FacedRecognizer *draft, const FacedStack *stack, bool by_default,
                              const FacedProgress *progress, FacedError *error) {
    const FacedTrainOptions *options = &draft->info.options;
    FacedStage stage;
    draft->model =
        options->method[0]
            ? faced_model_train(stack, options, faced_stage(&stage, progress, DRAWN, FITTED), error)
            : faced_fixed_model(&draft->info.recipe, error);
    FacedCalibrationJob job = {.stack = stack,
                               .model = draft->model,
                               .options = options,
                               .metric = draft->info.recipe.metric,
                               .usual_spread = by_default ? draft->evidence.prior.usual_spread : 0,
                               .thorough = by_default,
                               .mixable = is_mixable(&draft->info.recipe),
                               .pool = faced_progress_pool(progress)};
    return draft->model && faced_calibrate(&job, faced_stage(&stage, progress, FITTED, 1),
                                           &draft->evidence.calibration, error);
}

// The default method serves only where it can be both trained and calibrated.
static bool fit_default(FacedRecognizer *draft, const FacedStack *stack,
                        const FacedProgress *progress, FacedError *error) {
    if (draft->info.options.method[0] && stack->people >= FACED_CALIBRATION_PEOPLE &&
        stack->count - stack->people >= DEFAULT_REPEATS) {
        bool ok = fit_and_calibrate(draft, stack, true, progress, error);
        if (ok ? draft->evidence.calibration.strangers.tail.levels : error->kind != FACED_UNUSABLE)
            return ok;
        faced_model_free(draft->model);
    }
    draft->info.options = faced_train_options();
    return fit_and_calibrate(draft, stack, true, progress, error);
}

static size_t most_faces(const FacedRecognizer *draft, bool by_default) {
    size_t bytes = faced_shape_size(faced_recipe_shape(&draft->info.recipe)) * sizeof(float);
    size_t fitting = MAX_DRAWN_BYTES / (bytes + sizeof(uint32_t));
    if (!by_default)
        return fitting;
    if (draft->info.options.method[0])
        return FACED_MIN(fitting, DEFAULT_FACES);
    // There is nothing to measure where no gallery outgrows the prior.
    bool surveyed = draft->evidence.prior.outgrown_people != SIZE_MAX;
    return surveyed ? FACED_MIN(fitting, FACED_SURVEY_PEOPLE) : 0;
}

static bool hand_over_features(const FacedRecognizer *draft, const FacedDraw *draw,
                               const FacedTrainingSet *set, FacedPool *pool, FacedError *error) {
    if (!set->features || !draft->info.options.method[0] || !draw->whole)
        return true;
    const size_t size = faced_shape_size(faced_model_output(draft->model)) * sizeof(float);
    uint8_t *drawn = malloc(draw->stack.count * size);
    set->features->size = 0;
    bool ok = (drawn || faced_out_of_memory(error)) &&
              faced_buffer_reserve(set->features, set->count * size, error) &&
              faced_project_features(draft->model, draft->info.recipe.metric, draw->matrices,
                                     draw->stack.count, pool, (float *)drawn, error);
    if (ok) {
        set->features->size = set->count * size;
        memset(set->features->data, 0, set->features->size);
        for (size_t i = 0; i < draw->stack.count; i++)
            memcpy(set->features->data + draw->positions[i] * size, drawn + i * size, size);
    }
    free(drawn);
    return ok;
}

FacedRecognizer *faced_recognizer_train(const FacedRecipe *recipe, const FacedTrainOptions *options,
                                        const FacedTrainingSet *set, const FacedProgress *progress,
                                        FacedError *error) {
    FacedShape shape = faced_recipe_shape(recipe);
    bool by_default = !options->method[0];
    FacedRecognizer draft = faced_recognizer_blank(recipe);
    draft.info.options = by_default ? faced_default_options(recipe) : *options;
    for (size_t i = 0; i < set->count; i++)
        draft.evidence.last_person = FACED_MAX(draft.evidence.last_person, set->people[i]);
    FacedDraw draw = {0};
    FacedStage stage;
    bool ok = (by_default || faced_train_options_check(options, shape, error)) &&
              faced_draw(set, shape, most_faces(&draft, by_default), options->seed,
                         faced_stage(&stage, progress, 0, DRAWN), &draw, error) &&
              (by_default ? fit_default(&draft, &draw.stack, progress, error)
                          : fit_and_calibrate(&draft, &draw.stack, false, progress, error)) &&
              faced_progress_report(progress, 1, error) &&
              hand_over_features(&draft, &draw, set, faced_progress_pool(progress), error);
    draft.info.faces = draw.stack.count;
    draft.info.people = draw.stack.people;
    faced_draw_free(&draw);
    if (ok)
        return faced_recognizer_finish(draft, error);
    faced_model_free(draft.model);
    return NULL;
}
