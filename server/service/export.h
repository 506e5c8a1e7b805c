// Everything that is held on one person of the call's collection, from one snapshot, but for
// their sightings, which are too many to hold at once (timeline.h).
#pragma once

#include "server/service/invitations.h"
#include "server/service/people.h"

// What it is given by pointer lasts only for the visit. A visit that returns false has set the
// call's error, and ends the export.
typedef struct {
    void *context;
    PersonVisitor *person;
    // Begins the list whose items follow. Its name is static.
    void (*list)(void *context, const char *name);
    bool (*face)(void *context, const FaceRecord *face, const FacedSample *sample);
    InvitationVisitor *invitation;
    void (*consent)(void *context, const Consent *consent);
    bool (*event)(void *context, const AuditEvent *event);
} ExportVisitor;

// The export is entered in the audit trail first, and so is its own newest event.
bool person_export(const Call *call, const PersonName *name, const ExportVisitor *visitor);
