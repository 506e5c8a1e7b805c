#include "server/cli/remote.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool cannot_write(Remote *remote, const char *path) {
    return faced_fail(&remote->error, FACED_INTERNAL, "cannot_write", "Cannot write %.300s: %s.",
                      path, strerror(errno));
}

static bool download(Remote *remote, FILE *file) {
    return remote_call(remote, &(ClientRequest){"GET", .path = {"backup"}, .download = file}, NULL);
}

// The backup gets its name only once it is whole and on the disk. mkstemp makes it private.
static bool download_to(Remote *remote, const char *path) {
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s.partial-XXXXXX", path);
    int descriptor = mkstemp(partial);
    if (descriptor < 0)
        return cannot_write(remote, path);
    FILE *file = fdopen(descriptor, "w");
    bool ok = (file || cannot_write(remote, path)) && download(remote, file) &&
              ((fflush(file) == 0 && fsync(descriptor) == 0 && rename(partial, path) == 0) ||
               cannot_write(remote, path));
    if (file)
        fclose(file);
    else
        close(descriptor);
    if (!ok)
        unlink(partial);
    return ok;
}

static bool back_up(Remote *remote) {
    const char *path = remote->arguments[0];
    if (strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO)
                   ? faced_fail(&remote->error, FACED_INVALID, "not_a_file",
                                "A backup is not text. Redirect it, or name a file.")
                   : download(remote, stdout);
    if (!remote_flag(remote, "force") && access(path, F_OK) == 0)
        return faced_fail(&remote->error, FACED_CONFLICT, "file_exists",
                          "%.300s exists. Choose another name, or add --force to replace it.",
                          path);
    if (!download_to(remote, path))
        return false;
    terminal_line(stdout, "Wrote the backup to %s.", path);
    return true;
}

static const RemoteCommand command = {
    .usage = "backup FILE",
    .description =
        "Saves a consistent copy of the database while the daemon serves. The FILE - is stdout.\n"
        "To restore it, copy it into an empty data folder as faced.db and start a daemon there.",
    .example = "faced backup faced-$(date +%F).db",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = {{"force", NULL, "replace the file if it exists", NULL}},
    .work = back_up,
};

int command_backup(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}
