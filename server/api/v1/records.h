// How stored records are spelled, in their own routes and in a person's export. Each of the
// visitors takes a Json, and writes one object.
#pragma once

#include "server/api/request.h"
#include "server/service/enrolment.h"
#include "server/store/faces.h"
#include "server/store/invitations.h"
#include "server/store/people.h"

void write_person(void *json, const PersonRecord *person);
void write_face(void *json, const FaceRecord *face);
void write_invitation(void *json, const Invitation *invitation);
void write_event(void *json, const AuditEvent *event);
void write_sighting(void *json, const Sighting *sighting);

// These write members of the open object.
void write_person_members(Json *json, const PersonRecord *person);
void write_face_members(Json *json, const FaceRecord *face);
void write_invitation_members(Json *json, const Invitation *invitation);
void write_enrolment_members(Json *json, const Enrolment *enrolment);
// All that is kept of a face, into the request's JSON.
bool write_sample_members(Request *request, const FacedSample *sample);
