#include "core/base/bytes.h"

#include <stdlib.h>
#include <string.h>

bool faced_buffer_reserve(FacedBuffer *buffer, size_t extra, FacedError *error) {
    if (extra <= buffer->capacity - buffer->size)
        return true;
    if (extra > SIZE_MAX / 2 - buffer->size)
        return faced_out_of_memory(error);
    size_t needed = buffer->size + extra;
    size_t capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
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
