// Reading and deleting the sightings of the call's collection.
#pragma once

#include "server/service/service.h"

typedef struct {
    PersonName identity;           // empty for all
    char source[SOURCE_NAME_SIZE]; // empty for all
    // As in a SightingQuery.
    KnownFilter known;
    bool with_unnamed;
    int64_t since, until;
} SightingFilter;

#define ALL_SIGHTINGS ((SightingFilter){.since = INT64_MIN, .until = INT64_MAX})

// Appends the page's Sightings, newest first. The caller frees `found` in any case.
bool timeline_list(const Call *call, const SightingFilter *filter, Page *page, FacedBuffer *found);
// The revision from which to follow what happens from now on.
bool timeline_revision(const Call *call, const SightingFilter *filter, int64_t *revision);
// Appends some of those that have changed after `*revision`, whatever their times, and moves it on.
bool timeline_follow(const Call *call, const SightingFilter *filter, int64_t *revision,
                     FacedBuffer *found);
// The sources that have sightings, in the order of their bytes.
bool timeline_sources(const Call *call, Page *page,
                      void (*visit)(void *context, const char *name, int64_t last_seen),
                      void *context);

bool sighting_get(const Call *call, const char *id, Sighting *sighting);
// Fails with "no_face" if none is kept. The caller frees `sample` in any case.
bool sighting_sample(const Call *call, const Sighting *sighting, FacedSample *sample);

// When these succeed, the data folder holds nothing of what they deleted.
bool sighting_delete(const Call *call, const char *id);
// Of those that have outlived `sighting_days`, as many as it can until `deadline` on
// clock_seconds(). It writes nothing if there are none.
bool timeline_expire(const Call *call, double deadline);
// All of them, in steps, as the start of deleting the collection.
bool timeline_clear(const Call *call);
