// Runs of bytes, borrowed and owned. A buffer belongs to one thread at a time.
#pragma once

#include "core/base/common.h"
#include "core/base/error.h"

#include <stdint.h>

// A view of memory that someone else owns.
typedef struct {
    const uint8_t *data;
    size_t size;
} FacedBytes;

// A growing allocation. All zeros is an empty buffer.
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} FacedBuffer;

// Makes room for `extra` bytes after `size`.
bool faced_buffer_reserve(FacedBuffer *buffer, size_t extra, FacedError *error);
bool faced_buffer_append(FacedBuffer *buffer, const void *data, size_t size, FacedError *error);
// Frees the memory and leaves an empty buffer.
void faced_buffer_free(FacedBuffer *buffer);

static inline FacedBytes faced_buffer_bytes(const FacedBuffer *buffer) {
    return (FacedBytes){buffer->data, buffer->size};
}

// Copies `size` bytes off the front of `bytes`. False, with nothing taken, if there are fewer.
bool faced_bytes_take(FacedBytes *bytes, void *destination, size_t size);

// Replaces what `contents` holds, reading to the end so that a pipe will do. A failure that is the
// file's fault is FACED_UNUSABLE, and its message does not name the file.
bool faced_read_file(const char *path, int max_megabytes, FacedBuffer *contents, FacedError *error);
