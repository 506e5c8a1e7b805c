#include "server/base/text.h"
#include "server/cli/enrolling.h"
#include "server/cli/photos.h"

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
    const char *name = identity ? identity : photo->folder;
    if (check_name(name, error) && photo_read(photo->path, file, error))
        return enrolling_add(enrolling, photo->path, name, faced_buffer_bytes(file));
    if (error->kind == FACED_UNUSABLE)
        enrolling_refuse(enrolling, photo->path, error->message);
    return error->kind == FACED_UNUSABLE;
}

static bool enrol_photos(Remote *remote, const Photos *photos) {
    Enrolling enrolling = {.remote = remote, .face = remote_flag(remote, "face")};
    FacedBuffer file = {0};
    bool ok = true;
    for (size_t i = 0, count = photos_count(photos), shown = SIZE_MAX; ok && i < count; i++) {
        // Those in the batch are still to be sent.
        const size_t done = i - enrolling.count;
        if (done != shown)
            terminal_progress("Enrolling", (double)done / (double)count);
        shown = done;
        ok = add_photo(&enrolling, photos_at(photos, i), &file);
    }
    faced_buffer_free(&file);
    char strays[64];
    snprintf(strays, sizeof strays, ", %zu stray file%s passed over", photos->strays,
             plural(photos->strays));
    return enrolling_finish(&enrolling, ok, strays);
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
              check_layout(remote, &photos) && enrolling_prepare(remote) &&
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
            FORCE_FLAG,
        },
    .work = enroll,
};

int command_enroll(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}
