// The commands that copy the whole database: `backup` from a running daemon into a file, and `copy`
// from a stopped daemon's data folder into PostgreSQL.
#include "server/cli/commands.h"
#include "server/cli/common/remote.h"
#include "server/config/settings.h"
#include "server/service/folder.h"
#include "server/store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(Remote *remote, const char *path) {
    return faced_fail(&remote->error, FACED_INTERNAL, "cannot_write", "Cannot write %.300s: %s.",
                      path, strerror(errno));
}

static bool back_up(Remote *remote) {
    const char *path = remote->arguments[0];
    ClientRequest request = {"GET", .path = {"backup"}, .download = stdout};
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return faced_fail(&remote->error, FACED_INVALID, "not_a_file",
                          "A backup is not text. Redirect it, or name a file.");
    if (strcmp(path, "-") == 0)
        return remote_call(remote, request, NULL);
    if (!remote_flag(remote, "force") && access(path, F_OK) == 0)
        return faced_fail(&remote->error, FACED_CONFLICT, "file_exists",
                          "%.300s exists. Choose another name, or add --force to replace it.",
                          path);

    // The backup gets its name only once it is whole and on the disk. mkstemp makes it private.
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s.partial-XXXXXX", path);
    int descriptor = mkstemp(partial);
    if (descriptor < 0)
        return cannot_write(remote, path);
    FILE *file = request.download = fdopen(descriptor, "w");
    bool ok = file ? remote_call(remote, request, NULL) : cannot_write(remote, path);
    if (ok && (fflush(file) != 0 || fsync(descriptor) != 0 || rename(partial, path) != 0))
        ok = cannot_write(remote, path);
    if (file)
        fclose(file);
    else
        close(descriptor);
    if (ok)
        terminal_line(stdout, "Wrote the backup to %s.", path);
    else
        unlink(partial);
    return ok;
}

static const RemoteCommand backup_command = {
    .usage = "backup FILE",
    .description =
        "Saves a consistent copy of the database while the daemon serves. The FILE - is stdout.\n"
        "To restore it, copy it into an empty data folder as faced.db and start a daemon there.",
    .example = "faced backup faced-$(date +%F).db",
    .flags = {{"force", NULL, "replace the file if it exists", FLAG_LOCAL}},
    .run = back_up,
};

int command_backup(int argc, char **argv) {
    return remote_run(&backup_command, argc, argv);
}

static void print_table(const char *table, int64_t rows) {
    printf("%-12s %12" PRId64 " rows\n", table, rows);
    fflush(stdout);
}

static bool copy(const char *folder, const char *url, FacedError *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/faced.db", folder);
    if (access(path, R_OK) != 0)
        return faced_fail(error, FACED_NOT_FOUND, "storage_failed",
                          "Cannot read %.300s. Name the data folder with --data.", path);
    if (!url)
        return faced_fail(error, FACED_INVALID, "invalid_setting",
                          "Name the PostgreSQL database with --database or FACED_DATABASE.");
    umask(077);
    // A write that a running daemon acknowledged during the copy would be left behind.
    int lock = -1;
    bool ok = folder_lock(folder, &lock, error) && store_copy(folder, url, print_table, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

int command_copy(int argc, char **argv) {
    const char *folder = NULL, *url = NULL, *config = NULL;
    const Flag flags[] = {
        {"data", "DIR", "the data folder, whose daemon has been stopped", &folder},
        {"database", "URL", "postgres://... of an empty database", &url},
        {"config", "FILE", "the daemon's INI file, if it names either", &config},
    };
    CommandLine line = {.usage = "copy",
                        .description = "Copies a data folder's SQLite database into PostgreSQL, "
                                       "and verifies the copy.",
                        .flags = flags,
                        .flag_count = FACED_COUNT(flags)};
    int status;
    if (!flags_parse(&line, argc, argv, &status))
        return status;
    Settings settings;
    FacedError error;
    bool ok = settings_find(&settings, config, &error) &&
              copy(folder ? folder : settings.service.data, url ? url : settings.service.database,
                   &error);
    settings_free(&settings);
    if (ok)
        puts("Copied and verified. Give every replica the admin key in FACED_ADMIN_KEY.");
    else
        fprintf(stderr, "faced copy: %s\n", error.message);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
