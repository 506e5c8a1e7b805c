// The routes for whoever runs the daemon.
#include "server/api/v1/page.h"
#include "server/api/v1/routes.h"
#include "server/base/embedded.h"
#include "server/service/gauges.h"
#include "server/store/audit.h"

static bool reply_status(Request *request, const char *status) {
    json_object(&request->json, NULL);
    json_text(&request->json, "status", status);
    json_text(&request->json, "version", FACED_VERSION);
    return reply_json(request, 200);
}

bool get_health(Request *request) {
    return reply_status(request, "ok");
}

bool get_readiness(Request *request) {
    // Anyone may ask, so the reply does not say where the database is or what ails it.
    if (!service_ready(request->call.service, &request->error))
        return faced_fail(&request->error, FACED_UNAVAILABLE, "not_ready",
                          "The server is stopping, or cannot read its database.");
    return reply_status(request, "ready");
}

bool get_metrics(Request *request) {
    return gauges_write(request->call.service, &request->response->body, &request->error) &&
           reply_body(request, "text/plain; version=0.0.4; charset=utf-8");
}

bool get_specification(Request *request) {
    const EmbeddedFile *file = embedded_file("schema/openapi.yaml");
    request->response->constant = (FacedBytes){(const uint8_t *)file->data, file->size};
    return reply_body(request, "application/yaml");
}

bool get_backup(Request *request) {
    if (!fields_done(request->fields) ||
        !store_backup(request->call.service->store, &request->response->file, &request->error))
        return false;
    http_add_header(request->response, "Content-Disposition", "attachment; filename=\"faced.db\"");
    return reply_body(request, "application/vnd.sqlite3");
}

static void write_event(Json *json, const AuditEvent *event) {
    json_object(json, NULL);
    write_time(json, "time", event->created_at);
    json_text(json, "actor", event->actor);
    json_text(json, "action", event->action);
    write_optional(json, "collection", event->collection);
    write_optional(json, "identity", event->name);
    write_optional(json, "subject", event->subject);
    json_integer(json, "faces", event->faces);
    json_end(json);
}

bool list_audit(Request *request) {
    Page page = page_open(request, "events");
    int64_t before = INT64_MAX;
    Db *db;
    if (!fields_done(request->fields) || !page_id(request, &page, &before) ||
        !(db = request_read(request)))
        return false;
    store_list_audit(db, request->key.collection_id, before, page.limit + 1);
    for (AuditEvent event; store_next_audit(db, &event) && page_takes_id(&page, event.id);)
        write_event(&request->json, &event);
    return store_end(db) && page_reply(request, &page);
}
