// How a collection's `liveness` setting applies to a face.
#pragma once

#include "core/pipeline/sample.h"
#include "server/service/service.h"

// All zeros lets every face pass.
typedef struct {
    LivenessMode mode;
    double threshold;
} LivenessRule;

// That of the call's collection, as it is now.
LivenessRule liveness_rule(const Call *call);
// NULL, with the remedy, where its file is missing. It lives as long as the service.
const FacedSession *liveness_network(const Call *call);
// Puts the network into the options if the rule calls for it.
bool liveness_prepare(const Call *call, LivenessRule rule, FacedExtractOptions *options);

// Where liveness is required, one that cannot be told, which is NaN, does not pass.
bool liveness_passes(LivenessRule rule, float liveness);
// The same, with the error "not_live".
bool liveness_check(LivenessRule rule, float liveness, FacedError *error);
