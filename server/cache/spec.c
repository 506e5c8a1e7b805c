#include "server/cache/spec.h"

#include <string.h>

bool spec_resolve(ModelSpec *spec, FacedNetworks *networks, FacedRecipe *recipe,
                  FacedError *error) {
    *recipe = spec->recipe;
    if (recipe->input == FACED_INPUT_PHOTO) {
        if (!faced_recipe_load_networks(recipe, networks, *spec->network ? spec->network : NULL,
                                        error))
            return false;
        copy_text(spec->network, faced_embedder_info(recipe->embedder)->name);
        copy_text(spec->fingerprint, faced_embedder_info(recipe->embedder)->fingerprint);
    } else if (*spec->network) {
        return faced_fail(error, FACED_INVALID, "invalid_field",
                          "Only a photo collection takes \"network\".");
    }
    return faced_recipe_check(recipe, error);
}

void spec_apply(ModelSpec *spec, const ModelSpec *change) {
    FacedRecipe *recipe = &spec->recipe;
    if (change->named.descriptor) {
        // A metric that was left to its default follows the descriptor.
        if (recipe->metric == faced_default_metric(recipe->descriptor))
            recipe->metric = faced_default_metric(change->recipe.descriptor);
        recipe->descriptor = change->recipe.descriptor;
    }
    if (change->named.metric)
        recipe->metric = change->recipe.metric;
    if (change->named.normalize)
        recipe->normalize = change->recipe.normalize;
    if (change->named.size)
        recipe->size = change->recipe.size;
    if (change->named.network)
        copy_text(spec->network, change->network);
    spec->named = change->named;
}

bool spec_same_settings(const ModelSpec *a, const ModelSpec *b) {
    return a->recipe.input == b->recipe.input && a->recipe.descriptor == b->recipe.descriptor &&
           a->recipe.size.rows == b->recipe.size.rows &&
           a->recipe.size.columns == b->recipe.size.columns &&
           a->recipe.normalize == b->recipe.normalize && a->recipe.metric == b->recipe.metric &&
           strcmp(a->network, b->network) == 0;
}

bool spec_same_recipe(const ModelSpec *a, const ModelSpec *b) {
    return spec_same_settings(a, b) && (a->recipe.descriptor != FACED_DESCRIPTOR_NETWORK ||
                                        strcmp(a->fingerprint, b->fingerprint) == 0);
}

Policy policy_default(FacedInput input) {
    return (Policy){.false_match_rate = faced_default_false_match_rate(input),
                    .threshold = -1,
                    .auto_train = true,
                    .liveness_threshold = 0.5,
                    .erase_expired_days = -1};
}

bool policy_equal(const Policy *a, const Policy *b) {
    // A model reports its numbers as floats, and those may be sent back.
    return (float)a->false_match_rate == (float)b->false_match_rate &&
           (float)a->threshold == (float)b->threshold && a->auto_train == b->auto_train &&
           a->liveness == b->liveness && a->liveness_threshold == b->liveness_threshold &&
           a->erase_expired_days == b->erase_expired_days && a->sighting_days == b->sighting_days &&
           strcmp(a->consent_text, b->consent_text) == 0;
}

void policy_apply(Policy *policy, const PolicyChange *change) {
    if (change->false_match_rate)
        policy->false_match_rate = change->policy.false_match_rate;
    if (change->threshold)
        policy->threshold = change->policy.threshold;
    if (change->auto_train)
        policy->auto_train = change->policy.auto_train;
    if (change->liveness)
        policy->liveness = change->policy.liveness;
    if (change->liveness_threshold)
        policy->liveness_threshold = change->policy.liveness_threshold;
    if (change->erase_expired_days)
        policy->erase_expired_days = change->policy.erase_expired_days;
    if (change->sighting_days)
        policy->sighting_days = change->policy.sighting_days;
    if (change->consent_text)
        copy_text(policy->consent_text, change->policy.consent_text);
}

// A threshold setting is a distance under the present model, and a new model would drop it.
bool policy_allows_training(const Policy *policy) {
    return policy->auto_train && policy->threshold < 0;
}
