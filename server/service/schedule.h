// When a collection is due for training that nobody asked for.
#pragma once

#include "server/service/gallery.h"

// True if the policy lets a gallery's changes alone bring a new model.
bool schedule_allows(const Policy *policy);

// These give the seconds until then: zero or less if it is due, infinite if nothing calls for it or
// this daemon cannot do it. `now` is on clock_seconds().
// For a gallery that has outgrown its model, or has a fault that training ends.
double schedule_training(const GalleryStatus *gallery, double now);
// For a model that learned from a deleted face.
double schedule_erasure(const GalleryStatus *gallery, int erasure_seconds, double now,
                        int64_t unix_now);
