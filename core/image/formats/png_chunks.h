// The chunks that a PNG file is a list of. Private to core/image.
#pragma once

#include "core/base/bytes.h"

#include <png.h>
#include <string.h>

// Its type lies right before its content, and its checksum right after.
typedef struct {
    const uint8_t *type;
    FacedBytes content;
} PngChunk;

// For a file whose signature has been checked.
static inline FacedBytes png_chunks(FacedBytes file) {
    enum { SIGNATURE = 8 };
    return (FacedBytes){file.data + SIGNATURE, file.size - SIGNATURE};
}

// False if no whole chunk is left.
static inline bool take_chunk(FacedBytes *chunks, PngChunk *chunk) {
    enum { FRAMING = 12 };
    if (chunks->size < FRAMING || png_get_uint_32(chunks->data) > chunks->size - FRAMING)
        return false;
    const size_t size = png_get_uint_32(chunks->data);
    *chunk = (PngChunk){chunks->data + 4, {chunks->data + 8, size}};
    *chunks = (FacedBytes){chunks->data + FRAMING + size, chunks->size - FRAMING - size};
    return true;
}

static inline bool chunk_is(const PngChunk *chunk, const char *type) {
    return memcmp(chunk->type, type, 4) == 0;
}
