#include "server/cli/enroll/batch.h"

#include "server/cli/common/photos.h"
#include "server/cli/common/words.h"
#include "server/http/json.h"

#include <stdlib.h>
#include <string.h>

// Enough to share the cost of a commit, and few enough for the progress bar to move.
enum { ENOUGH_FACES = 200, ENOUGH_BYTES = 4 << 20 };

static bool post(const Batch *batch, const Item *items, size_t count, cJSON **reply) {
    Remote *remote = batch->remote;
    Json json = {0};
    json_object(&json, NULL);
    if (remote_flag(remote, "force"))
        json_flag(&json, "force", true);
    json_array(&json, "faces");
    for (const Item *item = items; item < items + count; item++) {
        json_object(&json, NULL);
        json_text(&json, "identity", item->name);
        json_raw(&json, "image", item->image);
        if (batch->face)
            json_text(&json, "face", batch->face);
        json_end(&json);
    }
    FacedBuffer body = {0};
    if (!json_finish(&json, &body, &remote->error))
        return false;
    ClientRequest request = {"POST",
                             .path = {"collections", remote->arguments[0], "faces", "batch"},
                             .content_type = "application/json", .body = faced_buffer_bytes(&body)};
    bool ok = remote_call(remote, request, reply);
    faced_buffer_free(&body);
    return ok;
}

static void tally(Batch *batch, const Item *item, const cJSON *result) {
    if (member(result, "id")) {
        bool created = cJSON_IsTrue(member(result, "created"));
        batch->added += created;
        batch->known += !created;
        return;
    }
    const cJSON *problem = member(result, "error");
    const char *code = member_text(problem, "code"), *message = member_text(problem, "message");
    if (strcmp(code, "multiple_faces") == 0)
        message = "The photo shows several faces. Choose with --face largest or --face central.";
    bool can_force = strcmp(code, "low_quality") == 0 || strcmp(code, "face_mismatch") == 0 ||
                     strcmp(code, "face_of_other_person") == 0;
    char reason[1000];
    snprintf(reason, sizeof reason, "%s%s", message,
             can_force ? " With an admin key, --force enrols it anyway." : "");
    remote_refuse(batch->remote, item->label, reason);
}

// The boundary between two people that is nearest the middle, or else the middle.
static size_t find_cut(const Item *items, size_t count) {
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
static bool send_items(Batch *batch, const Item *items, size_t count) {
    const FacedError *error = &batch->remote->error;
    cJSON *reply = NULL;
    if (post(batch, items, count, &reply)) {
        for (size_t i = 0; i < count; i++)
            tally(batch, &items[i], cJSON_GetArrayItem(member(reply, "results"), (int)i));
        cJSON_Delete(reply);
        return true;
    }
    if (error->kind != FACED_TOO_LARGE)
        return false;
    if (count == 1) {
        remote_refuse(batch->remote, items->label, error->message);
        return true;
    }
    const size_t cut = find_cut(items, count);
    return send_items(batch, items, cut) && send_items(batch, items + cut, count - cut);
}

static void drop_first(Batch *batch, size_t count) {
    for (Item *item = batch->items; item < batch->items + count; item++) {
        batch->bytes -= item->size;
        free(item->label);
        free(item->name);
        free(item->image);
    }
    batch->count -= count;
    memmove(batch->items, batch->items + count, batch->count * sizeof(Item));
}

static bool send_first(Batch *batch, size_t count) {
    bool ok = !count || send_items(batch, batch->items, count);
    drop_first(batch, count);
    return ok;
}

bool batch_add(Batch *batch, const char *label, const char *name, FacedBytes file) {
    // Other people are sent once there is enough, and this person only if the image would not fit.
    size_t others = batch->count;
    while (others && strcmp(batch->items[others - 1].name, name) == 0)
        others--;
    bool enough = batch->count >= ENOUGH_FACES || batch->bytes + file.size > ENOUGH_BYTES;
    if (enough && !send_first(batch, others))
        return false;
    bool full = batch->count == MAX_FACES || batch->bytes + file.size > MAX_BYTES;
    if (full && !send_first(batch, batch->count))
        return false;

    Item *item = &batch->items[batch->count++];
    *item = (Item){strdup(label), strdup(name), photo_as_json(file), file.size};
    batch->bytes += file.size;
    return (item->label && item->name && item->image) || faced_out_of_memory(&batch->remote->error);
}

bool batch_add_file(Batch *batch, const char *path, const char *name) {
    Remote *remote = batch->remote;
    FacedBuffer file = {0};
    bool ok = photo_read(path, &file, &remote->error);
    if (ok)
        ok = batch_add(batch, path, name, faced_buffer_bytes(&file));
    else if ((ok = remote->error.kind == FACED_UNUSABLE))
        remote_refuse(remote, path, remote->error.message);
    faced_buffer_free(&file);
    return ok;
}

void batch_show_progress(const Batch *batch, size_t added, size_t total) {
    terminal_progress("Enrolling", (double)(added - batch->count) / (double)total);
}

bool batch_finish(Batch *batch, bool ok, const char *more) {
    const Remote *remote = batch->remote;
    ok = ok && send_first(batch, batch->count);
    drop_first(batch, batch->count);
    if (ok || batch->added)
        terminal_line(stdout, "Enrolled %zu face%s in %s: %zu already there, %zu refused%s.",
                      batch->added, plural(batch->added), remote->arguments[0], batch->known,
                      remote->refusals, more);
    return ok;
}

bool prepare_collection(Remote *remote) {
    const char *name = remote->arguments[0], *input = remote_flag(remote, "input");
    ClientRequest get = {"GET", .path = {"collections", name}};
    ClientRequest put = {"PUT", .path = {"collections", name}, .query = remote->query};
    cJSON *collection;
    bool existed = remote_call(remote, get, &collection);
    // A key of the role `enroll` may add to a collection, but not look at it.
    if (!existed && remote->error.kind != FACED_NOT_FOUND)
        return remote->error.kind == FACED_FORBIDDEN;
    if (!existed && !remote_call(remote, put, &collection))
        return false;
    const char *actual = member_text(collection, "input");
    bool ok = true;
    if (!existed)
        terminal_line(stdout, "Created the %s collection %s.", actual, name);
    else if (strcmp(actual, "matrix") == 0 || (input && strcmp(input, actual) != 0))
        ok = faced_fail(&remote->error, FACED_CONFLICT, "collection_exists",
                        "The collection %s exists, with the input %.20s. Choose another name.",
                        name, actual);
    cJSON_Delete(collection);
    return ok;
}
