// The route that gives everything that is held on a person, as one JSON document.
#include "server/service/export.h"
#include "server/api/v1/feeds.h"
#include "server/api/v1/inputs.h"
#include "server/api/v1/records.h"
#include "server/api/v1/routes.h"

#include <time.h>

static void export_person(void *context, const PersonRecord *person) {
    Json *json = &((Request *)context)->json;
    json_object(json, "identity");
    write_person_members(json, person);
}

// Ends the person, or the list before.
static void begin_list(void *context, const char *name) {
    Json *json = &((Request *)context)->json;
    json_end(json);
    json_array(json, name);
}

static bool export_face(void *context, const FaceRecord *face, const FacedSample *sample) {
    Request *request = context;
    Json *json = &request->json;
    const size_t before = json->text.size;
    json_object(json, NULL);
    write_face_members(json, face);
    const bool ok = write_sample_members(request, sample);
    json_end(json);
    return ok && budget_charge(request->call.share, json->text.size - before, &request->error);
}

static void export_invitation(void *context, const Invitation *invitation) {
    write_invitation(&((Request *)context)->json, invitation);
}

static void export_consent(void *context, const Consent *consent) {
    Json *json = &((Request *)context)->json;
    json_object(json, NULL);
    write_time(json, "time", consent->created_at);
    json_text(json, "invitation", consent->invitation);
    json_text(json, "text", consent->text);
    json_end(json);
}

static bool export_event(void *context, const AuditEvent *event) {
    Request *request = context;
    const size_t before = request->json.text.size;
    write_event(&request->json, event);
    return budget_charge(request->call.share, request->json.text.size - before, &request->error);
}

bool get_export(Request *request) {
    const ExportVisitor visitor = {request,           export_person,  begin_list,  export_face,
                                   export_invitation, export_consent, export_event};
    json_object(&request->json, NULL);
    json_text(&request->json, "collection", request->collection);
    write_time(&request->json, "exported_at", time(NULL));
    request->feed.filter = ALL_SIGHTINGS;
    request->feed.filter.with_unnamed = true;
    PersonName *name = &request->feed.filter.identity;
    if (!read_path_name(request, name) || !person_export(&request->call, name, &visitor))
        return false;
    json_end(&request->json);
    return reply_with_sightings(request);
}
