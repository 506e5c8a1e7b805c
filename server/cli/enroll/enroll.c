// `faced enroll` enrols a folder with a folder for each person, or else a list of people (list.c).
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/common/photos.h"
#include "server/cli/common/words.h"
#include "server/cli/enroll/batch.h"
#include "server/cli/enroll/list.h"

#include <sys/stat.h>

// Fails only if it is no use going on.
static bool add_photo(Batch *batch, const Photo *photo) {
    const char *identity = remote_flag(batch->remote, "identity");
    const char *name = identity ? identity : photo->folder;
    // Repairing a name could give two people the same one.
    if (name && text_valid(text_bytes(name)))
        return batch_add_file(batch, photo->path, name);
    remote_refuse(
        batch->remote, photo->path,
        name
            ? "The person's name is not UTF-8. Rename the folder."
            : "It is in no person's folder. Move it into one, or name the person with --identity.");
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
                          "folder, name one person with --identity, or give a list of people.",
                          remote->arguments[1]);
    if (!prepare_collection(remote))
        return false;
    Batch batch = {.remote = remote, .face = remote_flag(remote, "face")};
    bool ok = true;
    for (size_t i = 0; ok && i < photos->count; i++) {
        batch_show_progress(&batch, i, photos->count);
        ok = add_photo(&batch, &photos->list[i]);
    }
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

static bool enrol_folder(Remote *remote) {
    static const char *const list_flags[] = {"dry-run", "suspend-missing", "except-group",
                                             "columns", "dates",           "encoding"};
    for (size_t i = 0; i < FACED_COUNT(list_flags); i++)
        if (remote_flag(remote, list_flags[i]))
            return faced_fail(&remote->error, FACED_INVALID, "invalid_flag",
                              "--%s is only for a list of people.", list_flags[i]);
    Photos photos = {0};
    bool ok =
        photos_add(&photos, remote->arguments[1], &remote->error) && enrol_photos(remote, &photos);
    photos_free(&photos);
    return ok;
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool enroll(Remote *remote) {
    if (!check_choice(remote, "input", "photo", "crop") ||
        !check_choice(remote, "face", "largest", "central") ||
        !check_choice(remote, "dates", "dmy", "mdy"))
        return false;
    const char *first = remote->arguments[1], *second = remote->arguments[2];
    const bool one_person = remote_flag(remote, "identity");
    if (!second)
        return one_person || is_folder(first) ? enrol_folder(remote)
                                              : enrol_list(remote, first, NULL);
    if (one_person)
        return faced_fail(&remote->error, FACED_INVALID, "invalid_flag",
                          "--identity takes one file or folder.");
    if (is_folder(first) == is_folder(second))
        return faced_fail(&remote->error, FACED_INVALID, "not_a_folder",
                          "Give one list and one folder. %.300s is %s.", second,
                          is_folder(second) ? "a second folder" : "not a folder");
    return is_folder(second) ? enrol_list(remote, first, second)
                             : enrol_list(remote, second, first);
}

static const RemoteCommand enroll_command = {
    .usage = "enroll COLLECTION [LIST.csv] FOLDER",
    .description =
        "Enrols the images in FOLDER, which holds a folder for each person, named after them.\n"
        "Creates the collection if need be, passes over files that are not images, and lists each\n"
        "refused image with the reason. Running it again adds only what is new.\n\n"
        "A list has a row for each person, and columns such as id, name, groups, enabled, expires\n"
        "and photos. Other columns become metadata. Photos that it does not name are found by the\n"
        "person's id or name, as in 1042.jpg. Running it again brings in what has changed.\n"
        "Without FOLDER, only the photos that it names are enrolled, from the list's own folder.",
    .example = "faced enroll staff photos/    # photos/alice/1.jpg, photos/bob/1.jpg, ...\n"
               "  faced enroll staff staff.csv photos/ --dry-run",
    .flags =
        {
            {"input", "KIND",
             "for a new collection: photo (the default), or crop for cropped faces", FLAG_SENT},
            {"identity", "NAME", "all the images show this person; FOLDER may then be one file",
             FLAG_LOCAL},
            {"face", "WHICH", "in a photo of several, take the largest or the central face",
             FLAG_LOCAL},
            FORCE_FLAG,
            {"dry-run", NULL, "check a list and say what it would change", FLAG_LOCAL},
            {"suspend-missing", NULL, "suspend people who are not in the list", FLAG_LOCAL},
            {"except-group", "A,B", "these groups' people need not be in the list", FLAG_LOCAL},
            {"columns", "ROLE=HEADING,...", "what columns mean, as in id=Badge,groups=Site",
             FLAG_LOCAL},
            {"dates", "dmy|mdy", "whether the day or the month is first in 01/02/2030", FLAG_LOCAL},
            {"encoding", "NAME", "of a list that is not Unicode, such as windows-1251", FLAG_LOCAL},
        },
    .run = enroll,
};

int command_enroll(int argc, char **argv) {
    return remote_run(&enroll_command, argc, argv);
}
