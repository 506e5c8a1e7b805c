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

double schedule_delay(const GalleryStatus *gallery, int erasure_seconds, double now,
                      int64_t unix_now) {
    const CollectionRecord *record = &gallery->record;
    double settled =
        fmin(gallery->changed_at + QUIET_SECONDS, gallery->unsettled_at + PATIENCE_SECONDS) - now;
    // A threshold setting is a distance under the present model, and would not fit the next.
    bool automatic = record->policy.auto_train && record->policy.threshold < 0;
    // The request that left a model exposing replaces it, unless it failed or the daemon died.
    double delay =
        (automatic && has_outgrown_model(record)) || gallery->exposing ? settled : INFINITY;
    // The second half of the period is for the run itself.
    if (gallery->tainted)
        delay = fmin(delay, (double)(record->erased_at - unix_now) + erasure_seconds / 2.0);
    return delay;
}
