#include "server/service/liveness.h"

#include <string.h>

LivenessRule liveness_rule(const Call *call) {
    Gallery *gallery = call->gallery;
    pthread_rwlock_rdlock(&gallery->lock);
    const Policy *policy = &gallery->record.policy;
    const LivenessRule rule = {policy->liveness, policy->liveness_threshold};
    pthread_rwlock_unlock(&gallery->lock);
    return rule;
}

const FacedSession *liveness_network(const Call *call) {
    FacedError cause;
    const FacedSession *network = faced_networks_liveness(call->service->networks, &cause);
    if (network)
        return network;
    // The usual remedy, a collection of crops, is none here.
    char *remedy = strstr(cause.message, NETWORKS_REMEDY);
    if (remedy)
        *remedy = 0;
    faced_error_set(call->error, cause.kind, cause.code, "%.300s%s", cause.message,
                    remedy ? "Run `make models` or `faced-models` again, which adds it, or set "
                             "\"liveness\" to \"off\"."
                           : "");
    return NULL;
}

bool liveness_prepare(const Call *call, LivenessRule rule, FacedExtractOptions *options) {
    return rule.mode == LIVENESS_OFF || options->boxes_only ||
           (options->liveness = liveness_network(call));
}

bool liveness_passes(LivenessRule rule, float liveness) {
    return rule.mode != LIVENESS_REQUIRE || liveness >= rule.threshold;
}

bool liveness_check(LivenessRule rule, float liveness, FacedError *error) {
    return liveness_passes(rule, liveness) ||
           faced_fail(error, FACED_UNUSABLE, "not_live",
                      "The face is not shown to be live. Take a colour photo of the person "
                      "themselves, in good light and with room around the head.");
}
