#include "server/service/schedule.h"

#include <math.h>

enum {
    // Up to this size any change is worth a run. Beyond it, runs are a constant factor apart in
    // size, so their total cost is linear in the gallery.
    SMALL_GALLERY = 400,
    FACES_PER_CHANGE = 4,
    QUIET_SECONDS = 1,     // after the last change, so that a burst of them costs one run
    PATIENCE_SECONDS = 30, // if the changes never pause
};

static bool has_outgrown_model(const CollectionRecord *record) {
    int64_t enough = FACED_MAX(1, (record->model.faces - SMALL_GALLERY) / FACES_PER_CHANGE);
    return record->changes - record->model.changes >= enough;
}

static double until_settled(const GalleryStatus *gallery, double now) {
    return fmin(gallery->changed_at + QUIET_SECONDS, gallery->unsettled_at + PATIENCE_SECONDS) -
           now;
}

// A threshold setting is a distance under the present model, and would go with it.
bool schedule_allows(const Policy *policy) {
    return policy->auto_train && policy->threshold < 0;
}

double schedule_training(const GalleryStatus *gallery, double now) {
    if (gallery->faulty)
        return gallery->mendable ? 0 : INFINITY;
    bool due = schedule_allows(&gallery->record.policy) && has_outgrown_model(&gallery->record);
    return due ? until_settled(gallery, now) : INFINITY;
}

double schedule_erasure(const GalleryStatus *gallery, int erasure_seconds, double now,
                        int64_t unix_now) {
    if (!gallery->tainted || (gallery->faulty && !gallery->mendable))
        return INFINITY;
    // The second half of the period is for the run itself.
    double delay = (double)(gallery->record.erased_at - unix_now) + erasure_seconds / 2.0;
    // The request that left a model exposing replaces it, unless it failed or went to another
    // daemon.
    return gallery->exposing ? fmin(delay, until_settled(gallery, now)) : delay;
}
