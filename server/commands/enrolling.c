#include "server/commands/enrolling.h"

#include "server/http/json.h"

#include <nettle/base64.h>
#include <stdlib.h>
#include <string.h>

void enrolling_refuse(Enrolling *enrolling, const char *label, const char *reason) {
    enrolling->remote->refusals++;
    terminal_line(stderr, "%s: %s", label, reason);
}

static bool post_batch(Remote *remote, const BatchItem *items, size_t count, const char *face,
                       cJSON **reply) {
    Json json = {0};
    json_object(&json, NULL);
    json_array(&json, "faces");
    for (const BatchItem *item = items; item < items + count; item++) {
        json_object(&json, NULL);
        json_text(&json, "identity", item->name);
        json_raw(&json, "image", (const char *)item->image.data);
        if (face)
            json_text(&json, "face", face);
        json_end(&json);
    }
    FacedBuffer body = {0};
    if (!json_finish(&json, &body, &remote->error))
        return false;
    ClientRequest request = {"POST",
                             .path = {"collections", remote->arguments[0], "faces", "batch"},
                             .content_type = "application/json", .body = faced_buffer_bytes(&body)};
    bool ok = remote_call(remote, &request, reply);
    faced_buffer_free(&body);
    return ok;
}

static void tally(Enrolling *enrolling, const BatchItem *item, const cJSON *result) {
    const cJSON *problem = member(result, "error");
    if (strcmp(member_text(problem, "code"), "multiple_faces") == 0)
        enrolling_refuse(
            enrolling, item->label,
            "The photo shows several faces. Choose with --face largest or --face central.");
    else if (!member(result, "id"))
        enrolling_refuse(enrolling, item->label, member_text(problem, "message"));
    else if (cJSON_IsTrue(member(result, "created")))
        enrolling->added++;
    else
        enrolling->known++;
}

// A batch that is past the daemon's limit on bodies goes in halves.
static bool send_items(Enrolling *enrolling, const BatchItem *items, size_t count) {
    const FacedError *error = &enrolling->remote->error;
    cJSON *reply = NULL;
    if (post_batch(enrolling->remote, items, count, enrolling->face, &reply))
        for (size_t i = 0; i < count; i++)
            tally(enrolling, &items[i], cJSON_GetArrayItem(member(reply, "results"), (int)i));
    else if (error->kind != FACED_TOO_LARGE)
        return false;
    else if (count == 1)
        enrolling_refuse(enrolling, items->label, error->message);
    else
        return send_items(enrolling, items, count / 2) &&
               send_items(enrolling, items + count / 2, count - count / 2);
    cJSON_Delete(reply);
    return true;
}

static void empty_batch(Enrolling *enrolling) {
    while (enrolling->count) {
        BatchItem *item = &enrolling->batch[--enrolling->count];
        free(item->label);
        free(item->name);
        faced_buffer_free(&item->image);
    }
    enrolling->bytes = 0;
}

static bool send_batch(Enrolling *enrolling) {
    bool ok = !enrolling->count || send_items(enrolling, enrolling->batch, enrolling->count);
    empty_batch(enrolling);
    return ok;
}

static bool encode(FacedBytes file, FacedBuffer *quoted, FacedError *error) {
    size_t size = BASE64_ENCODE_RAW_LENGTH(file.size);
    if (!faced_buffer_reserve(quoted, size + sizeof "\"\"", error))
        return false;
    char *text = (char *)quoted->data;
    base64_encode_raw(text + 1, file.size, file.data);
    text[0] = text[size + 1] = '"';
    text[size + 2] = '\0';
    return true;
}

bool enrolling_add(Enrolling *enrolling, const char *label, const char *name, FacedBytes file) {
    FacedError *error = &enrolling->remote->error;
    BatchItem *item = &enrolling->batch[enrolling->count++];
    *item = (BatchItem){.label = strdup(label), .name = strdup(name)};
    if (!item->label || !item->name)
        return faced_out_of_memory(error);
    enrolling->bytes += file.size;
    bool full = enrolling->count == BATCH_FACES || enrolling->bytes >= BATCH_BYTES;
    return encode(file, &item->image, error) && (!full || send_batch(enrolling));
}

bool enrolling_finish(Enrolling *enrolling, bool ok, const char *more) {
    const Remote *remote = enrolling->remote;
    ok = ok && send_batch(enrolling);
    empty_batch(enrolling);
    if (ok || enrolling->added)
        terminal_line(stdout, "Enrolled %zu face%s in %s: %zu already there, %zu refused%s.",
                      enrolling->added, plural(enrolling->added), remote->arguments[0],
                      enrolling->known, remote->refusals, more);
    return ok;
}

static bool create_collection(Remote *remote) {
    const char *name = remote->arguments[0];
    cJSON *collection;
    if (!remote_call(
            remote, &(ClientRequest){"PUT", .path = {"collections", name}, .query = remote->fields},
            &collection))
        return false;
    terminal_line(stdout, "Created the %s collection %s.", member_text(collection, "input"), name);
    cJSON_Delete(collection);
    return true;
}

bool enrolling_prepare(Remote *remote) {
    const char *name = remote->arguments[0], *input = remote_flag(remote, "input");
    cJSON *collection;
    // A key of the role `enroll` may add to a collection, but not look at it.
    if (!remote_call(remote, &(ClientRequest){"GET", .path = {"collections", name}}, &collection))
        return remote->error.kind == FACED_FORBIDDEN ||
               (remote->error.kind == FACED_NOT_FOUND && create_collection(remote));
    const char *actual = member_text(collection, "input");
    bool ok = strcmp(actual, "matrix") != 0 && (!input || strcmp(input, actual) == 0);
    if (!ok)
        faced_error_set(&remote->error, FACED_CONFLICT, "collection_exists",
                        "The collection %s exists, with the input %.20s. Choose another name.",
                        name, actual);
    cJSON_Delete(collection);
    return ok;
}
