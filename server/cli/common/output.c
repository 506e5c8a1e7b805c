#include "server/cli/common/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const Output *output, FacedError *error) {
    return faced_fail(error, FACED_INTERNAL, "cannot_write", "Cannot write %.300s: %s.",
                      output->path, strerror(errno));
}

bool output_open(Output *output, const char *path, bool replace, FacedError *error) {
    output->path = path;
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return faced_fail(error, FACED_INVALID, "not_a_file", "%.300s is not a file. Name one.",
                          path);
    if (exists && !replace)
        return faced_fail(error, FACED_CONFLICT, "file_exists",
                          "%.300s exists. Choose another name, or add --force to replace it.",
                          path);
    snprintf(output->partial, sizeof output->partial, "%s.partial-XXXXXX", path);
    const int descriptor = mkstemp(output->partial);
    if (descriptor < 0)
        return cannot_write(output, error);
    if ((output->file = fdopen(descriptor, "w")))
        return true;
    close(descriptor);
    unlink(output->partial);
    return faced_out_of_memory(error);
}

bool output_close(Output *output, bool ok, FacedError *error) {
    FILE *file = output->file;
    if (ok && (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0 ||
               rename(output->partial, output->path) != 0))
        ok = cannot_write(output, error);
    fclose(file);
    if (!ok)
        unlink(output->partial);
    return ok;
}

bool download(Remote *remote, ClientRequest request, const char *path, const char *what) {
    request.download = stdout;
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return faced_fail(&remote->error, FACED_INVALID, "not_a_file",
                          "This is not for a terminal. Redirect it, or name a file.");
    if (strcmp(path, "-") == 0)
        return remote_call(remote, request, NULL);
    Output output;
    if (!output_open(&output, path, remote_flag(remote, "force"), &remote->error))
        return false;
    request.download = output.file;
    if (!output_close(&output, remote_call(remote, request, NULL), &remote->error))
        return false;
    terminal_line(stdout, "Wrote %s to %s.", what, path);
    return true;
}
