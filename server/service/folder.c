#include "server/service/folder.h"

#include "server/base/ids.h"
#include "server/base/log.h"
#include "server/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool unusable(const char *path, FacedError *error) {
    return faced_fail(error, FACED_UNAVAILABLE, "storage_failed",
                      "Cannot use %s: %s. Choose a data folder that this user may write to.", path,
                      strerror(errno));
}

bool folder_lock(const char *folder, int *lock, FacedError *error) {
    // Not the database itself: closing any descriptor of that would drop SQLite's own locks.
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/faced.lock", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700); // a failure that matters shows when the file is opened
        *slash = '/';
    }
    if ((*lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return unusable(folder, error);
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0)
        return errno != EWOULDBLOCK
                   ? unusable(path, error)
                   : faced_fail(error, FACED_CONFLICT, "folder_in_use",
                                "Another faced is using the data folder %s. Stop it, or choose "
                                "another folder.",
                                folder);
    // Files that were restored or copied in may have been left readable by others.
    static const char *const names[] = {"faced.db", "faced.db-wal", "faced.db-shm", "admin.key"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        struct stat file;
        if (stat(path, &file) == 0 && file.st_mode & 077 && chmod(path, file.st_mode & 0700) != 0)
            log_message(LOG_LEVEL_WARNING, "Others can read %s: %s.", path, strerror(errno));
    }
    return true;
}

// The key gets its name only once it is whole and on the disk.
static bool generate_key(const char *folder, const char *path, FacedError *error) {
    IdText key;
    if (!id_generate_text(&key, error))
        return false;
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s/admin.key.partial", folder);
    int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return unusable(path, error);
    bool ok = (dprintf(file, "%s\n", key.text) == ID_TEXT_SIZE && fsync(file) == 0 &&
               rename(partial, path) == 0) ||
              unusable(path, error);
    close(file);
    if (ok)
        log_message(LOG_LEVEL_INFO, "Wrote a new admin key to %s.", path);
    return ok;
}

bool folder_read_line(const char *folder, const char *name, char *line, size_t size) {
    char path[PATH_MAX], text[LINE_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    *line = '\0';
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    if (fgets(text, sizeof text, file)) {
        const FacedBytes first = text_first_line(text + text_mark_size(text_bytes(text)));
        snprintf(line, size, "%.*s", (int)first.size, (const char *)first.data);
    }
    fclose(file);
    return true;
}

bool folder_admin_key(const char *folder, char *key, size_t size, FacedError *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/admin.key", folder);
    if (access(path, F_OK) != 0 && !generate_key(folder, path, error))
        return false;
    return folder_read_line(folder, "admin.key", key, size) || unusable(path, error);
}
