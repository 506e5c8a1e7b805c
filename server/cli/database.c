// The commands that copy the whole database: `backup` from a running daemon into a file, and `copy`
// from a stopped daemon's data folder into PostgreSQL.
#include "server/cli/commands.h"
#include "server/cli/common/output.h"
#include "server/cli/common/remote.h"
#include "server/config/settings.h"
#include "server/service/folder.h"
#include "server/store/store.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool back_up(Remote *remote) {
    return download(remote, (ClientRequest){"GET", .path = {"backup"}}, remote->arguments[0],
                    "the backup");
}

static const RemoteCommand backup_command = {
    .usage = "backup FILE",
    .description =
        "Saves a consistent copy of the database while the daemon serves. The FILE - is stdout.\n"
        "To restore it, copy it into an empty data folder as faced.db and start a daemon there.",
    .example = "faced backup faced-$(date +%F).db",
    .flags = {REPLACE_FLAG},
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
