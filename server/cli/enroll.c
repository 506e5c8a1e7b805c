// The commands that enrol in bulk: `enroll` from a folder, and `import` from a CompreFace server.
// Both send the images in batches, and report those that are refused. The daemon recognises an
// image that a person has already, so a second run adds only what is missing.
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/common/photos.h"
#include "server/cli/common/remote.h"
#include "server/http/json.h"

#include <stdlib.h>

// Enough to share the cost of a commit, and few enough for the progress bar to move.
enum { ENOUGH_FACES = 200, ENOUGH_BYTES = 4 << 20 };
// A batch grows beyond that to keep one person's photos together, since the daemon checks each
// against the majority of them. As base64, this fits the daemon's default limit on bodies.
enum { MAX_FACES = 1000, MAX_BYTES = 46 << 20 };

#define FORCE_FLAG                                                                                 \
    { "force", NULL, "also enrol faces that are poor or do not fit their name (admin)", FLAG_LOCAL }

typedef struct {
    char *label; // stands for the image in a refusal
    char *name;
    char *image; // base64, in quotes
    size_t size; // of the file
} Item;

// The images that are waiting to be sent, and the tally of those that have been.
typedef struct {
    Remote *remote;
    const char *face; // which to take from a photo of several, or NULL to refuse those
    Item items[MAX_FACES];
    size_t count, bytes;
    size_t added, known;
} Batch;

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

