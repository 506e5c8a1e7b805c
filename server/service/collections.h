// Creating, changing and deleting collections.
#pragma once

#include "server/service/service.h"

typedef struct {
    Policy policy;
    bool false_match_rate, threshold, auto_train; // which of its members apply
} PolicyChange;

void policy_apply(Policy *policy, const PolicyChange *change);

// A collection that exists with these very settings is no error, and leaves `*created` false.
bool collections_create(const Call *call, const char *name, const ModelSpec *spec,
                        const Policy *policy, bool *created);
// Refuses a threshold if the gallery's model no longer serves.
bool collections_set_policy(const Call *call, const Gallery *gallery, const PolicyChange *change);
// Erases it with its people and its keys.
bool collections_delete(const Call *call, const Gallery *gallery);
