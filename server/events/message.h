// How sightings and events are spelled, to receivers and in the API. Safe on any thread.
#pragma once

#include "server/http/json.h"
#include "server/store/outbox.h"

// In the order of the bits of an EventType, ended by NULL.
extern const char *const event_type_names[];

typedef struct {
    char text[40];
} MomentText;

// RFC 3339, from Unix time in milliseconds.
MomentText moment_format(int64_t milliseconds);
// Members of the open object.
void message_write_sighting(Json *json, const Sighting *sighting);

typedef struct {
    char text[64];
} EventId;

// The same at every attempt, and for no other event.
EventId message_id(const Event *event);
// Appends the event as JSON.
bool message_body(const Event *event, FacedBuffer *body, FacedError *error);
