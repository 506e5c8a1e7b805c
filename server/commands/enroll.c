// Enrols a folder in batches. The daemon knows an image that a person has already, so running
// this again after an interruption adds only what is missing.
#include "server/base/text.h"
#include "server/client/photos.h"
#include "server/commands/remote.h"
#include "server/http/json.h"

#include <nettle/base64.h>

// Enough to share the cost of a commit, and few enough for the progress bar to move.
enum { BATCH_FACES = 200, BATCH_BYTES = 4 << 20 };

typedef struct {
    const char *path, *name;
    FacedBuffer image; // base64 in quotes, ended by NUL
} Item;

typedef struct {
    Remote *remote;
    Item batch[BATCH_FACES];
    size_t count, bytes; // in the batch
    size_t added, known;
} Enrolling;

static void refuse(Enrolling *enrolling, const char *path, const char *reason) {
    enrolling->remote->refusals++;
    terminal_line(stderr, "%s: %s", path, reason);
}

static bool post_batch(Remote *remote, const Item *items, size_t count, const char *face,
                       cJSON **reply) {
    Json json = {0};
    json_object(&json, NULL);
    json_array(&json, "faces");
    for (const Item *item = items; item < items + count; item++) {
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

static bool send_items(Enrolling *enrolling, const Item *items, size_t count, const char *face);

// A face is chosen only where it must be. The daemon would take a portrait sent with and without
// a choice for two faces.
static bool tally(Enrolling *enrolling, const Item *item, const cJSON *result, bool chosen) {
    const cJSON *problem = member(result, "error");
    const char *face = remote_flag(enrolling->remote, "face");
    bool several = strcmp(member_text(problem, "code"), "multiple_faces") == 0;
    if (several && face && !chosen)
        return send_items(enrolling, item, 1, face);
    if (several)
        refuse(enrolling, item->path,
               "The photo shows several faces. Choose with --face largest or --face central.");
    else if (!member(result, "id"))
        refuse(enrolling, item->path, member_text(problem, "message"));
    else if (cJSON_IsTrue(member(result, "created")))
        enrolling->added++;
    else
        enrolling->known++;
    return true;
}

// A batch that is past the daemon's limit on bodies goes in halves.
static bool send_items(Enrolling *enrolling, const Item *items, size_t count, const char *face) {
    const FacedError *error = &enrolling->remote->error;
    cJSON *reply = NULL;
    if (post_batch(enrolling->remote, items, count, face, &reply)) {
        const cJSON *results = member(reply, "results");
        bool ok = true;
        for (size_t i = 0; ok && i < count; i++)
            ok = tally(enrolling, &items[i], cJSON_GetArrayItem(results, (int)i), face != NULL);
        cJSON_Delete(reply);
        return ok;
    }
    if (error->kind != FACED_TOO_LARGE)
        return false;
    if (count > 1)
        return send_items(enrolling, items, count / 2, face) &&
               send_items(enrolling, items + count / 2, count - count / 2, face);
    refuse(enrolling, items->path, error->message);
    return true;
}

static void empty_batch(Enrolling *enrolling) {
    while (enrolling->count)
        faced_buffer_free(&enrolling->batch[--enrolling->count].image);
    enrolling->bytes = 0;
}

static bool send_batch(Enrolling *enrolling) {
    bool ok = !enrolling->count || send_items(enrolling, enrolling->batch, enrolling->count, NULL);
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

static bool check_name(const char *name, FacedError *error) {
    if (!name)
        return faced_fail(
            error, FACED_UNUSABLE, "no_name",
            "It is in no person's folder. Move it into one, or name the person with --identity.");
    // Mending such names could give two people the same one.
    return text_valid(text_bytes(name)) ||
           faced_fail(error, FACED_UNUSABLE, "invalid_name",
                      "The person's name is not UTF-8. Rename the folder.");
}

static bool add_photo(Enrolling *enrolling, const Photo *photo, FacedBuffer *file) {
    FacedError *error = &enrolling->remote->error;
    const char *identity = remote_flag(enrolling->remote, "identity");
    Item item = {.path = photo->path, .name = identity ? identity : photo->folder};
    if (!check_name(item.name, error) || !photo_read(item.path, file, error) ||
        !encode(faced_buffer_bytes(file), &item.image, error)) {
        if (error->kind == FACED_UNUSABLE)
            refuse(enrolling, item.path, error->message);
        return error->kind == FACED_UNUSABLE;
    }
    enrolling->batch[enrolling->count++] = item;
    enrolling->bytes += file->size;
    return true;
}

static bool enrol_photos(Remote *remote, const Photos *photos) {
    Enrolling enrolling = {.remote = remote};
    FacedBuffer file = {0};
    bool ok = true;
    for (size_t i = 0, count = photos_count(photos); ok && i < count; i++) {
        if (enrolling.count == 0)
            terminal_progress("Enrolling", (double)i / (double)count);
        ok = add_photo(&enrolling, photos_at(photos, i), &file);
        if (ok &&
            (enrolling.count == BATCH_FACES || enrolling.bytes >= BATCH_BYTES || i + 1 == count))
            ok = send_batch(&enrolling);
    }
    empty_batch(&enrolling);
    faced_buffer_free(&file);
    if (ok || enrolling.added)
        terminal_line(stdout,
                      "Enrolled %zu face%s in %s: %zu already there, %zu refused, %zu stray file%s "
                      "passed over.",
                      enrolling.added, plural(enrolling.added), remote->arguments[0],
                      enrolling.known, remote->refusals, photos->strays, plural(photos->strays));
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

static bool prepare_collection(Remote *remote) {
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

static bool check_choice(Remote *remote, const char *flag, const char *first, const char *second) {
    const char *value = remote_flag(remote, flag);
    return !value || strcmp(value, first) == 0 || strcmp(value, second) == 0 ||
           faced_fail(&remote->error, FACED_INVALID, "invalid_flag", "--%s must be %s or %s.", flag,
                      first, second);
}

// Before anything is created for a folder that was laid out wrongly.
static bool check_layout(Remote *remote, const Photos *photos) {
    const char *folder = remote->arguments[1];
    for (size_t i = 0; i < photos_count(photos); i++)
        if (photos_at(photos, i)->folder || remote_flag(remote, "identity"))
            return true;
    return faced_fail(&remote->error, FACED_INVALID, "no_images",
                      "There are no images like %.200s/NAME/photo.jpg. Give each person a folder, "
                      "or name one person with --identity.",
                      folder);
}

static bool enroll(Remote *remote) {
    Photos photos = {0};
    bool ok = check_choice(remote, "input", "photo", "crop") &&
              check_choice(remote, "face", "largest", "central") &&
              photos_add(&photos, remote->arguments[1], &remote->error) &&
              check_layout(remote, &photos) && prepare_collection(remote) &&
              enrol_photos(remote, &photos);
    photos_free(&photos);
    return ok;
}

static const RemoteCommand command = {
    .usage = "enroll COLLECTION FOLDER",
    .description =
        "Enrols the images in FOLDER, which holds a folder for each person, named after them.\n"
        "Creates the collection if need be, passes over files that are not images, and lists each\n"
        "refused image with the reason. Running it again adds only what is new.",
    .example = "faced enroll staff photos/    # photos/alice/1.jpg, photos/bob/1.jpg, ...",
    .min_arguments = 2,
    .max_arguments = 2,
    .flags =
        {
            {"input", "KIND",
             "for a new collection: photo (the default), or crop for cropped faces", "input"},
            {"identity", "NAME", "all the images show this person; FOLDER may then be one file",
             NULL},
            {"face", "WHICH", "in a photo of several, take the largest or the central face", NULL},
        },
    .work = enroll,
};

int command_enroll(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}
