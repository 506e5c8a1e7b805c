#include "server/cli/enrolling.h"

#include "server/request/json.h"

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
    if (remote_flag(remote, "force"))
        json_flag(&json, "force", true);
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

static bool yields_to_force(const char *code) {
    return strcmp(code, "low_quality") == 0 || strcmp(code, "face_of_other_person") == 0 ||
           strcmp(code, "face_mismatch") == 0;
}

static void refuse_item(Enrolling *enrolling, const BatchItem *item, const cJSON *problem) {
    const char *code = member_text(problem, "code"), *message = member_text(problem, "message");
    if (strcmp(code, "multiple_faces") == 0)
        message = "The photo shows several faces. Choose with --face largest or --face central.";
    char reason[1000];
    snprintf(reason, sizeof reason, "%s%s", message,
             yields_to_force(code) ? " With an admin key, --force enrols it anyway." : "");
    enrolling_refuse(enrolling, item->label, reason);
}

static void tally(Enrolling *enrolling, const BatchItem *item, const cJSON *result) {
    if (!member(result, "id"))
        refuse_item(enrolling, item, member(result, "error"));
    else if (cJSON_IsTrue(member(result, "created")))
        enrolling->added++;
    else
        enrolling->known++;
}

// The boundary between two people that is nearest the middle, or else the middle.
static size_t find_cut(const BatchItem *items, size_t count) {
    for (size_t before = count / 2; before > 0; before--) {
        if (strcmp(items[before - 1].name, items[before].name) != 0)
            return before;
        const size_t after = count - before;
        if (strcmp(items[after - 1].name, items[after].name) != 0)
            return after;
    }
    return count / 2;
}

// A batch that is past the daemon's limit on bodies goes in two parts.
static bool send_items(Enrolling *enrolling, const BatchItem *items, size_t count) {
    const FacedError *error = &enrolling->remote->error;
    cJSON *reply = NULL;
    if (post_batch(enrolling->remote, items, count, enrolling->face, &reply)) {
        for (size_t i = 0; i < count; i++)
            tally(enrolling, &items[i], cJSON_GetArrayItem(member(reply, "results"), (int)i));
        cJSON_Delete(reply);
        return true;
    }
    if (error->kind != FACED_TOO_LARGE)
        return false;
    if (count == 1) {
        enrolling_refuse(enrolling, items->label, error->message);
        return true;
    }
    const size_t cut = find_cut(items, count);
    return send_items(enrolling, items, cut) && send_items(enrolling, items + cut, count - cut);
}

static void drop_first(Enrolling *enrolling, size_t count) {
    BatchItem *batch = enrolling->batch;
    for (BatchItem *item = batch; item < batch + count; item++) {
        enrolling->bytes -= item->size;
        free(item->label);
        free(item->name);
        faced_buffer_free(&item->image);
    }
    enrolling->count -= count;
    memmove(batch, batch + count, enrolling->count * sizeof *batch);
}

static bool send_first(Enrolling *enrolling, size_t count) {
    bool ok = !count || send_items(enrolling, enrolling->batch, count);
    drop_first(enrolling, count);
    return ok;
}

// Sends other people once there is enough, and this person only if one more image would not fit.
static bool make_room(Enrolling *enrolling, const char *name, size_t size) {
    size_t others = enrolling->count;
    while (others && strcmp(enrolling->batch[others - 1].name, name) == 0)
        others--;
    bool enough = enrolling->count >= ENOUGH_FACES || enrolling->bytes + size > ENOUGH_BYTES;
    if (enough && !send_first(enrolling, others))
        return false;
    bool fits = enrolling->count < BATCH_FACES && enrolling->bytes + size <= BATCH_BYTES;
    return fits || send_first(enrolling, enrolling->count);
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
    if (!make_room(enrolling, name, file.size))
        return false;
    BatchItem *item = &enrolling->batch[enrolling->count++];
    *item = (BatchItem){.label = strdup(label), .name = strdup(name), .size = file.size};
    enrolling->bytes += file.size;
    return item->label && item->name ? encode(file, &item->image, error)
                                     : faced_out_of_memory(error);
}

bool enrolling_finish(Enrolling *enrolling, bool ok, const char *more) {
    const Remote *remote = enrolling->remote;
    ok = ok && send_first(enrolling, enrolling->count);
    drop_first(enrolling, enrolling->count);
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
