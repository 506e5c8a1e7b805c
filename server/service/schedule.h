// When a collection is due for training that nobody asked for.
#pragma once

#include "server/service/gallery.h"

// The seconds until then: zero or less if it is due, infinite if nothing calls for it.
// `now` is on clock_seconds().
double schedule_delay(const GalleryStatus *gallery, int erasure_seconds, double now,
                      int64_t unix_now);
