// The unknown sightings of the call's collection, grouped by person, and giving them a name.
#pragma once

#include "server/service/enrolment.h"
#include "server/service/timeline.h"

// Grouping takes quadratic time, so it looks at this many of the newest sightings at most.
enum { MAX_STRANGERS = 5000 };

// A group's sightings are newest first, and last only for the visit.
typedef void StrangerVisitor(void *context, const Sighting *sightings, size_t count);

// Largest group first. `complete` says whether it has looked at all that the filter lets through.
bool strangers_list(const Call *call, SightingFilter filter, Page *page, bool *complete,
                    StrangerVisitor *visit, void *context);

// Enrols a sighting's face under the enrolment's name and waiver, and gives that name to the
// sighting and to the unknown ones among `others`. For NULL, those are its group. It may reopen the
// collection.
bool sighting_enrol(Call *call, const char *id, const FacedBuffer *others /* of FacedFaceId */,
                    Enrolment *enrolment, int64_t *named);
