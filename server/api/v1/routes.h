// The API that schema/openapi.yaml describes: its table of routes, and their handlers.
#pragma once

#include "server/api/request.h"

extern const Api v1_api;

bool get_health(Request *request);
bool get_readiness(Request *request);
bool get_metrics(Request *request);
bool get_specification(Request *request);
bool get_console(Request *request);
bool get_invitation_page(Request *request);
bool get_backup(Request *request);
bool list_audit(Request *request);

bool list_collections(Request *request);
bool put_collection(Request *request);
bool get_collection(Request *request);
bool patch_collection(Request *request);
bool delete_collection(Request *request);

bool post_face(Request *request);
bool post_batch(Request *request);
bool list_faces(Request *request);
bool get_face(Request *request);
bool get_face_image(Request *request);
bool patch_face(Request *request);
bool delete_face(Request *request);
bool list_conflicts(Request *request);

bool list_identities(Request *request);
bool put_identity(Request *request);
bool get_identity(Request *request);
bool patch_identity(Request *request);
bool delete_identity(Request *request);
bool get_export(Request *request);
bool list_groups(Request *request);

bool post_invitation(Request *request);
bool list_invitations(Request *request);
bool delete_invitations(Request *request);
bool get_own_invitation(Request *request);
bool post_consent(Request *request);
bool post_advice(Request *request);

bool post_identify(Request *request);
bool post_verify(Request *request);
bool post_compare(Request *request);
bool post_detect(Request *request);

bool list_sightings(Request *request);
bool stream_sightings(Request *request);
bool get_sighting(Request *request);
bool delete_sighting(Request *request);
bool get_sighting_image(Request *request);
bool post_sighting_enrolment(Request *request);
bool list_sources(Request *request);
bool list_strangers(Request *request);

bool list_receivers(Request *request);
bool post_receiver(Request *request);
bool get_receiver(Request *request);
bool patch_receiver(Request *request);
bool delete_receiver(Request *request);
bool post_receiver_test(Request *request);

bool post_train(Request *request);
bool post_preview(Request *request);
bool get_model(Request *request);
bool get_basis(Request *request);

bool get_own_key(Request *request);
bool list_keys(Request *request);
bool post_key(Request *request);
bool delete_key(Request *request);
