// A collection's settings: the spec that its model is made by, and its policy. Safe on any thread.
#pragma once

#include "server/store/collections.h"

// Looks up the spec's network and records it in the spec, and gives the checked recipe.
bool spec_resolve(ModelSpec *spec, FacedNetworks *networks, FacedRecipe *recipe, FacedError *error);
// Takes over the settings that `change` names. The training options stay.
void spec_apply(ModelSpec *spec, const ModelSpec *change);
// True if both have the same settings for describing and comparing faces.
bool spec_same_settings(const ModelSpec *a, const ModelSpec *b);
// True if they also use the same network files, and so describe a face alike.
bool spec_same_recipe(const ModelSpec *a, const ModelSpec *b);

typedef struct {
    Policy policy;
    // Which of its members apply.
    bool false_match_rate, threshold, auto_train, liveness, liveness_threshold, erase_expired_days,
        sighting_days, consent_text;
} PolicyChange;

Policy policy_default(FacedInput input);
bool policy_equal(const Policy *a, const Policy *b);
void policy_apply(Policy *policy, const PolicyChange *change);
// True if a change of the gallery alone may bring a new model.
bool policy_allows_training(const Policy *policy);
