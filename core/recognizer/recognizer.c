#include "core/recognizer/defaults.h"
#include "core/recognizer/parts.h"

#include <stdlib.h>

FacedRecognizer faced_recognizer_blank(const FacedRecipe *recipe) {
    return (FacedRecognizer){.info = {.recipe = *recipe, .options = faced_train_options()},
                             .evidence.prior = faced_prior(recipe)};
}

FacedRecognizer *faced_recognizer_finish(FacedRecognizer draft, FacedError *error) {
    if (!draft.model)
        return NULL;
    FacedRecognizerInfo *info = &draft.info;
    info->model = draft.model;
    info->dimensions = draft.evidence.dimensions =
        faced_shape_size(faced_model_output(draft.model));
    info->fixed = draft.evidence.fixed = !info->options.method[0];
    draft.evidence.faces = info->faces;
    FacedRecognizer *recognizer = malloc(sizeof *recognizer);
    if (recognizer || faced_out_of_memory(error))
        *recognizer = draft;
    else
        faced_model_free(draft.model);
    return recognizer;
}

FacedRecognizer *faced_recognizer_untrained(const FacedRecipe *recipe, FacedError *error) {
    FacedRecognizer draft = faced_recognizer_blank(recipe);
    draft.model = faced_fixed_model(recipe, error);
    return faced_recognizer_finish(draft, error);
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

bool faced_recognizer_thresholds(const FacedRecognizer *recognizer, const FacedIndex *gallery,
                                 double false_match_rate, FacedThresholds *thresholds,
                                 FacedError *error) {
    return faced_thresholds(&recognizer->evidence, gallery, false_match_rate, thresholds, error);
}

bool faced_recognizer_rule(const FacedRecognizer *recognizer, const FacedIndex *gallery,
                           double false_match_rate, FacedRule *rule, FacedError *error) {
    const FacedRecognizerInfo *info = &recognizer->info;
    const bool of_network = info->recipe.descriptor == FACED_DESCRIPTOR_NETWORK;
    // They describe the network's own output, not a trained projection of it.
    const FacedStatistics *statistics =
        of_network && info->fixed ? faced_network_statistics(info->recipe.network) : NULL;
    if (statistics) {
        *rule = faced_statistical_rule(statistics, info->dimensions, faced_index_people(gallery),
                                       false_match_rate);
        return true;
    }
    *rule = (FacedRule){.false_match_rate = false_match_rate,
                        .dimensions = info->dimensions,
                        .of_network = of_network};
    return faced_recognizer_thresholds(recognizer, gallery, false_match_rate, &rule->thresholds,
                                       error);
}

double faced_recognizer_score(const FacedRecognizer *recognizer, double distance,
                              double threshold) {
    (void)recognizer;
    return faced_score(distance, threshold);
}