// Copies what it is given. One person's images should follow each other.
static bool batch_add(Batch *batch, const char *label, const char *name, FacedBytes file) {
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

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

// Sends what is left if `ok`, frees it in any case, and prints the tally with `more` appended.
static bool batch_finish(Batch *batch, bool ok, const char *more) {
    const Remote *remote = batch->remote;
    ok = ok && send_first(batch, batch->count);
    drop_first(batch, batch->count);
    if (ok || batch->added)
        terminal_line(stdout, "Enrolled %zu face%s in %s: %zu already there, %zu refused%s.",
                      batch->added, plural(batch->added), remote->arguments[0], batch->known,
                      remote->refusals, more);
    return ok;
}

// Creates the collection if need be, with the command's flags as its settings.
static bool prepare_collection(Remote *remote) {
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

// Fails only if it is no use going on.
static bool add_photo(Batch *batch, const Photo *photo, FacedBuffer *file) {
    Remote *remote = batch->remote;
    const char *identity = remote_flag(remote, "identity");
    const char *name = identity ? identity : photo->folder, *reason = remote->error.message;
    if (!name)
        reason =
            "It is in no person's folder. Move it into one, or name the person with --identity.";
    else if (!text_valid(text_bytes(name))) // repairing it could give two people the same name
        reason = "The person's name is not UTF-8. Rename the folder.";
    else if (photo_read(photo->path, file, &remote->error))
        return batch_add(batch, photo->path, name, faced_buffer_bytes(file));
    else if (remote->error.kind != FACED_UNUSABLE)
        return false;
    remote_refuse(remote, photo->path, reason);
    return true;
}

static bool enrol_photos(Remote *remote, const Photos *photos) {
    // Before anything is created for a folder that was laid out wrongly.
    bool any_named = false;
    for (size_t i = 0; i < photos->count && !any_named; i++)
        any_named = photos->list[i].folder || remote_flag(remote, "identity");
    if (!any_named)
        return faced_fail(&remote->error, FACED_INVALID, "no_images",
                          "There are no images like %.200s/NAME/photo.jpg. Give each person a "
                          "folder, or name one person with --identity.",
                          remote->arguments[1]);
    if (!prepare_collection(remote))
        return false;
    Batch batch = {.remote = remote, .face = remote_flag(remote, "face")};
    FacedBuffer file = {0};
    bool ok = true;
    for (size_t i = 0, shown = SIZE_MAX; ok && i < photos->count; i++) {
        const size_t sent = i - batch.count;
        if (sent != shown)
            terminal_progress("Enrolling", (double)sent / (double)photos->count);
        shown = sent;
        ok = add_photo(&batch, &photos->list[i], &file);
    }
    faced_buffer_free(&file);
    char strays[64];
    snprintf(strays, sizeof strays, ", %zu stray file%s passed over", photos->strays,
             plural(photos->strays));
    return batch_finish(&batch, ok, strays);
}

static bool check_choice(Remote *remote, const char *flag, const char *first, const char *second) {
    const char *value = remote_flag(remote, flag);
    return !value || strcmp(value, first) == 0 || strcmp(value, second) == 0 ||
           faced_fail(&remote->error, FACED_INVALID, "invalid_flag", "--%s must be %s or %s.", flag,
                      first, second);
}

static bool enroll(Remote *remote) {
    if (!check_choice(remote, "input", "photo", "crop") ||
        !check_choice(remote, "face", "largest", "central"))
        return false;
    Photos photos = {0};
    bool ok =
        photos_add(&photos, remote->arguments[1], &remote->error) && enrol_photos(remote, &photos);
    photos_free(&photos);
    return ok;
}

static const RemoteCommand enroll_command = {
    .usage = "enroll COLLECTION FOLDER",
    .description =
        "Enrols the images in FOLDER, which holds a folder for each person, named after them.\n"
        "Creates the collection if need be, passes over files that are not images, and lists each\n"
        "refused image with the reason. Running it again adds only what is new.",
    .example = "faced enroll staff photos/    # photos/alice/1.jpg, photos/bob/1.jpg, ...",
    .flags =
        {
            {"input", "KIND",
             "for a new collection: photo (the default), or crop for cropped faces", FLAG_SENT},
            {"identity", "NAME", "all the images show this person; FOLDER may then be one file",
             FLAG_LOCAL},
            {"face", "WHICH", "in a photo of several, take the largest or the central face",
             FLAG_LOCAL},
            FORCE_FLAG,
        },
    .run = enroll,
};

int command_enroll(int argc, char **argv) {
    return remote_run(&enroll_command, argc, argv);
}

// CompreFace calls a person a subject, and a photo an example.
typedef struct {
    Batch batch;
    Client source;
    FacedError *error;
    double seen, total; // of the examples
} Import;

static bool copy_example(Import *import, const char *id, const char *subject) {
    char label[400], *file = NULL;
    size_t size = 0;
    snprintf(label, sizeof label, "%.300s (%.60s)", subject, id);
    ClientRequest request = {"GET", .path = {"recognition", "faces", id, "img"},
                             .download = open_memstream(&file, &size)};
    if (!request.download)
        return faced_out_of_memory(import->error);
    bool ok = client_call(&import->source, &request, NULL, import->error);
    if (fclose(request.download) != 0)
        ok = faced_out_of_memory(import->error);
    if (ok && size) {
        ok = batch_add(&import->batch, label, subject, (FacedBytes){(uint8_t *)file, size});
    } else if (ok || strcmp(import->error->code, "compreface_refused") == 0) {
        remote_refuse(import->batch.remote, label,
                      ok ? "CompreFace did not save this photo." : import->error->message);
        ok = true;
    }
    free(file);
    return ok;
}

static bool list_examples(Import *import, const HttpParameter *query, cJSON **reply) {
    ClientRequest request = {"GET", .path = {"recognition", "faces"}, .query = query};
    return client_call(&import->source, &request, reply, import->error);
}

// CompreFace lists in no fixed order, so its pages can overlap and leave gaps. Asking for one
// subject at a time, in large pages, nearly always takes a single page.
static bool copy_examples(Import *import, const char *subject) {
    cJSON *copied = cJSON_CreateObject(); // a set of ids
    bool ok = copied || faced_out_of_memory(import->error), more = true;
    for (int page = 0; ok && more; page++) {
        char number[16];
        snprintf(number, sizeof number, "%d", page);
        const HttpParameter query[] = {
            {"subject", subject}, {"page", number}, {"size", "2000"}, {0}};
        cJSON *reply;
        ok = list_examples(import, query, &reply);
        const cJSON *example = cJSON_GetArrayItem(member(reply, "faces"), 0);
        more = example && page + 1 < member_number(reply, "total_pages");
        for (; ok && example; example = example->next) {
            const char *id = member_text(example, "image_id");
            if (member(copied, id))
                continue;
            terminal_progress("Importing",
                              import->seen / FACED_MAX(import->total, import->seen + 1));
            import->seen++;
            ok = cJSON_AddNullToObject(copied, id)
                     ? copy_example(import, id, member_text(example, "subject"))
                     : faced_out_of_memory(import->error);
        }
        cJSON_Delete(reply);
    }
    cJSON_Delete(copied);
    return ok;
}

static bool copy_subjects(Import *import, const cJSON *subjects) {
    Remote *remote = import->batch.remote;
    if (!cJSON_IsArray(subjects))
        return faced_fail(import->error, FACED_INTERNAL, "bad_reply",
                          "That URL does not answer as CompreFace does.");
    if (!prepare_collection(remote))
        return false;
    // Subjects without examples are people too.
    for (const cJSON *subject = subjects->child; subject; subject = subject->next) {
        const char *name = cJSON_IsString(subject) ? subject->valuestring : "";
        ClientRequest request = {"PUT",
                                 .path = {"collections", remote->arguments[0], "identities", name}};
        if (remote_call(remote, request, NULL))
            continue;
        if (import->error->kind != FACED_INVALID)
            return false;
        remote_refuse(remote, name, import->error->message);
    }
    cJSON *reply;
    bool ok = list_examples(import, (HttpParameter[]){{"size", "1"}, {0}}, &reply);
    import->total = member_number(reply, "total_elements");
    cJSON_Delete(reply);
    for (const cJSON *subject = subjects->child; ok && subject; subject = subject->next)
        ok = !cJSON_IsString(subject) || copy_examples(import, subject->valuestring);
    return ok;
}

static bool import_all(Remote *remote) {
    Target source;
    FacedError *error = &remote->error;
    if (!target_compreface(remote->arguments[1], remote->client.target->ca_file, &source, error))
        return false;
    // CompreFace took each photo for one face, so any other that we find is a bystander's.
    Import import = {{.remote = remote, .face = "largest"}, {.target = &source}, .error = error};
    // CompreFace is asked first, so that a wrong URL or key creates no collection.
    cJSON *reply;
    ClientRequest request = {"GET", .path = {"recognition", "subjects"}};
    bool ok = client_call(&import.source, &request, &reply, error) &&
              copy_subjects(&import, member(reply, "subjects"));
    cJSON_Delete(reply);
    client_close(&import.source);
    if (!batch_finish(&import.batch, ok, ""))
        return false;
    return import.seen >= import.total ||
           faced_fail(error, FACED_CONFLICT, "incomplete",
                      "CompreFace has %.0f photos, but listed only %.0f of them. Run this again "
                      "while nothing else changes them.",
                      import.total, import.seen);
}

static const RemoteCommand import_command = {
    .usage = "import COLLECTION URL",
    .description =
        "Copies the subjects and photos of the CompreFace server at URL, from the recognition\n"
        "service whose key is in COMPREFACE_KEY. Creates the collection if need be, and lists\n"
        "what is refused with the reason. Running it again adds only what is new.",
    .example = "COMPREFACE_KEY=... faced import home http://compreface:8000",
    .flags = {FORCE_FLAG},
    .run = import_all,
};

int command_import(int argc, char **argv) {
    return remote_run(&import_command, argc, argv);
}
