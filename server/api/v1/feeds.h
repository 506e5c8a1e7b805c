// Replies of any length that are made of sightings, a piece at a time. No piece holds a transaction
// or a gallery beyond its making, so a slow reader costs only its connection.
#pragma once

#include "server/api/request.h"

// Each sends the request's feed, whose filter the caller has set.
bool reply_csv(Request *request);
// From the sighting after the feed's revision on, for `seconds`.
bool reply_events(Request *request, double seconds);
// Ends the request's JSON, whose root object alone is open, with a list of them and their faces.
bool reply_with_sightings(Request *request);
