#include "core/base/bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool faced_buffer_reserve(FacedBuffer *buffer, size_t extra, FacedError *error) {
    if (extra <= buffer->capacity - buffer->size)
        return true;
    if (extra > SIZE_MAX / 2 - buffer->size)
        return faced_out_of_memory(error);
    const size_t capacity = FACED_MAX(buffer->size + extra, 2 * buffer->capacity);
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return faced_out_of_memory(error);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool faced_buffer_append(FacedBuffer *buffer, const void *data, size_t size, FacedError *error) {
    if (!faced_buffer_reserve(buffer, size, error))
        return false;
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return true;
}

void faced_buffer_free(FacedBuffer *buffer) {
    free(buffer->data);
    *buffer = (FacedBuffer){0};
}

bool faced_bytes_take(FacedBytes *bytes, void *destination, size_t size) {
    if (size > bytes->size)
        return false;
    if (size) {
        memcpy(destination, bytes->data, size);
        bytes->data += size;
        bytes->size -= size;
    }
    return true;
}

bool faced_read_file(const char *path, int max_megabytes, FacedBuffer *contents,
                     FacedError *error) {
    enum { READ_SIZE = 1 << 16 };
    FILE *file = fopen(path, "re");
    struct stat status; // gives a pipe a size of 0
    bool readable = file && fstat(fileno(file), &status) == 0, ok = true;
    for (contents->size = 0; readable && ok && !feof(file); readable = !ferror(file)) {
        if (FACED_MAX(contents->size, (size_t)status.st_size) > (size_t)max_megabytes << 20)
            ok = faced_fail(error, FACED_UNUSABLE, "file_too_large",
                            "The file is over %d MB. Use a smaller one.", max_megabytes);
        else if ((ok = faced_buffer_reserve(contents, READ_SIZE, error)))
            contents->size += fread(contents->data + contents->size, 1, READ_SIZE, file);
    }
    if (!readable)
        ok = faced_fail(error, FACED_UNUSABLE, "unreadable", "Cannot read it: %m.");
    if (file)
        fclose(file);
    return ok;
}
