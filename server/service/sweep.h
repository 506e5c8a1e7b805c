// Erases the unknown sightings that show people who are about to be deleted. It must come first,
// while the gallery can still tell their faces; a deletion that is cut short can then be repeated.
#pragma once

#include "server/service/service.h"

typedef struct {
    const Call *call;
    const int64_t *people; // borrowed; NULL for everyone
    size_t count;
    int64_t revision; // up to which the sightings have been looked at; starts at 0
} Sweep;

bool sweep_covers(const Sweep *sweep, int64_t person);
// Goes through them all outside any write, and erases those that match in writes of its own.
bool sweep_stored(Sweep *sweep);
// Erases those that have come since, in the write that deletes the people.
void sweep_latest(Sweep *sweep, Db *db);
