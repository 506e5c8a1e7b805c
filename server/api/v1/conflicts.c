#include "server/service/conflicts.h"

#include "server/api/v1/page.h"
#include "server/api/v1/routes.h"
#include "server/base/ids.h"

static void write_conflict(Json *json, const Conflict *conflict) {
    json_object(json, NULL);
    json_text(json, "kind", conflict->kind);
    json_text(json, "identity", conflict->identity);
    json_text(json, "face", id_format(conflict->face).text);
    write_quality(json, &conflict->quality);
    FacedError refusal;
    if (!faced_quality_check(&conflict->quality, &refusal))
        json_text(json, "message", refusal.message);
    if (*conflict->other_identity) {
        json_text(json, "other_identity", conflict->other_identity);
        json_text(json, "other_face", id_format(conflict->other_face).text);
        json_number(json, "score", conflict->score);
    }
    json_end(json);
}

bool list_conflicts(Request *request) {
    Page page = page_open(request, "conflicts");
    int64_t last_person = 0;
    bool more;
    FacedBuffer found = {0};
    const bool ok =
        fields_done(request->fields) && page_id(request, &page, &last_person) &&
        conflicts_find(&request->call, request->gallery, page.limit, &last_person, &more, &found);
    for (size_t i = 0; ok && i < found.size / sizeof(Conflict); i++)
        write_conflict(&request->json, (const Conflict *)found.data + i);
    faced_buffer_free(&found);
    if (ok) {
        page_takes_id(&page, last_person);
        page.more = more;
    }
    return ok && page_reply(request, &page);
}
