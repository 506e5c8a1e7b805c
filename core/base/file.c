#include "core/base/file.h"

#include "core/base/common.h"

#include <stdio.h>
#include <sys/stat.h>

enum { READ_SIZE = 1 << 16 };

static bool unreadable(FacedError *error) {
    return faced_fail(error, FACED_UNUSABLE, "unreadable", "Cannot read it: %m.");
}

static bool read_all(FILE *file, int max_megabytes, FacedBuffer *contents, FacedError *error) {
    struct stat status; // gives a pipe a size of 0
    if (fstat(fileno(file), &status) != 0)
        return unreadable(error);
    for (contents->size = 0; !feof(file);) {
        if (FACED_MAX(contents->size, (size_t)status.st_size) > (size_t)max_megabytes << 20)
            return faced_fail(error, FACED_UNUSABLE, "file_too_large",
                              "The file is over %d MB. Use a smaller one.", max_megabytes);
        if (!faced_buffer_reserve(contents, READ_SIZE, error))
            return false;
        contents->size += fread(contents->data + contents->size, 1, READ_SIZE, file);
        if (ferror(file))
            return unreadable(error);
    }
    return true;
}

bool faced_read_file(const char *path, int max_megabytes, FacedBuffer *contents,
                     FacedError *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return unreadable(error);
    const bool read = read_all(file, max_megabytes, contents, error);
    fclose(file);
    return read;
}
