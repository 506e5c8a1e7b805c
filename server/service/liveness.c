#include "server/service/liveness.h"

LivenessRule liveness_rule(const Call *call) {
    Gallery *gallery = call->gallery;
    pthread_rwlock_rdlock(&gallery->lock);
    const Policy *policy = &gallery->record.policy;
    const LivenessRule rule = {policy->liveness, policy->liveness_threshold};
    pthread_rwlock_unlock(&gallery->lock);
    return rule;
}

const FacedSession *liveness_network(const Call *call) {
    return faced_networks_liveness(call->service->networks,
                                   "Run `make models` or `faced-models` again, which adds it, or "
                                   "set \"liveness\" to \"off\".",
                                   call->error);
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
